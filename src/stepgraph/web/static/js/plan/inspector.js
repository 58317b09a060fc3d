// The side panel for one step: what it waits for, its text and time, and its labels.
import { upload } from "../api.js";
import { attempt, html, live, nothing } from "../ui.js";
import { percent } from "../words.js";
import { boxEditor } from "./boxes.js";
import { mention, weighedPicture, weighedText } from "./card.js";
import { addEdge, dropStep, filterMarks, hasEdge, reverseEdge, setText } from "./edits.js";
import { phraseEditor } from "./phrases.js";

const PICTURE_TYPES = ["photo", "drawing", "rendering", "diagram", "screenshot", "mixed"];

export const setPicture = attempt(async (editor, position, file) => {
  const { id } = await upload("pictures", "file", [file]);
  editor.editStep(position, (step) => {
    filterMarks(step, "boxes", () => false);
    Object.assign(step, { image: id, picture_type: null });
  });
});

function waitsFor(editor, position) {
  function option(other) {
    const edge = [other, position];
    const toggle = ({ target }) => (target.checked ? editor.edit((sheet) => addEdge(sheet, edge)) : editor.release(edge));
    const reverse = html`<button class="quiet" aria-label="Reverse the arrow from step ${editor.number(other)}"
      @click=${() => editor.edit((sheet) => reverseEdge(sheet, edge))}>Reverse</button>`;
    return html`<li>
      <label><input type="checkbox" .checked=${live(hasEdge(editor.sheet, edge))} @change=${toggle} />${mention(editor, other)}</label>
      ${hasEdge(editor.sheet, edge) ? reverse : nothing}
    </li>`;
  }
  const others = editor.kept.filter((step) => step !== position);
  return !others.length ? nothing : html`<section><fieldset class="waits">
    <legend>Waits for</legend><ul>${others.map(option)}</ul></fieldset></section>`;
}

function evidence(editor, position) {
  const [step, attention] = [editor.sheet.steps[position], editor.attention(position)];
  const { relevance } = editor.guessed.get(position) ?? {};
  return !attention ? nothing : html`<section class="stack evidence">
    <h3>What the model relied on ${relevance < 1 ? html`<span class="hint">${percent(relevance)} fit</span>` : nothing}</h3>
    ${attention.cells ? weighedPicture(step, attention) : nothing}
    ${step.text ? html`<p dir="auto">${weighedText(step, attention)}</p>` : nothing}
  </section>`;
}

function pictureLabels(editor, position) {
  const step = editor.sheet.steps[position];
  const setType = ({ target }) => editor.editStep(position, (draft) => (draft.picture_type = target.value || null));
  const choose = ({ target }) => target.files.length && setPicture(editor, position, target.files[0]);
  return html`
    ${step.image ? html`${boxEditor(editor, position)}
      <label class="field">Picture type <select @change=${setType}>
        <option value="" .selected=${live(!step.picture_type)}>not noted</option>
        ${PICTURE_TYPES.map((type) => html`<option .selected=${live(step.picture_type === type)}>${type}</option>`)}
      </select></label>` : nothing}
    <div><label class="button"><input type="file" accept="image/*" class="unseen" @change=${choose} />
      ${step.image ? "Replace the picture" : "Add a picture"}</label></div>`;
}

export function stepPanel(editor, position) {
  const step = editor.sheet.steps[position];
  function retype({ target }) {
    const text = target.value.trim() ? target.value : null;
    if (text || step.image) editor.editStep(position, (draft) => setText(draft, text), "text");
  }
  function setMinutes({ target }) {
    const minutes = target.value ? Number(target.value) : null;
    if (target.validity.valid) editor.editStep(position, (draft) => (draft.minutes = minutes), "minutes");
  }
  const fields = Object.entries(step.fields ?? {}).map((field) => field.join(": "));
  const comment = ({ target }) => editor.editStep(position, (draft) => (draft.comment = target.value), "comment");
  return html`
    <section class="stack">
      <textarea aria-label="Text" rows="3" maxlength="20000" dir="auto" .value=${step.text ?? ""} @input=${retype}
        @blur=${({ target }) => (target.value = editor.sheet.steps[position]?.text ?? "")}></textarea>
      <div class="row">
        <label class="row">Minutes
          <input type="number" min="0" max="1000000" step="any" .value=${String(step.minutes ?? "")} @input=${setMinutes} /></label>
        <button class="danger push" @click=${() => editor.edit((sheet) => dropStep(sheet, position))}>Drop this step</button>
      </div>
      ${step.source ? html`<p class="hint">From ${step.source}</p>` : nothing}
      ${fields.length ? html`<p class="hint fields" dir="auto">${fields.join(" · ")}</p>` : nothing}
    </section>
    ${waitsFor(editor, position)} ${evidence(editor, position)}
    <section class="stack">
      ${step.text ? phraseEditor(editor, position) : nothing} ${pictureLabels(editor, position)}
      <label class="field">Comment on this step
        <textarea rows="2" maxlength="20000" dir="auto" .value=${live(step.comment ?? "")} @input=${comment}></textarea></label>
    </section>`;
}
