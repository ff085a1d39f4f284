// Collects clicks on the frame, for a new contour or for a setting.

import { element } from "./drawing.js";

/**
 * A tool has a `hint`, the `count` of clicks that ends it, and `finish`, which takes them. It may have
 * `figures` to draw, places to `fit` in view, and `snap`, which moves a click. If it has `ask`, that is called
 * after the last click, and the tool waits for Enter.
 */
export class Clicking {
  #tool = null;
  #clicks = [];
  #stage;
  #onChange;

  constructor(stage, onChange) {
    this.#stage = stage;
    this.#onChange = onChange;
  }

  get isActive() {
    return this.#tool !== null;
  }

  get hint() {
    return `${this.#tool.hint} Backspace takes a click back, and Esc cancels.`;
  }

  get figures() {
    const clicks = { places: this.#clicks, colour: "corrected", isLine: true, isDots: true };
    return [...(this.#tool?.figures ?? []), clicks];
  }

  start(tool) {
    this.cancel();
    this.#tool = tool;
    if (tool.fit) this.#stage.fit(tool.fit);
    document.activeElement.blur(); // Enter is now the tool's.
    this.#onChange();
  }

  /** `scale` is the size of a screen's pixel in the recording's. */
  add(place, scale) {
    const { snap, count, ask } = this.#tool;
    this.#clicks = [...this.#clicks, snap?.(place, scale) ?? place].slice(-count);
    this.#onChange();
    if (this.#clicks.length < count) return;
    if (ask) ask();
    else this.finish();
  }

  takeBack() {
    this.#clicks.pop();
    this.#onChange();
  }

  finish() {
    const { count, finish } = this.#tool;
    const clicks = this.#clicks;
    if (clicks.length < (count === Infinity ? 2 : count)) return;
    this.cancel();
    finish(clicks);
  }

  cancel() {
    if (this.#tool?.fit) this.#stage.fitScan();
    this.#tool = null;
    this.#clicks = [];
    element("mm").blur();
    this.#onChange();
  }
}
