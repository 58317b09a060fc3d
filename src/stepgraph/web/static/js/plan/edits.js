// Changes to a sheet. Each function alters the draft that it is given; none knows about the page.
import { characters } from "../words.js";

const same = ([a, b], [c, d]) => a === c && b === d;

export const hasEdge = (sheet, edge) => sheet.edges.some((other) => same(edge, other));

export const isAnswered = (sheet, [a, b]) => sheet.answered.some((pair) => same(pair, [a, b]) || same(pair, [b, a]));

export const prerequisites = (sheet, step) => sheet.edges.filter(([, b]) => b === step).map(([a]) => a);

export const successors = (sheet, step) => sheet.edges.filter(([a]) => a === step).map(([, b]) => b);

/** The shortest way along the edges, as [from, …, to], or null. */
export function findPath(sheet, from, to) {
  const paths = new Map([[from, [from]]]);
  for (const [step, path] of paths) {
    if (step === to) return path;
    for (const next of successors(sheet, step)) if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return null;
}

export class Cycle extends Error {
  constructor(steps) {
    super("The edges would form a cycle.");
    this.steps = steps;
  }
}

export function answer(sheet, edge) {
  if (!isAnswered(sheet, edge)) sheet.answered.push(edge);
}

export function addEdge(sheet, [before, after]) {
  const back = findPath(sheet, after, before);
  if (back) throw new Cycle([...back, after]);
  if (!hasEdge(sheet, [before, after])) sheet.edges.push([before, after]);
  answer(sheet, [before, after]);
}

export function removeEdge(sheet, edge) {
  sheet.edges = sheet.edges.filter((other) => !same(edge, other));
  answer(sheet, edge);
}

/** Answer "no" for one pair. Later steps that waited for the first by way of the second go on waiting for it. */
export function freePair(sheet, [before, after]) {
  const later = hasEdge(sheet, [before, after]) ? successors(sheet, after) : [];
  removeEdge(sheet, [before, after]);
  for (const step of later) {
    if (!findPath(sheet, before, step) && !isAnswered(sheet, [before, step])) sheet.edges.push([before, step]);
  }
}

export function reverseEdge(sheet, [before, after]) {
  removeEdge(sheet, [before, after]);
  addEdge(sheet, [after, before]);
}

/** The steps that waited for this one go on waiting for what it waited for. */
export function dropStep(sheet, step) {
  const [earlier, later] = [prerequisites(sheet, step), successors(sheet, step)];
  sheet.edges = sheet.edges.filter((edge) => !edge.includes(step));
  for (const a of earlier) for (const b of later) if (!findPath(sheet, a, b)) sheet.edges.push([a, b]);
  sheet.steps[step].kept = false;
  if (!sheet.steps.some((one) => one.kept)) sheet.labelled_by = null;
}

/** Remove the phrases or the boxes that fail `keep`, and renumber the links to the rest. */
export function filterMarks(step, kind, keep) {
  const side = kind === "spans" ? 0 : 1;
  const kept = [...(step[kind] ?? []).keys()].filter((number) => keep(step[kind][number], number));
  step[kind] = kept.length ? kept.map((number) => step[kind][number]) : null;
  const links = (step.links ?? []).filter((link) => kept.includes(link[side]));
  step.links = links.length ? links.map((link) => link.with(side, kept.indexOf(link[side]))) : null;
}

/** Phrases move with their words, and those that the change touches are removed. */
export function setText(step, text) {
  const [old, now] = [characters(step.text), characters(text)];
  const most = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === now[head]) head++;
  while (tail < most - head && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  filterMarks(step, "spans", ([start, end]) => text !== null && (end <= head || start >= old.length - tail));
  step.spans &&= step.spans.map((span) => (span[1] <= head ? span : span.map((at) => at + now.length - old.length)));
  step.text = text;
}
