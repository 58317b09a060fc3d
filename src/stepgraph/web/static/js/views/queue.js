// The annotation queue of a data set.
import { call } from "../api.js";
import { allSaved } from "../plan/saving.js";
import { poll } from "../polling.js";
import { attempt, html, nothing } from "../ui.js";
import { count } from "../words.js";

const path = (dataset) => `datasets/${encodeURIComponent(dataset)}`;
const address = (dataset) => `#/annotate/${encodeURIComponent(dataset)}`;

async function annotate(dataset, id) {
  const saved = await call("POST", `${path(dataset)}/sheets`, { id });
  location.hash = `#/saved/${saved.id}`;
}

/** Go to the most doubtful procedure that is not checked yet, or to the queue if there is none. */
export async function annotateNext(dataset) {
  await allSaved();
  const [next] = (await call("GET", `${path(dataset)}/queue?count=1`)).offers;
  if (next) await annotate(dataset, next.id);
  else location.hash = address(dataset);
}

const noData = () => html`<div class="page empty">
  <h1>Annotate a data set</h1>
  <p>A queue here offers the procedures that the model is least sure of, with its guess filled in. Name a data set
    when you start the server:</p>
  <pre>stepgraph serve --data guides.jsonl</pre>
</div>`;

export async function openQueue(chosen) {
  const datasets = await call("GET", "datasets");
  if (!datasets.length) return { title: "Annotate", draw: noData };
  const dataset = chosen || datasets[0];
  let queue;
  const refresh = async () => (queue = await call("GET", `${path(dataset)}/queue`));
  await allSaved();
  await refresh();
  const scoring = () => queue.scored < queue.total;

  const line = (offer) => html`<li>
    <button class="plain" @click=${attempt(() => annotate(dataset, offer.id))}>
      <b dir="auto">${offer.goal}</b>
      <span class="hint">${count(offer.steps, "step")} · ${offer.id}</span>
    </button>
    <span class="badge ${offer.doubtful_pairs ? "warn" : ""}">${count(offer.doubtful_pairs, "doubt")}</span>
  </li>`;

  const draw = () => html`<div class="page stack">
    <div class="row wrap">
      <div class="grow">
        <h1>Annotate ${dataset}</h1>
        <p class="hint">${queue.checked} of ${count(queue.total, "procedure")} checked.
          ${scoring() ? `The model has read ${queue.scored} so far.` : "Those that the model is least sure of come first."}</p>
      </div>
      <button class="primary" ?disabled=${!queue.offers.length} @click=${attempt(() => annotateNext(dataset))}>
        Open the next one</button>
    </div>
    ${datasets.length > 1
      ? html`<div class="row wrap">${datasets.map((name) => html`<a class="button pill" href=${address(name)}
          aria-current=${name === dataset ? "page" : nothing}>${name}</a>`)}</div>`
      : nothing}
    <progress aria-label="Checked" max=${queue.total} value=${queue.checked}></progress>
    ${queue.unreadable.map((reason) => html`<p class="banner">${reason}</p>`)}
    <ul class="card lines">${queue.offers.map(line)}
      ${queue.offers.length ? nothing : html`<li class="hint">${scoring() ? "Reading…" : "Nothing is left to check."}</li>`}</ul>
  </div>`;
  return { title: "Annotate", draw, close: poll(scoring, refresh) };
}
