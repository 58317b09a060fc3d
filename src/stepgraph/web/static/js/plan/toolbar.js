// Above the plan: its goal, whether it is saved, undo and export, and what to do when a save fails.
import { call, download } from "../api.js";
import { attempt, html, nothing } from "../ui.js";
import { count } from "../words.js";

const FORMATS = {
  html: "Web page",
  markdown: "Markdown checklist",
  text: "Plain text",
  svg: "SVG picture",
  csv: "CSV spreadsheet",
  json: "JSON",
  mermaid: "Mermaid flowchart",
  gantt: "Mermaid Gantt chart",
  dot: "Graphviz DOT",
  graphml: "GraphML",
};
const STATES = { saved: "Saved", saving: "Saving…" };

function trouble({ saver }) {
  if (saver.state === "retrying") return html`Your last change is not saved yet. ${saver.problem} Trying again…`;
  if (saver.state === "refused") return html`Your last change cannot be saved, so undo it. ${saver.problem}`;
  const keepMine = attempt(async () => {
    const { id, revision, updated, ...content } = saver.saved;
    const copy = await call("POST", "saved", { ...content, sheet: saver.sheet });
    saver.abandon();
    location.hash = `#/saved/${copy.id}`;
  });
  function takeTheirs() {
    saver.abandon();
    location.reload();
  }
  return html`<span class="grow">This plan was changed or deleted in another tab, so your last change is not saved.</span>
    <button @click=${keepMine}>Keep mine as a copy</button><button @click=${takeTheirs}>Load the other version</button>`;
}

function exportMenu({ saver }) {
  const choose = attempt(async (format) => {
    document.getElementById("formats").hidePopover();
    await saver.attempt;
    if (saver.state !== "saved") throw new Error("The export would miss your last change, which is not saved.");
    await download(`saved/${saver.saved.id}/render?format=${format}`);
  });
  function position({ currentTarget }) {
    const { bottom, right } = currentTarget.getBoundingClientRect();
    document.getElementById("formats").style = `top: ${bottom + scrollY + 6}px; left: ${Math.max(8, right - 210)}px`;
  }
  return html`<button popovertarget="formats" @click=${position}>Export</button>
    <div id="formats" class="menu" popover>${Object.entries(FORMATS).map(
      ([format, name]) => html`<button class="plain" data-format=${format} @click=${() => choose(format)}>${name}</button>`,
    )}</div>`;
}

export function toolbar(editor) {
  const { sheet, saver, kept } = editor;
  const having = (status) => kept.filter((step) => editor.status(step) === status).length;
  const done = having("done");
  return html`<div class="toolbar">
      <div class="grow">
        <h1 dir="auto">${sheet.goal}</h1>
        <p class="hint">${count(kept.length, "step")} · ${done ? `${done} done · ` : ""}${having("ready")} ready ·
          planned by ${saver.saved.guessed_by}</p>
      </div>
      <div class="row">
        <span class="save-state ${saver.state}" role="status">${STATES[saver.state] ?? "Not saved"}</span>
        <button class="quiet push" aria-disabled=${!editor.past.length} @click=${() => editor.undo()}>Undo</button>
        <button class="quiet" aria-disabled=${!editor.future.length} @click=${() => editor.redo()}>Redo</button>
        ${exportMenu(editor)}
      </div>
    </div>
    ${STATES[saver.state] ? nothing : html`<div class="banner error trouble row wrap" role="alert">${trouble(editor)}</div>`}`;
}
