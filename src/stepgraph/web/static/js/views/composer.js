// The form that starts a plan: a goal, and steps that are typed, dropped as files, or in a library.
import { call, pictureAddress, upload } from "../api.js";
import { EXAMPLES } from "../examples.js";
import { focusAfterDraw, html, live, nothing, redraw } from "../ui.js";
import { count } from "../words.js";

const JOBS = [
  ["ordered", "A guide, in order", "Keep every step, and find which can run side by side."],
  ["unordered", "Steps in any order", "Keep every step, and find their order."],
  ["pool", "A pool to pick from", "Pick the steps that fit the goal, and leave out the rest."],
];
const EMPTY = { goal: "", text: "", job: "ordered", files: [], read: null, library: "", example: null, error: null };
const fromExample = (example) => ({ ...EMPTY, ...example, text: example.steps.join("\n"), example });

// The form keeps its content while other views are visited.
let form = fromExample(EXAMPLES[0]);
let busy = null;

function change(changes) {
  form = { ...form, error: null, ...changes };
  redraw();
}

async function whileBusy(activity, work) {
  if (busy) return;
  busy = activity;
  change({});
  try {
    await work();
  } catch (error) {
    form.error = error.message;
  }
  busy = null;
  redraw();
}

function setFiles(files) {
  return whileBusy("Reading…", async () => {
    const read = files.length ? await upload("read", "files", files) : null;
    const base = form.example?.steps.join("\n") === form.text ? { ...EMPTY } : form;
    if (base !== form && form.goal !== form.example.goal) base.goal = form.goal;
    const job = !read || base.job === "pool" ? base.job : read.ordered ? "ordered" : "unordered";
    form = { ...base, files, read, job, library: "", goal: base.goal || (read?.goal ?? "") };
  });
}

const addFiles = (files) => setFiles([...form.files, ...files]);

function submit(event) {
  event.preventDefault();
  whileBusy("Planning…", async () => {
    const { library, job, text } = form;
    const typed = !library && text.trim() ? await upload("read", "files", [new File([text], "The text")]) : null;
    const goal = form.goal.trim() || (typed?.goal ?? "");
    const steps = [...(typed?.steps ?? []), ...(form.read?.steps ?? [])];
    const saved = await (library || job === "pool"
      ? call("POST", "saved/plan", library ? { goal, library } : { goal, steps })
      : call("POST", "saved/arrange", { goal, steps, ordered: job === "ordered" }));
    location.hash = `#/saved/${saved.id}`;
  });
}

function chooseFiles(event) {
  addFiles([...event.target.files]);
  event.target.value = "";
}

function paste(event) {
  if (!event.clipboardData.files.length || event.clipboardData.types.includes("text/plain")) return;
  event.preventDefault();
  addFiles([...event.clipboardData.files]);
}

function clear() {
  focusAfterDraw("#goal");
  change(EMPTY);
}

const filesRead = () => html`
  <ul class="chips" aria-label="Files">
    ${form.files.map(
      (file) => html`<li>${file.name}<button type="button" class="quiet icon" aria-label="Remove ${file.name}"
        @click=${() => setFiles(form.files.filter((other) => other !== file))}>×</button></li>`,
    )}
  </ul>
  <p class="hint strip">
    ${form.read.steps.filter((step) => step.image).slice(0, 8).map(
      (step) => html`<img src=${pictureAddress(step.image)} alt="" />`,
    )}
    ${count(form.read.steps.length, "step")} found in ${count(form.files.length, "file")}
  </p>`;

const ownSteps = () => html`
  <label class="field">Steps
    <textarea rows=${form.read ? 3 : 9} .value=${live(form.text)} @paste=${paste} dir="auto"
      placeholder="One step a line, or paste a whole guide"
      @input=${(event) => change({ text: event.target.value })}></textarea>
  </label>
  <label class="drop">
    <input type="file" multiple class="unseen" @change=${chooseFiles} />
    <span><b>Choose files</b> or drop them here</span>
    <span class="hint">Guides, recipes, spreadsheets and pictures</span>
  </label>
  ${form.read ? filesRead() : nothing}
  <fieldset class="jobs">
    <legend>These steps are</legend>
    ${JOBS.map(
      ([job, name, meaning]) => html`<label>
        <input type="radio" name="job" .checked=${live(form.job === job)} @change=${() => change({ job })} />
        <span><b>${name}</b><span class="hint">${meaning}</span></span>
      </label>`,
    )}
  </fieldset>`;

const libraryChoice = (libraries) => html`
  <label class="field">Take the steps from
    <select @change=${(event) => change({ library: event.target.value })}>
      <option value="" .selected=${live(!form.library)}>What I type or drop below</option>
      ${libraries.map(
        ({ name, steps }) => html`<option value=${name} .selected=${live(form.library === name)}>
          The library ${name} (${count(steps, "step")})</option>`,
      )}
    </select>
  </label>`;

export async function openComposer() {
  const libraries = await call("GET", "libraries");
  return {
    title: "New plan",
    onFiles: addFiles,
    onKey: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event),
    draw: () => html`
      <div class="page composer">
        <h1>What must wait for what?</h1>
        <p class="lead">Give a goal and some steps. Get a plan that you can work from, correct, and teach the model with.</p>
        <div class="row wrap examples">
          <span class="hint">Examples</span>
          ${EXAMPLES.map(
            (example) => html`<button class="pill" @click=${() => change(fromExample(example))}>${example.name}</button>`,
          )}
          <button class="quiet push" @click=${clear}>Clear</button>
        </div>
        <form class="card stack" @submit=${submit}>
          <div class="row goal">
            <label class="field grow">Goal
              <input id="goal" .value=${live(form.goal)} placeholder="What are the steps for?" autocomplete="off"
                dir="auto" @input=${(event) => change({ goal: event.target.value })} />
            </label>
            <button class="primary large" aria-disabled=${Boolean(busy)}>${busy ?? "Make the plan"}</button>
          </div>
          ${form.error ? html`<p class="banner error" role="alert">${form.error}</p>` : nothing}
          ${libraries.length ? libraryChoice(libraries) : nothing} ${form.library ? nothing : ownSteps()}
        </form>
      </div>`,
  };
}
