// An open plan: the graph, list or timeline on one side, and the panel that corrects it on the other.
import { call } from "../api.js";
import { Editor } from "../plan/editor.js";
import { graphView } from "../plan/graph.js";
import { setPicture, stepPanel } from "../plan/inspector.js";
import { leftOutView, listView } from "../plan/list.js";
import { edgePanel, reviewPanel } from "../plan/review.js";
import { Saver, unsavedChanges } from "../plan/saving.js";
import { timelineView } from "../plan/timeline.js";
import { toolbar } from "../plan/toolbar.js";
import { html, keyed, live, nothing, redraw } from "../ui.js";

// Laying out a larger graph takes a while, so such a plan opens as a list.
const LARGE = 80;

function panel(editor) {
  const { step, edge } = editor.selected ?? {};
  const title = edge ? "Arrow" : editor.selected && `Step ${editor.number(step)}`;
  const content = !title ? reviewPanel(editor) : html`
    <header class="row"><h2 class="grow">${title}</h2>
      <button class="quiet icon" aria-label="Close" @click=${() => editor.select(null)}>×</button></header>
    ${edge ? edgePanel(editor, edge) : stepPanel(editor, step)}`;
  return html`<aside class="card panel ${title ? "raised" : ""}" tabindex="-1" data-keeps-focus
    aria-label=${title ?? "Corrections"}>${keyed(title, content)}</aside>`;
}

function onKey(editor, event) {
  const key = event.key?.toLowerCase();
  if (key === "escape") return editor.select(null);
  if (event.target.matches("textarea, input:not([type=checkbox])")) return;
  if ((event.ctrlKey || event.metaKey) && (key === "z" || key === "y")) {
    event.preventDefault();
    return key === "y" || event.shiftKey ? editor.redo() : editor.undo();
  }
  if ((key === "delete" || key === "backspace") && editor.selected?.edge) editor.release(editor.selected.edge);
}

export async function openPlan(id) {
  const editor = new Editor(unsavedChanges(id) ?? new Saver(await call("GET", `saved/${encodeURIComponent(id)}`)));
  const views = { Graph: graphView(editor), List: listView(editor), Timeline: timelineView(editor) };
  const leftOut = leftOutView(editor);
  let shown = editor.kept.length > LARGE ? "List" : "Graph";

  function addStep(event) {
    event.preventDefault();
    const text = event.target.elements.text.value.trim();
    event.target.reset();
    editor.edit((sheet) => sheet.steps.push({ text, id: editor.newId(), image: null, kept: true, done: false }));
    editor.select({ step: editor.sheet.steps.length - 1 });
  }

  const draw = () => html`<div class="page wide">
    ${toolbar(editor)}
    ${editor.guess.steps.length || !editor.kept.length
      ? editor.guess.notes.map((note) => html`<p class="banner">${note}</p>`)
      : nothing}
    <div class="workbench">
      <div class="stack">
        <section class="card board" aria-label="Plan">
          <div class="row wrap controls">
            <div class="tabs" role="group" aria-label="View">${Object.keys(views).map((name) =>
              html`<button aria-pressed=${name === shown} @click=${() => { shown = name; redraw(); }}>${name}</button>`)}</div>
            ${shown === "Timeline" ? nothing : html`<label class="row push hint"><input type="checkbox"
              .checked=${live(editor.showEvidence)}
              @change=${({ target }) => { editor.showEvidence = target.checked; redraw(); }} />Show evidence</label>`}
          </div>
          ${editor.kept.length ? views[shown]() : html`<p class="hint nothing">This plan has no steps. Keep one of those left out, or add one.</p>`}
          <form class="row controls" @submit=${addStep}>
            <input name="text" class="grow" required pattern=".*\\S.*" maxlength="20000" autocomplete="off" dir="auto"
              aria-label="A missing step" placeholder="A missing step" /><button>Add</button>
          </form>
        </section>
        ${leftOut()}
      </div>
      ${panel(editor)}
    </div>
  </div>`;

  return {
    title: editor.sheet.goal,
    draw,
    onKey: (event) => onKey(editor, event),
    onFiles: ([file]) => editor.selected?.step !== undefined && setPicture(editor, editor.selected.step, file),
  };
}
