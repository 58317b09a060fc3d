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
const EDGE_USES = {
  add: "Keep them, and let the model add others",
  only: "Keep them, and add none",
  ignore: "Ignore them",
};
const EMPTY = {
  goal: "", text: "", job: "ordered", library: "", example: null, error: null,
  files: [], read: null, guide: "", edgeUse: "add", textWarnings: [],
};
const fromExample = (example) => ({ ...EMPTY, ...example, text: example.steps.join("\n"), example });
const jobFor = (read) => (read.ordered ? "ordered" : "unordered");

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

/** `guide` names one of several in the files; without it they are joined. */
function setFiles(files, guide = "") {
  return whileBusy("Reading…", async () => {
    const read = files.length ? await upload(guide ? `read?${new URLSearchParams({ guide })}` : "read", "files", files) : null;
    const base = form.example?.steps.join("\n") === form.text ? { ...EMPTY } : form;
    if (base !== form && form.goal !== form.example.goal) base.goal = form.goal;
    // What the person typed or chose stays. What came from the last files follows the new ones.
    const chosen = !read || base.job === "pool" || (base.read && base.job !== jobFor(base.read));
    const goal = base.goal && base.goal !== base.read?.goal ? base.goal : read?.goal ?? "";
    form = { ...base, files, read, guide, goal, job: chosen ? base.job : jobFor(read), library: "" };
  });
}

const addFiles = (files) => setFiles([...form.files, ...files], form.guide);

function removeFile(file) {
  const holdsGuide = form.guide === file.name || form.guide.startsWith(`${file.name}#`);
  setFiles(form.files.filter((other) => other !== file), holdsGuide ? "" : form.guide);
}

/** What columns of predecessors state. The files' steps come after the `typed` ones. */
function statedEdges(typed) {
  const edges = [...(typed?.edges ?? [])];
  const stated = form.edgeUse === "ignore" ? [] : form.read?.edges ?? [];
  edges.push(...stated.map((edge) => edge.map((step) => step + (typed?.steps.length ?? 0))));
  return { known: { edges }, ...(stated.length && form.edgeUse === "only" ? { caution: 0 } : {}) };
}

function submit(event) {
  event.preventDefault();
  whileBusy("Planning…", async () => {
    const { library, job, text } = form;
    const typed = !library && text.trim() ? await upload("read", "files", [new File([text], "The text")]) : null;
    if (typed?.warnings.length && String(typed.warnings) !== String(form.textWarnings)) {
      form.textWarnings = typed.warnings;
      return;
    }
    const goal = form.goal.trim() || (typed?.goal ?? "");
    const steps = [...(typed?.steps ?? []), ...(form.read?.steps ?? [])];
    const saved = await (library || job === "pool"
      ? call("POST", "saved/plan", library ? { goal, library } : { goal, steps })
      : call("POST", "saved/arrange", { goal, steps, ordered: job === "ordered", ...statedEdges(typed) }));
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
        @click=${() => removeFile(file)}>×</button></li>`,
    )}
  </ul>
  <p class="hint strip">
    ${form.read.steps.filter((step) => step.image).slice(0, 8).map(
      (step) => html`<img src=${pictureAddress(step.image)} alt="" />`,
    )}
    ${count(form.read.steps.length, "step")} found in ${count(form.files.length, "file")}
  </p>
  ${form.read.guides.length > 1 ? guideChoice() : nothing}
  ${form.read.edges.length && form.job !== "pool" ? edgeChoice() : nothing}`;

const guideChoice = () => html`
  <label class="field">There are ${form.read.guides.length} guides. Plan
    <select @change=${(event) => setFiles(form.files, event.target.value)}>
      ${["", ...form.read.guides].map(
        (name) => html`<option value=${name} .selected=${live(form.guide === name)}>${name || "All of them as one"}</option>`,
      )}
    </select>
  </label>`;

const edgeChoice = () => html`
  <label class="field">The files name ${count(form.read.edges.length, "predecessor")}
    <select @change=${(event) => change({ edgeUse: event.target.value })}>
      ${Object.entries(EDGE_USES).map(
        ([use, name]) => html`<option value=${use} .selected=${live(form.edgeUse === use)}>${name}</option>`,
      )}
    </select>
  </label>`;

function warnings() {
  const all = form.library ? [] : [...form.textWarnings, ...(form.read?.warnings ?? [])];
  return !all.length ? nothing : html`<div class="banner stack warnings" role="status">
    ${all.map((warning) => html`<p>${warning}</p>`)}
    ${form.textWarnings.length ? html`<p><b>Mend the text, or choose Make the plan again.</b></p>` : nothing}
  </div>`;
}

const ownSteps = () => html`
  <label class="field">Steps
    <textarea rows=${form.read ? 3 : 9} .value=${live(form.text)} @paste=${paste} dir="auto"
      placeholder="One step a line, or paste a whole guide"
      @input=${(event) => change({ text: event.target.value, textWarnings: [] })}></textarea>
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
          ${warnings()}
          ${libraries.length ? libraryChoice(libraries) : nothing} ${form.library ? nothing : ownSteps()}
        </form>
      </div>`,
  };
}
