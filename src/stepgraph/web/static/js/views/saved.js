// The list of saved plans.
import { call, download } from "../api.js";
import { allSaved } from "../plan/saving.js";
import { attempt, html, live, nothing, redraw } from "../ui.js";
import { count, when } from "../words.js";

const MOST_SHOWN = 200;

export async function openSaved() {
  await allSaved();
  let plans = await call("GET", "saved");
  let search = "";

  const remove = attempt(async (plan) => {
    if (!confirm(`Delete "${plan.goal}"? This cannot be undone.`)) return;
    await call("DELETE", `saved/${plan.id}?revision=${plan.revision}`).finally(async () => {
      plans = await call("GET", "saved");
    });
  });

  const line = (plan) => html`<li>
    <a href="#/saved/${plan.id}">
      <b dir="auto">${plan.goal}</b>
      <span class="hint">${count(plan.steps, "step")} · ${when(plan.updated)}${plan.dataset ? ` · ${plan.dataset}` : ""}</span>
    </a>
    ${plan.labelled_by ? html`<span class="badge good">Checked by ${plan.labelled_by}</span>` : nothing}
    <button class="quiet" aria-label="Delete ${plan.goal}" @click=${() => remove(plan)}>Delete</button>
  </li>`;

  function draw() {
    if (!plans.length) {
      return html`<div class="page empty"><h1>No saved plans yet</h1>
        <p>Every plan that you make is kept here.</p><a class="button primary" href="#/">Make a plan</a></div>`;
    }
    const checked = plans.filter((plan) => plan.labelled_by).length;
    const found = plans.filter((plan) => plan.goal.toLowerCase().includes(search.toLowerCase()));
    return html`<div class="page stack">
      <div class="row wrap">
        <div class="grow"><h1>Saved plans</h1><p class="hint">${count(plans.length, "plan")}, ${checked} checked</p></div>
        <button ?disabled=${!checked} @click=${attempt(() => download("corrections"))}>Export corrections</button>
      </div>
      <input type="search" aria-label="Search the goals" placeholder="Search the goals" .value=${live(search)}
        @input=${(event) => { search = event.target.value; redraw(); }} />
      <ul class="card lines">${found.slice(0, MOST_SHOWN).map(line)}
        ${found.length ? nothing : html`<li class="hint">No goal matches.</li>`}</ul>
      ${found.length > MOST_SHOWN ? html`<p class="hint">The latest ${MOST_SHOWN} are shown. Search for the rest.</p>` : nothing}
    </div>`;
  }
  return { title: "Saved plans", draw };
}
