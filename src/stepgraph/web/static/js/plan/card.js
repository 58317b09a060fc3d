// A step as the graph and the list show it, with the words and regions that the model relied on.
import { pictureAddress } from "../api.js";
import { html, live, nothing, svg } from "../ui.js";
import { characters, label } from "../words.js";

/** Weights from 0 to 1, where anything at or below an even share is 0. */
function standingOut(weights) {
  const even = 1 / weights.length;
  const range = Math.max(...weights) - even;
  return weights.map((weight) => (range > 1e-3 ? Math.max(0, weight - even) / range : 0));
}

export function weighedText(step, attention) {
  if (!step.text || !attention?.words.length) return label(step);
  const text = characters(step.text);
  const strengths = standingOut(attention.words.map(([, , weight]) => weight));
  const parts = [];
  let at = 0;
  attention.words.forEach(([start, end], number) => {
    if (strengths[number] < 0.1 || start < at) return;
    const word = html`<mark .style=${`--strength: ${strengths[number]}`}>${text.slice(start, end).join("")}</mark>`;
    parts.push(text.slice(at, start).join(""), word);
    at = end;
  });
  return [...parts, text.slice(at).join("")];
}

function heatMap(cells) {
  const columns = cells[0].length;
  return html`<svg class="heat" viewBox="0 0 ${columns} ${cells.length}" preserveAspectRatio="none" aria-hidden="true">
    ${standingOut(cells.flat()).map((strength, number) => svg`<rect x=${number % columns}
      y=${Math.floor(number / columns)} width="1" height="1" .style=${`--strength: ${strength}`} />`)}
  </svg>`;
}

export const weighedPicture = (step, attention) => step.image
  ? html`<span class="picture"><span><img src=${pictureAddress(step.image)} alt="" draggable="false" />${
      attention?.cells ? heatMap(attention.cells) : nothing}</span></span>`
  : nothing;

export const numberOf = (editor, step, number = String(editor.number(step))) =>
  html`<span class="number ${number.length > 3 ? "long" : ""}">${number}</span>`;

export const mention = (editor, step) =>
  html`<span class="mention">${numberOf(editor, step)}<span dir="auto">${label(editor.sheet.steps[step])}</span></span>`;

export function cardClasses(editor, step) {
  const marks = {
    selected: editor.selected?.step === step,
    spotlit: (editor.spotlight ?? editor.selected?.edge)?.includes(step),
    "in-cycle": editor.cycle?.includes(step),
  };
  return ["step", editor.status(step), ...Object.keys(marks).filter((name) => marks[name])].join(" ");
}

export function card(editor, position, footer = nothing) {
  const step = editor.sheet.steps[position];
  const attention = editor.showEvidence ? editor.attention(position) : null;
  const tick = (event) => editor.editStep(position, (draft) => (draft.done = event.target.checked));
  return html`
    <label class="tick"><input type="checkbox" aria-label="Step ${editor.number(position)} is done"
      .checked=${live(Boolean(step.done))} @change=${tick} /></label>
    <button class="open plain" @click=${() => editor.select({ step: position })}>
      <span class="head">${numberOf(editor, position)}
        ${editor.status(position) === "ready" ? html`<span class="badge good">Ready</span>` : nothing}</span>
      ${weighedPicture(step, attention)}
      <span class="text" dir="auto">${weighedText(step, attention)}</span>
      ${footer}
    </button>`;
}
