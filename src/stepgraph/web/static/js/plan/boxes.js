// Drawing boxes on a step's picture, by pointer or by keyboard, and tying each to a phrase.
import { pictureAddress } from "../api.js";
import { focusAfterDraw, html, live, nothing, redraw } from "../ui.js";
import { filterMarks } from "./edits.js";
import { colourOf, phraseText } from "./phrases.js";

const SMALLEST = 0.02;
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
let drawing = null;

const within = (value, low, high) => Number(Math.min(high, Math.max(low, value)).toFixed(4));

const corners = ([[x, y], [u, v]]) => [Math.min(x, u), Math.min(y, v), Math.max(x, u), Math.max(y, v)];

const placed = ([left, top, right, bottom]) =>
  `inset: ${[top, 1 - right, 1 - bottom, left].map((share) => `${share * 100}%`).join(" ")}`;

function pointOf({ currentTarget, clientX, clientY }) {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
}

/** Move the box, or only its lower right corner, without leaving the picture. */
function nudged([left, top, right, bottom], direction, resize) {
  const [x, y] = direction.map((sign) => sign * SMALLEST);
  if (resize) {
    return [left, top, within(right + x, left + SMALLEST, 1), within(bottom + y, top + SMALLEST, 1)];
  }
  const [dx, dy] = [within(x, -left, 1 - right), within(y, -top, 1 - bottom)];
  return [left + dx, top + dy, right + dx, bottom + dy].map((share) => within(share, 0, 1));
}

export function boxEditor(editor, position) {
  const step = editor.sheet.steps[position];
  const boxes = step.boxes ?? [];
  const phraseOf = (box) => step.links?.find((link) => link[1] === box)?.[0];

  // A box drawn just after marking a phrase is tied to it.
  function add(box) {
    const { phrase } = editor.selected;
    editor.selected.phrase = undefined;
    editor.editStep(position, (draft) => {
      draft.boxes = [...boxes, box];
      if (draft.spans?.[phrase]) draft.links = [...(draft.links ?? []), [phrase, boxes.length]];
    });
  }

  function start(event) {
    event.currentTarget.setPointerCapture(event.pointerId);
    drawing = [pointOf(event), pointOf(event)];
  }

  function move(event) {
    if (!drawing) return;
    drawing[1] = pointOf(event);
    redraw();
  }

  function end(event) {
    const box = drawing && corners(drawing);
    drawing = null;
    if (event.type === "pointerup" && box && Math.min(box[2] - box[0], box[3] - box[1]) >= SMALLEST) add(box);
    redraw();
  }

  function nudge(event, number) {
    if (!NUDGES[event.key]) return;
    event.preventDefault();
    const box = nudged(boxes[number], NUDGES[event.key], event.shiftKey);
    editor.editStep(position, (draft) => (draft.boxes[number] = box), `box ${number}`);
  }

  const tie = (number, phrase) => editor.editStep(position, (draft) => {
    const links = (draft.links ?? []).filter((link) => link[1] !== number);
    if (phrase !== "") links.push([Number(phrase), number]);
    draft.links = links.length ? links : null;
  });
  const remove = (number) => editor.editStep(position, (draft) => filterMarks(draft, "boxes", (_, at) => at !== number));

  function addInMiddle() {
    focusAfterDraw(`.region[data-box="${boxes.length}"]`);
    add([0.3, 0.3, 0.7, 0.7]);
  }

  const row = (_, number) => html`<li class="row">
    <span class="number ${colourOf(phraseOf(number))}">${number + 1}</span>
    <select class="grow" aria-label="The phrase that names box ${number + 1}" @change=${({ target }) => tie(number, target.value)}>
      <option value="" .selected=${live(phraseOf(number) === undefined)}>No phrase names it</option>
      ${(step.spans ?? []).map((span, phrase) =>
        html`<option value=${phrase} .selected=${live(phraseOf(number) === phrase)}>${phraseText(step, span)}</option>`)}
    </select>
    <button class="quiet icon" aria-label="Remove box ${number + 1}" @click=${() => remove(number)}>×</button>
  </li>`;

  return html`<h3>Regions that matter</h3>
    <div class="regions" @pointerdown=${start} @pointermove=${move} @pointerup=${end} @pointercancel=${end}>
      <img src=${pictureAddress(step.image)} alt="The picture of step ${editor.number(position)}" draggable="false" />
      ${boxes.map((box, number) => html`<button class="region ${colourOf(phraseOf(number))}" data-box=${number}
        .style=${placed(box)} aria-label="Box ${number + 1}" @keydown=${(event) => nudge(event, number)}>
        <span>${number + 1}</span></button>`)}
      ${drawing ? html`<span class="region" .style=${placed(corners(drawing))}></span>` : nothing}
    </div>
    <p class="hint">Drag to draw a box, or <button class="link" @click=${addInMiddle}>add a box</button> and place it
      with the arrow keys; Shift resizes.</p>
    ${boxes.length ? html`<ul class="stack">${boxes.map(row)}</ul>` : nothing}`;
}
