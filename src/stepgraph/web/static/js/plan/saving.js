// Getting each change onto the server's disk, in order. "saved" is said only after the server has said so.
import { call } from "../api.js";
import { redraw } from "../ui.js";

const RETRY_MILLISECONDS = 2000;
const unsaved = new Map();

/** Wait for the saves that are under way. Those that have failed are not waited for. */
export const allSaved = () => Promise.all([...unsaved.values()].map((saver) => saver.attempt));

/** The saver of a plan that was left with changes that the server does not have yet. */
export const unsavedChanges = (id) => unsaved.get(id);

addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

export class Saver {
  /** One of: saved, saving, retrying, refused, conflict. */
  state = "saved";
  problem = null;
  attempt = null;
  #unanswered = null;

  constructor(saved) {
    this.saved = saved;
    this.sheet = saved.sheet;
  }

  save(sheet) {
    this.sheet = sheet;
    unsaved.set(this.saved.id, this);
    if (this.state === "saved" || this.state === "refused") this.#start();
  }

  /** Give up the unsaved changes. */
  abandon() {
    unsaved.delete(this.saved.id);
  }

  #start() {
    if (this.state !== "retrying") this.state = "saving";
    this.attempt = this.#send().catch((error) => this.#failed(error)).then(redraw);
  }

  async #send() {
    let sent;
    do {
      // A save that got no answer may have arrived. Only the same sheet again can tell that from a conflict.
      sent = this.#unanswered ??= this.sheet;
      this.saved = await call("PUT", `saved/${this.saved.id}`, { revision: this.saved.revision, sheet: sent });
      this.#unanswered = null;
    } while (sent !== this.sheet);
    [this.state, this.problem] = ["saved", null];
    unsaved.delete(this.saved.id);
  }

  #failed({ status, message }) {
    this.problem = message;
    if (status === 409 || status === 404) {
      this.state = "conflict";
    } else if (status === 422 || status === 413 || status === 400) {
      const overtaken = this.#unanswered !== this.sheet;
      [this.state, this.#unanswered] = ["refused", null];
      if (overtaken) this.#start();
    } else {
      this.state = "retrying";
      setTimeout(() => this.#start(), RETRY_MILLISECONDS);
    }
  }
}
