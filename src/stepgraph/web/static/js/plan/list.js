// The plan as a checklist in stages, and the steps that were left out.
import { html, nothing, redraw } from "../ui.js";
import { count, label, percent } from "../words.js";
import { card, cardClasses, weighedPicture } from "./card.js";
import { prerequisites } from "./edits.js";

const FIRST_LEFT_OUT = 8;
const NUMERIC = new Intl.Collator("en", { numeric: true });

function stages(editor) {
  const depths = new Map();
  function depth(step) {
    if (!depths.has(step)) depths.set(step, Math.max(-1, ...prerequisites(editor.sheet, step).map(depth)) + 1);
    return depths.get(step);
  }
  const found = [];
  for (const step of editor.kept) (found[depth(step)] ??= []).push(step);
  return found;
}

export function listView(editor) {
  function line(step) {
    const after = prerequisites(editor.sheet, step).map((before) => String(editor.number(before))).sort(NUMERIC.compare);
    const footer = after.length ? html`<span class="hint">After ${after.join(", ")}</span>` : nothing;
    return html`<li class=${cardClasses(editor, step)} data-step=${step}>${card(editor, step, footer)}</li>`;
  }
  return () => html`<div class="stages">${stages(editor).map((steps, number) => html`
    <h3>Stage ${number + 1}${steps.length > 1 ? html` <span class="hint">side by side</span>` : nothing}</h3>
    <ul>${steps.map(line)}</ul>`)}</div>`;
}

export function leftOutView(editor) {
  let showAll = false;
  const relevance = (step) => editor.guessed.get(step)?.relevance ?? 0;

  function reason(step) {
    const guessed = editor.guessed.get(step);
    if (!guessed || guessed.depends_on) return "Dropped";
    return guessed.copy_of === null ? `${percent(guessed.relevance)} fit` : `Repeats step ${editor.number(guessed.copy_of)}`;
  }

  const line = (position, step = editor.sheet.steps[position]) => html`<li>
    ${weighedPicture(step)}<span class="grow" dir="auto">${label(step)}</span>
    <span class="hint">${reason(position)}</span>
    <button aria-label="Keep ${label(step)}" @click=${() => editor.editStep(position, (draft) => (draft.kept = true))}>
      Keep</button>
  </li>`;

  return () => {
    const { steps } = editor.sheet;
    const out = [...steps.keys()].filter((step) => !steps[step].kept).sort((a, b) => relevance(b) - relevance(a));
    const shown = showAll ? out : out.slice(0, FIRST_LEFT_OUT);
    return !out.length ? nothing : html`<section class="card left-out" aria-label="Left out" tabindex="-1" data-keeps-focus>
      <h2>Left out <span class="hint">${count(out.length, "step")}</span></h2>
      <ul class="lines">${shown.map((step) => line(step))}</ul>
      ${shown.length < out.length
        ? html`<button class="quiet" @click=${() => { showAll = true; redraw(); }}>Show all ${out.length}</button>`
        : nothing}
    </section>`;
  };
}
