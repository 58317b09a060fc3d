// The frame around every view, and the choice of view from the address.
import { events, signIn } from "./api.js";
import { attempt, html, keyed, mount, nothing, notice, redraw, tell } from "./ui.js";
import { openComposer } from "./views/composer.js";
import { openPlan } from "./views/plan.js";
import { openQueue } from "./views/queue.js";
import { openSaved } from "./views/saved.js";
import { openTeaching } from "./views/teaching.js";

// A view is { title, draw } and perhaps close, onKey and onFiles.
const SECTIONS = [
  { path: "", name: "New", open: openComposer },
  { path: "saved", name: "Plans", open: (id) => (id ? openPlan(id) : openSaved()) },
  { path: "annotate", name: "Annotate", open: openQueue },
  { path: "teach", name: "Teach", open: openTeaching },
];
let section;
let view = null;
let locked = false;
let visits = 0;

const sorry = (error) => ({
  title: "Not available",
  draw: () => html`<div class="page empty"><h1>That did not open</h1><p>${error.message}</p>
    <button @click=${go}>Try again</button></div>`,
});

async function go() {
  const visit = ++visits;
  const [, path = "", argument] = location.hash.split("/");
  const next = SECTIONS.find((one) => one.path === path) ?? SECTIONS[0];
  const opened = await next.open(argument && decodeURIComponent(argument)).catch(sorry);
  if (visit !== visits) return opened.close?.();
  view?.close?.();
  [section, view] = [next, opened];
  document.title = `${view.title} · stepgraph`;
  tell(null);
  if (visit > 1) document.querySelector("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}

const unlock = attempt(async (token) => {
  await signIn(token.trim()).catch((error) => {
    throw error.status === 401 ? new Error("That is not this server's token.") : error;
  });
  locked = false;
  await go();
});

function askForToken() {
  const submit = (event) => {
    event.preventDefault();
    unlock(event.target.elements.token.value);
  };
  return html`<form class="page empty" @submit=${submit}>
    <h1>This server needs its token</h1>
    <p>Whoever started the server has it.</p>
    <label class="field">Token <input name="token" type="password" required autocomplete="off" /></label>
    <button class="primary">Open</button>
  </form>`;
}

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = localStorage.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
}

const frame = () => html`
  <header class="top">
    <a class="brand" href="#/" aria-label="stepgraph"><img src="static/icon.svg" alt="" /><span>stepgraph</span></a>
    <nav aria-label="Sections">
      ${SECTIONS.map(
        (one) => html`<a href="#/${one.path}" aria-current=${one === section ? "page" : nothing}>${one.name}</a>`,
      )}
    </nav>
    <button class="quiet icon" @click=${switchTheme} aria-label="Switch between light and dark">◐</button>
  </header>
  <main tabindex="-1" data-keeps-focus>${locked ? askForToken() : keyed(view, view?.draw())}</main>
  <div class="notices" aria-live="assertive">
    ${notice ? html`<p class="notice ${notice.kind}" @click=${() => tell(null)}>${notice.text}</p>` : nothing}
  </div>`;

events.addEventListener("locked", () => {
  locked = true;
  redraw();
});
addEventListener("hashchange", start);
addEventListener("resize", redraw);
addEventListener("keydown", (event) => view?.onKey?.(event));
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault(); // The browser would leave the page to show the file.
  view?.onFiles?.([...event.dataTransfer.files]);
});

function start() {
  const token = location.hash.match(/^#token=(.+)/)?.[1];
  if (!token) return go();
  history.replaceState(null, "", "#/");
  return unlock(token);
}

document.documentElement.dataset.theme = localStorage.theme ?? "";
mount(frame);
start();
