// The graph: cards where the layout puts them, arrows between, and dragging from one card to another.
import { afterDraw, html, nothing, redraw, svg } from "../ui.js";
import { card, cardClasses } from "./card.js";
import { addEdge } from "./edits.js";
import { layOut } from "./layout.js";

const SMALLEST_SCALE = 0.68;
const ARROWHEADS = ["plain", "doubtful", "selected", "in-cycle"];

export function graphView(editor) {
  let placed = { key: "", width: 0, height: 0, scale: 1, boxes: new Map(), paths: new Map() };
  let drag = null;

  // A card's height depends on its text, so the cards are drawn first, then measured, then placed.
  function place() {
    const frame = document.querySelector(".graph");
    if (!frame) return;
    const cards = [...frame.querySelectorAll(".step")];
    const sizes = cards.map((one) => [Number(one.dataset.step), one.offsetWidth, one.offsetHeight]);
    const room = frame.clientWidth - 24;
    const key = JSON.stringify([sizes, editor.sheet.edges, room]);
    if (key === placed.key) return;
    const gap = room < 500 ? 12 : 22;
    const across = Math.max(2, Math.floor(room / (sizes[0][1] + gap)));
    const found = layOut(sizes, editor.sheet.edges, { gap, across });
    const first = !placed.key;
    placed = { ...found, key, scale: Math.max(SMALLEST_SCALE, Math.min(1, room / found.width)) };
    redraw();
    if (first) frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
  }

  function pointOf(event) {
    const { left, top } = event.target.closest(".canvas").getBoundingClientRect();
    return `${(event.clientX - left) / placed.scale},${(event.clientY - top) / placed.scale}`;
  }

  function startDrag(event, step) {
    event.target.setPointerCapture(event.pointerId);
    drag = { step, from: pointOf(event), to: pointOf(event) };
  }

  function moveDrag(event) {
    if (!drag) return;
    drag.to = pointOf(event);
    redraw();
  }

  function endDrag(event) {
    const from = drag?.step;
    const target = document.elementFromPoint(event.clientX, event.clientY)?.closest(".step");
    const to = Number(target?.dataset.step);
    drag = null;
    if (event.type === "pointerup" && from !== undefined && target && to !== from) {
      editor.edit((sheet) => addEdge(sheet, [from, to]));
    }
    redraw();
  }

  function arrow(edge, doubtful) {
    const path = placed.paths.get(String(edge));
    const inCycle = editor.cycle?.some((step, at) => step === edge[0] && editor.cycle[at + 1] === edge[1]);
    const pointedOut = (editor.spotlight ?? editor.selected?.edge)?.every((step) => edge.includes(step));
    const kind = inCycle ? "in-cycle" : pointedOut ? "selected" : doubtful ? "doubtful" : "plain";
    return !path ? nothing : svg`<g class="edge ${kind}" data-edge=${edge} @click=${() => editor.select({ edge })}>
      <title>Step ${editor.number(edge[1])} waits for step ${editor.number(edge[0])}</title>
      <path class="reach" d=${path} /><path d=${path} marker-end="url(#head-${kind})" />
    </g>`;
  }

  function box(step) {
    const { x, y } = placed.boxes.get(step) ?? { x: 0, y: 0 };
    return html`<div class=${cardClasses(editor, step)} data-step=${step} .style=${`left: ${x}px; top: ${y}px`}>
      ${card(editor, step)}
      <span class="handle" title="Drag to a step that must wait for this one" @pointermove=${moveDrag}
        @pointerdown=${(event) => startDrag(event, step)} @pointerup=${endDrag} @pointercancel=${endDrag}></span>
    </div>`;
  }

  return () => {
    afterDraw(place);
    const { width, height, scale } = placed;
    const doubtful = new Set(editor.doubts.flatMap(({ before: a, after: b }) => [String([a, b]), String([b, a])]));
    return html`<div class="graph">
      <div class="sized" .style=${`width: ${width * scale}px; height: ${height * scale}px`}>
        <div class="canvas" .style=${`width: ${width}px; height: ${height}px; scale: ${scale}`}>
          <svg width=${width} height=${height} aria-hidden="true">
            ${ARROWHEADS.map((kind) => svg`<marker id="head-${kind}" class=${kind} viewBox="0 0 10 10" refX="9" refY="5"
              markerUnits="userSpaceOnUse" markerWidth="10" markerHeight="10" orient="auto"><path d="M0,0.5 10,5 0,9.5z" /></marker>`)}
            ${editor.sheet.edges.map((edge) => arrow(edge, doubtful.has(String(edge))))}
            ${drag ? svg`<g class="edge selected"><path d="M${drag.from} L${drag.to}" marker-end="url(#head-selected)" /></g>` : nothing}
          </svg>
          ${editor.kept.map(box)}
        </div>
      </div>
    </div>`;
  };
}
