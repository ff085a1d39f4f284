// The list of recordings, worst first.

import { element } from "./drawing.js";

const AT_ONCE = 100; // Entries. Thousands take a second to lay out.

export class Listing {
  #list = element("recordings");
  #matching; // The numbers of those that the filter lets through. The first of them have buttons.
  #selected = null;
  #onPick;

  /** `onPick` takes a recording's number. */
  constructor(recordings, onPick) {
    this.recordings = recordings;
    this.#onPick = onPick;
    element("filter").addEventListener("input", () => this.#filter());
    this.#list.addEventListener("scroll", () => {
      const { scrollTop, clientHeight, scrollHeight, children } = this.#list;
      if (scrollTop + 2 * clientHeight > scrollHeight) this.#extendPast(children.length);
    });
    this.#filter();
    this.#count();
  }

  /** Returns the number of the next that is listed, going by a step of 1 or -1. */
  beside(number, step) {
    return step > 0
      ? this.#matching.find((other) => other > number)
      : this.#matching.findLast((other) => other < number);
  }

  select(number) {
    const before = this.#selected;
    this.#selected = number;
    this.#extendPast(this.#matching.indexOf(number));
    for (const changed of [before, number]) this.#describe(changed);
    this.#buttonOf(number)?.scrollIntoView({ block: "nearest" });
  }

  update(number, changes) {
    Object.assign(this.recordings[number], changes);
    this.#describe(number);
    this.#count();
  }

  #buttonOf(number) {
    return this.#list.children[this.#matching.indexOf(number)];
  }

  #filter() {
    const wanted = element("filter").value.toLowerCase();
    const fits = (number) => this.recordings[number].name.toLowerCase().includes(wanted);
    this.#matching = [...this.recordings.keys()].filter(fits);
    this.#list.replaceChildren();
    this.#extendPast(0);
  }

  #extendPast(place) {
    for (const number of this.#matching.slice(this.#list.children.length, place + AT_ONCE)) {
      const button = document.createElement("button");
      button.append(this.recordings[number].name, document.createElement("small"));
      button.addEventListener("click", () => this.#onPick(number));
      this.#list.append(button);
      this.#describe(number, button);
    }
  }

  #describe(number, button = this.#buttonOf(number)) {
    if (!button) return;
    const { status, corrected, isReviewed } = this.recordings[number];
    const words = [status, corrected && `${corrected} corrected`, isReviewed && "reviewed"];
    button.lastChild.textContent = words.filter(Boolean).join(" · ");
    button.classList.toggle("doubted", status !== "ok");
    button.classList.toggle("reviewed", isReviewed);
    button.ariaCurrent = number === this.#selected ? "true" : null;
  }

  #count() {
    const reviewed = this.recordings.filter(({ isReviewed }) => isReviewed).length;
    element("progress").textContent = `${reviewed} of ${this.recordings.length} reviewed, worst first`;
  }
}
