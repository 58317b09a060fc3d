// The side panel while nothing is selected: the model's doubts, and signing the plan off.
import { attempt, html, live, nothing, redraw } from "../ui.js";
import { annotateNext } from "../views/queue.js";
import { count, percent } from "../words.js";
import { mention } from "./card.js";
import { addEdge, answer, findPath, freePair, hasEdge, removeEdge, reverseEdge } from "./edits.js";

const FIRST_DOUBTS = 2;
const KINDS = { person: "a person", model: "a model", program: "a program" };

function doubtCard(editor, { before, after, confidence }) {
  const [edge, reversed] = [[before, after], [after, before]];
  const now = findPath(editor.sheet, before, after) ? "waits" : findPath(editor.sheet, after, before) ? "comes first" : "does not wait";
  const spotlight = (pair) => () => { editor.spotlight = pair; redraw(); };
  const yes = () => editor.edit((sheet) => {
    if (hasEdge(sheet, reversed)) removeEdge(sheet, reversed);
    (findPath(sheet, before, after) ? answer : addEdge)(sheet, edge);
  });
  return html`<li class="doubt" @pointerenter=${spotlight(edge)} @pointerleave=${spotlight(null)}>
    <span class="hint">Must this step</span>${mention(editor, after)}
    <span class="hint">wait for this one?</span>${mention(editor, before)}
    <div class="row">
      <button aria-label="Yes, ${editor.number(after)} waits for ${editor.number(before)}" @click=${yes}>Yes</button>
      <button aria-label="No, ${editor.number(after)} need not wait for ${editor.number(before)}"
        @click=${() => editor.release(edge, freePair)}>No</button>
      <span class="hint push">${percent(confidence)} likely · now ${now}</span>
    </div>
  </li>`;
}

function signOff(editor) {
  const { labelled_by: labeller } = editor.sheet;
  const dataset = editor.saver.saved.origin?.dataset;
  if (labeller) {
    return html`<p class="banner good">Checked by <b>${labeller.name}</b> (${KINDS[labeller.kind]}).
        The model can <a href="#/teach">learn from this plan</a>.</p>
      <div class="row wrap">
        ${dataset ? html`<button class="primary" @click=${attempt(() => annotateNext(dataset))}>Next in ${dataset}</button>` : nothing}
        <button @click=${() => editor.edit((sheet) => (sheet.labelled_by = null))}>Mark as not checked</button>
      </div>`;
  }
  function submit(event) {
    event.preventDefault();
    const { name, kind } = Object.fromEntries(new FormData(event.target));
    Object.assign(localStorage, { labeller: name.trim(), labellerKind: kind });
    editor.edit((sheet) => (sheet.labelled_by = { name: name.trim(), kind }));
  }
  return html`<form class="stack" @submit=${submit}>
    <p class="hint">Once the whole plan is right, mark it as checked. Only checked plans teach the model.</p>
    <div class="row">
      <label class="field grow">Checked by
        <input name="name" required pattern=".*\\S.*" maxlength="200" placeholder="Your name" value=${localStorage.labeller ?? ""} /></label>
      <label class="field">Who is <select name="kind">${Object.entries(KINDS).map(([kind, name]) =>
        html`<option value=${kind} ?selected=${kind === localStorage.labellerKind}>${name}</option>`)}</select></label>
    </div>
    <button class="primary" ?disabled=${!editor.kept.length}>Mark as checked</button>
  </form>`;
}

export function reviewPanel(editor) {
  const { doubts } = editor;
  const comment = (event) => editor.edit((sheet) => (sheet.comment = event.target.value), "comment");
  return html`
    <section class="stack" aria-label="Doubts">
      <h2>${doubts.length ? html`The model is unsure <span class="hint">of ${count(doubts.length, "pair")}</span>` : "Correct the plan"}</h2>
      ${doubts.length ? html`<ul class="stack">${doubts.slice(0, FIRST_DOUBTS).map((doubt) => doubtCard(editor, doubt))}</ul>` : nothing}
      <p class="hint">Select a step or an arrow to change it. To add an arrow, drag from the dot under a step.</p>
    </section>
    <section class="stack">
      ${signOff(editor)}
      <label class="field">Comment
        <textarea rows="2" maxlength="20000" dir="auto" .value=${live(editor.sheet.comment)} @input=${comment}></textarea></label>
    </section>`;
}

export function edgePanel(editor, edge) {
  const confidence = editor.confidence(edge);
  const reverse = () => editor.edit((sheet) => reverseEdge(sheet, edge)) && editor.select({ edge: edge.toReversed() });
  const keep = () => editor.edit((sheet) => answer(sheet, edge)) && editor.select(null);
  return html`<section class="stack">
    <div class="doubt">${mention(editor, edge[1])}<span class="hint">waits for</span>${mention(editor, edge[0])}</div>
    <p class="hint">${confidence === null ? "This arrow is not the model's." : `The model thinks it ${percent(confidence)} likely.`}</p>
    <div class="row wrap">
      <button @click=${keep}>Keep</button>
      <button @click=${reverse}>Reverse</button>
      <button class="danger" @click=${() => editor.release(edge)}>Remove</button>
    </div>
  </section>`;
}
