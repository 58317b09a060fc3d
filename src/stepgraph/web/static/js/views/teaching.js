// Teaching the model from checked plans, and choosing which model answers.
import { call, download } from "../api.js";
import { allSaved } from "../plan/saving.js";
import { poll } from "../polling.js";
import { attempt, html, nothing } from "../ui.js";
import { count, duration, when } from "../words.js";

const OUTCOMES = {
  running: ["Learning", ""],
  better: ["Better", "good"],
  "no better": ["No better", "warn"],
  failed: ["Failed", "bad"],
  stopped: ["Stopped", ""],
};

function scores({ before, after, chain, taught, held_back: heldBack, seconds }) {
  const row = (name, key, digits) => html`<tr><th scope="row">${name}</th>
    ${[before, after, chain].map((score) => html`<td>${score[key]?.toFixed(digits) ?? "–"}</td>`)}</tr>`;
  return html`<table>
      <thead><tr><td></td><th scope="col">Before</th><th scope="col">After</th><th scope="col">Plain chain</th></tr></thead>
      <tbody>
        ${row("Edge F1 (1 is perfect)", "edge_f1", 2)} ${row("Wrong or missing edges", "edge_errors", 0)}
        ${before.step_f1 === null ? nothing : row("Step F1 (1 is perfect)", "step_f1", 2)}
      </tbody>
    </table>
    <p class="hint">Learned from ${count(taught, "plan")} in ${duration(seconds / 60)}, and scored on ${heldBack} held
      back.${heldBack < 20 ? " On so few, a small difference may be chance." : ""}</p>`;
}

export async function openTeaching() {
  let state;
  const refresh = async () => (state = await call("GET", "teaching"));
  await allSaved();
  await refresh();
  const running = () => state.rounds.some((round) => round.state === "running");
  const ask = (...request) => attempt(() => call(...request).finally(refresh));

  function outcome(round) {
    if (round.state === "running") {
      return html`<progress aria-label="Teaching" value=${round.progress || nothing}></progress>
        <div class="row"><p class="hint grow">You can go on working meanwhile.</p>
          <button @click=${ask("DELETE", "teaching")}>Stop</button></div>`;
    }
    if (!round.report) return html`<p>${round.error ?? "It was stopped before it finished."} The model is unchanged.</p>`;
    const offer = html`<div><button class="primary" @click=${ask("PUT", "model", { lesson: round.id })}>
      Use this model</button></div>`;
    const refusal = html`<p>The model in use did as well or better, so it stays. Check more plans, and teach again.</p>`;
    return html`${scores(round.report)} ${round.state !== "better" ? refusal : round.id === state.lesson ? nothing : offer}`;
  }

  const lesson = (round) => html`<section class="card stack" aria-label="Lesson ${round.id}">
    <div class="row wrap">
      <h2>Lesson ${round.id}</h2>
      <span class="badge ${OUTCOMES[round.state][1]}" role="status">${OUTCOMES[round.state][0]}</span>
      ${round.id === state.lesson ? html`<span class="badge good">In use</span>` : nothing}
      <span class="hint push">${when(round.started)}</span>
    </div>
    ${outcome(round)}
  </section>`;

  const draw = () => html`<div class="page stack">
    <div><h1>Teach the model</h1>
      <p class="lead">It learns from the plans that you have checked. Some are held back to test it, and the new
        model is offered only if it does better on those.</p></div>
    <section class="card stack">
      <dl class="facts">
        <div><dt>Checked plans</dt><dd>${state.corrections}</dd></div>
        <div><dt>Model in use</dt><dd>${state.model}</dd></div>
      </dl>
      ${state.obstacle ? html`<p class="banner">${state.obstacle}</p>` : nothing}
      <div class="row wrap">
        <button class="primary" ?disabled=${state.obstacle || running()} @click=${ask("POST", "teaching")}>Teach</button>
        <button ?disabled=${!state.corrections} @click=${attempt(() => download("corrections"))}>Export corrections</button>
        ${state.lesson === null
          ? nothing
          : html`<button @click=${ask("PUT", "model", { lesson: null })}>Go back to ${state.original}</button>`}
      </div>
    </section>
    ${state.rounds.map(lesson)}
  </div>`;
  return { title: "Teach", draw, close: poll(running, refresh) };
}
