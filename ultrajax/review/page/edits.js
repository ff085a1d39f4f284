// Saves each change at once and in order, says whether it is saved, and keeps the steps to undo.

import { element } from "./drawing.js";
import { showFault } from "./messages.js";
import { CONFLICT, post } from "./server.js";

const REFUSED = 422;

/**
 * A correction is {number, row, frame, before, after}. `before` and `after` are entries of corrections.csv:
 * a list of points, which are all [null, null] for no tongue, or null for no entry.
 */
export class Edits {
  #queue = []; // Each has a `path`, a `body` and any `correction`.
  #isSending = false;
  #done = [];
  #undone = [];
  #onSettled;
  #onIdle;

  /** `onSettled` fetches what the changes led to, and never fails. `onIdle` is called when sending has ended. */
  constructor({ onSettled, onIdle }) {
    this.#onIdle = onIdle;
    this.#onSettled = onSettled;
    addEventListener("beforeunload", (event) => this.#queue.length && event.preventDefault());
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /** Returns the latest correction of a row that the page has not yet fetched back, if any. */
  unsettled(number, row) {
    const corrections = this.#queue.map((change) => change.correction);
    return corrections.findLast((correction) => correction?.number === number && correction.row === row);
  }

  /** Saves any other change. */
  save(path, body, correction = null) {
    this.#queue.push({ path, body, correction });
    this.send();
  }

  correct(correction) {
    this.#done.push(correction);
    this.#undone = [];
    this.#saveCorrection(correction);
  }

  /** Each of these returns the correction that it has reversed, if there was one. */
  undo() {
    return this.#reverse(this.#done, this.#undone);
  }

  redo() {
    return this.#reverse(this.#undone, this.#done);
  }

  /** Sends what is waiting. A change that fails waits on, unless trying again could not help. */
  async send() {
    if (this.#isSending) return;
    this.#isSending = true;
    showState("Saving…");
    showFault("");
    try {
      while (this.#queue.length) await this.#sendWaiting();
      showState("Saved");
    } catch (fault) {
      showState("Not saved", true);
      const isFinal = [CONFLICT, REFUSED].includes(fault.status);
      showFault(`Not saved. ${fault.message}`, !isFinal);
      if (isFinal) await this.#giveUp();
    }
    this.#isSending = false;
    this.#onIdle();
  }

  async #sendWaiting() {
    const changes = [...this.#queue];
    for (const change of changes.filter(({ isSaved }) => !isSaved)) {
      await post(change.path, change.body);
      change.isSaved = true;
    }
    await this.#onSettled();
    this.#queue.splice(0, changes.length);
  }

  /** What was done after a refused change may rest on it. */
  async #giveUp() {
    const lost = this.#queue.filter(({ isSaved }) => !isSaved).map(({ correction }) => correction);
    const isKept = (step) => !lost.some((other) => other?.number === step.number && other.row === step.row);
    this.#done = this.#done.filter(isKept);
    this.#undone = this.#undone.filter(isKept);
    await this.#onSettled();
    this.#queue = [];
  }

  #reverse(from, to) {
    const step = from.pop();
    if (!step) return;
    const reversed = { ...step, before: step.after, after: step.before };
    to.push(reversed);
    this.#saveCorrection(reversed);
    return reversed;
  }

  #saveCorrection(correction) {
    const { number, frame, before, after } = correction;
    this.save(`recordings/${number}/corrections/${frame}`, { before, after }, correction);
  }
}

function showState(text, hasFailed = false) {
  element("saving").textContent = text;
  element("saving").classList.toggle("failed", hasFailed);
}
