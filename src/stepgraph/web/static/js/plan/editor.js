// One open plan: its sheet, its history, and what is selected.
import { afterDraw, focusAfterDraw, redraw, tell } from "../ui.js";
import { Cycle, findPath, hasEdge, isAnswered, prerequisites, removeEdge } from "./edits.js";

const MOST_UNDOS = 200;
const SHORT_ID = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,11}$/u;

function showPanel() {
  const panel = document.querySelector(".panel");
  panel.scrollTop = 0;
  panel.focus({ preventScroll: true });
  // On a narrow screen the panel covers the lower part of the window.
  document.querySelector(".step.selected")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export class Editor {
  /** { step }, { edge } or null. */
  selected = null;
  /** The pair of steps to point out, and the steps of a refused cycle. */
  spotlight = null;
  cycle = null;
  showEvidence = false;
  past = [];
  future = [];
  #typingIn = null;
  #order;
  #byId;

  constructor(saver) {
    this.saver = saver;
    this.guess = saver.saved.guess;
    this.guessed = new Map([...this.guess.steps, ...this.guess.left_out].map((step) => [step.index, step]));
    // Steps keep their numbers through every edit: the model's order first, then the steps that it left out.
    const inOrder = this.guess.steps.map((step) => step.index);
    this.#order = [...new Set([...inOrder, ...this.sheet.steps.keys()])];
    // As in the exports, people's own ids stand for the steps if they are short and distinct.
    const ids = [...this.guessed.values()].map(({ id, source }) => !source && SHORT_ID.test(id ?? "") && id);
    this.#byId = ids.length > 0 && ids.every(Boolean) && new Set(ids).size === ids.length;
  }

  /** For an added step. One step without an id would make the exports name all of them by index. */
  newId() {
    let number = 1;
    while (this.sheet.steps.some((step) => step.id === `new${number}`)) number += 1;
    return this.#byId ? `new${number}` : null;
  }

  get sheet() {
    return this.saver.sheet;
  }

  /** The positions of the kept steps, in the order of their numbers. */
  get kept() {
    const all = new Set([...(this.#byId ? [] : this.#order), ...this.sheet.steps.keys()]);
    return [...all].filter((step) => this.sheet.steps[step]?.kept);
  }

  number(step) {
    if (this.#byId) return this.sheet.steps[step]?.id ?? `+${step - this.guessed.size + 1}`;
    return (this.#order.includes(step) ? this.#order.indexOf(step) : step) + 1;
  }

  /** done, ready or waiting. */
  status(step) {
    const { steps } = this.sheet;
    if (steps[step].done) return "done";
    return prerequisites(this.sheet, step).every((before) => steps[before].done) ? "ready" : "waiting";
  }

  /** What the model relied on, while the step is still what it read. */
  attention(step) {
    const [now, then] = [this.sheet.steps[step], this.guessed.get(step)];
    return then?.text === now.text && then?.image === now.image ? then.attention : null;
  }

  confidence([before, after]) {
    const step = this.guessed.get(after);
    return step?.confidence?.[step.depends_on.indexOf(before)] ?? null;
  }

  /** The doubts that nobody has answered, the most doubtful first. */
  get doubts() {
    const { sheet } = this;
    if (sheet.labelled_by) return [];
    return this.guess.doubts.filter(
      ({ before, after }) => sheet.steps[before].kept && sheet.steps[after].kept && !isAnswered(sheet, [before, after]),
    );
  }

  /** Apply `change` to a draft. Keystrokes in the same `field` are undone together. Returns whether it was allowed. */
  edit(change, field = null) {
    const draft = structuredClone(this.sheet);
    try {
      change(draft);
    } catch (error) {
      if (!(error instanceof Cycle)) throw error;
      this.cycle = error.steps;
      const loop = error.steps.map((step) => this.number(step)).join(" → ");
      tell(`That would make a cycle, ${loop}, in which no step could start. Remove one of its edges first.`, "error");
      return false;
    }
    if (!field || field !== this.#typingIn) this.past = [...this.past.slice(1 - MOST_UNDOS), this.sheet];
    this.future = [];
    this.#show(draft, field);
    return true;
  }

  editStep(step, change, field = null) {
    return this.edit((sheet) => change(sheet.steps[step]), field && `${field} ${step}`);
  }

  /** Remove an edge, and say so if its second step still waits for the first by way of others. */
  release(edge, remove = removeEdge) {
    this.edit((sheet) => remove(sheet, edge));
    const path = findPath(this.sheet, ...edge)?.map((step) => this.number(step));
    if (path) tell(`Step ${path.at(-1)} still waits for step ${path[0]}, by way of ${path.join(" → ")}.`);
  }

  undo() {
    this.#travel(this.past, this.future);
  }

  redo() {
    this.#travel(this.future, this.past);
  }

  select(selected) {
    const left = this.selected;
    [this.selected, this.spotlight, this.cycle, this.#typingIn] = [selected, null, null, null];
    if (selected) afterDraw(showPanel);
    else if (left) focusAfterDraw(`[data-step="${left.step ?? left.edge[1]}"] .open`);
    redraw();
  }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.sheet);
    this.#show(from.pop(), null);
  }

  #show(sheet, field) {
    const { step, edge } = this.selected ?? {};
    if (edge ? !hasEdge(sheet, edge) : !sheet.steps[step]?.kept) this.selected = null;
    if (this.cycle) tell(null);
    [this.cycle, this.spotlight, this.#typingIn] = [null, null, field];
    this.saver.save(sheet);
    redraw();
  }
}
