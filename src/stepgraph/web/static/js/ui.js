// Templates and redrawing. Every view is a function from state to a template, and values in a template stay text.
import { render } from "../vendor/lit-html/lit-html.js";

export { html, nothing, svg } from "../vendor/lit-html/lit-html.js";
export { keyed } from "../vendor/lit-html/directives/keyed.js";
export { live } from "../vendor/lit-html/directives/live.js";

let page = () => "";
let followUps = [];

/** The message at the foot of the window: { text, kind }, or null. */
export let notice = null;
let noticeTimer;

export function mount(template) {
  page = template;
  redraw();
}

export function redraw() {
  const focused = document.activeElement;
  const area = focused?.closest("[data-keeps-focus]");
  render(page(), document.body);
  for (const followUp of followUps.splice(0)) followUp();
  // A button that removes itself would otherwise send a keyboard user back to the top of the page.
  if (area?.isConnected && document.activeElement === document.body) area.focus({ preventScroll: true });
}

/** Run `followUp` once, when the next drawing is on the page. */
export function afterDraw(followUp) {
  followUps.push(followUp);
}

export function focusAfterDraw(selector) {
  afterDraw(() => document.querySelector(selector)?.focus());
}

export function tell(text, kind = "plain") {
  notice = text ? { text, kind } : null;
  clearTimeout(noticeTimer);
  if (text) noticeTimer = setTimeout(() => tell(null), kind === "error" ? 12000 : 5000);
  redraw();
}

/** Wrap an action so that a failure is shown, and the page is redrawn either way. */
export function attempt(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      tell(error.message, "error");
    }
    redraw();
  };
}
