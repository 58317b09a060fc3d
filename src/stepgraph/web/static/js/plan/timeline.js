// Who does what when. The server schedules the plan as last saved.
import { call } from "../api.js";
import { attempt, html, nothing, redraw } from "../ui.js";
import { count, duration, label, percent } from "../words.js";
import { mention } from "./card.js";

export function timelineView(editor) {
  let [workers, schedule, asked] = [2, null, null];

  const fetchSchedule = attempt(async (key) => {
    const found = await call("GET", `saved/${editor.saver.saved.id}/schedule?workers=${workers}`);
    if (key === asked) schedule = found;
  });

  function setWorkers({ target }) {
    if (target.value && target.validity.valid) workers = Number(target.value);
    redraw();
  }

  function bar(slot) {
    const share = (minutes) => `${(100 * minutes) / (schedule.minutes || 1)}%`;
    const who = slot.worker === null ? "" : `Worker ${slot.worker}`;
    const time = `${slot.basis === "guess" ? "about " : ""}${duration(slot.end - slot.start)}`;
    const unattended = slot.waiting ? percent(slot.waiting / (slot.end - slot.start)) : "0%";
    return html`<li>
      <button class="plain" title=${label(editor.sheet.steps[slot.index])} @click=${() => editor.select({ step: slot.index })}>
        ${mention(editor, slot.index)}</button>
      <span class="track" role="img" aria-label="From ${duration(slot.start)} to ${duration(slot.end)}">
        <span class="bar ${slot.critical ? "critical" : ""}"
          .style=${`left: ${share(slot.start)}; width: ${share(slot.end - slot.start)}; --unattended: ${unattended}`}></span>
      </span>
      <span class="hint">${[time, who].filter(Boolean).join(" · ")}</span>
    </li>`;
  }

  function chart() {
    const slots = schedule.steps.filter((slot) => editor.sheet.steps[slot.index]?.kept && !schedule.done.includes(slot.index));
    if (!slots.length) return html`<p class="hint">Every step is done.</p>`;
    const guessed = slots.filter((slot) => slot.basis === "guess").length;
    return html`
      <ol class="bars">
        <li class="axis" aria-hidden="true"><span></span>
          <span class="track"><span>0</span><span>${duration(schedule.minutes / 2)}</span><span>${duration(schedule.minutes)}</span></span>
        </li>
        ${slots.toSorted((a, b) => a.start - b.start).map(bar)}
      </ol>
      <p class="hint">Bold bars decide the total. Striped time needs nobody.
        ${guessed ? `The time of ${count(guessed, "step")} is a guess: select a step to give its minutes.` : ""}</p>`;
  }

  return () => {
    const key = `${editor.saver.saved.revision} ${workers}`;
    if (key !== asked) fetchSchedule((asked = key));
    return html`<div class="timeline stack">
      <div class="row wrap">
        <label class="row">Workers <input type="number" min="1" max="99" value="${workers}" @input=${setWorkers} /></label>
        ${schedule ? html`<p class="push" role="status"><b>${duration(schedule.minutes)}</b>
          <span class="hint">against ${duration(schedule.serial_minutes)} one step at a time</span></p>` : nothing}
      </div>
      ${schedule ? chart() : nothing}
    </div>`;
  };
}
