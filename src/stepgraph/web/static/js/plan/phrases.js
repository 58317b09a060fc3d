// Marking the phrases that matter, word by word.
import { html, nothing, redraw } from "../ui.js";
import { characters } from "../words.js";
import { filterMarks } from "./edits.js";

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

/** A phrase and the boxes that it names share a colour. */
export const colourOf = (phrase) => (phrase === undefined ? "" : `colour-${phrase % 5}`);

export const phraseText = (step, [start, end]) => characters(step.text).slice(start, end).join("");

function pieces(text) {
  let end = 0;
  return Array.from(segmenter.segment(text), ({ segment, isWordLike }) => {
    const start = end;
    end += characters(segment).length;
    return { segment, isWordLike, start, end };
  });
}

export function phraseEditor(editor, position) {
  const step = editor.sheet.steps[position];
  const spans = step.spans ?? [];
  const all = pieces(step.text);
  const phraseAt = (piece) => spans.findIndex(([start, end]) => start < piece.end && piece.start < end);
  // The phrase last begun grows when a neighbouring word is chosen. Closing the panel ends it.
  const growing = spans[editor.selected.phrase] ? editor.selected.phrase : -1;

  function choose(word) {
    const words = all.filter((piece) => piece.isWordLike);
    const neighbours = [words[words.indexOf(word) - 1], words[words.indexOf(word) + 1]];
    const marked = phraseAt(word);
    const grows = growing >= 0 && neighbours.some((other) => other && phraseAt(other) === growing);
    editor.selected.phrase = marked >= 0 ? undefined : grows ? growing : spans.length;
    editor.editStep(position, (draft) => {
      if (marked >= 0) filterMarks(draft, "spans", (_, number) => number !== marked);
      else if (!grows) draft.spans = [...spans, [word.start, word.end]];
      else draft.spans[growing] = [Math.min(spans[growing][0], word.start), Math.max(spans[growing][1], word.end)];
    });
  }

  function show(piece) {
    const colour = phraseAt(piece) < 0 ? "" : colourOf(phraseAt(piece));
    return piece.isWordLike
      ? html`<button class="plain ${colour}" aria-pressed=${Boolean(colour)} @click=${() => choose(piece)}>${piece.segment}</button>`
      : html`<span class=${colour}>${piece.segment}</span>`;
  }

  const finish = () => { editor.selected.phrase = undefined; redraw(); };
  return html`<h3>Words that matter</h3>
    <p class="phrases" role="group" aria-label="Words that matter" dir="auto">${all.map(show)}</p>
    <p class="hint">Choose a word to mark it, and its neighbours to make a phrase. Choose it again to unmark it.
      ${growing < 0 ? nothing : html`<button class="link" @click=${finish}>End this phrase</button>`}</p>`;
}
