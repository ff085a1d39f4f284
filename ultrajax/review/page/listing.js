// The list of recordings, worst first.

import { element } from "./drawing.js";

const WITHOUT_PICTURES = ["failed", "not ultrasound"];

export class Listing {
  #buttons;

  /** `onPick` takes a recording's number. */
  constructor(recordings, onPick) {
    this.recordings = recordings;
    this.#buttons = recordings.map((recording, number) => {
      const button = document.createElement("button");
      button.append(recording.name, document.createElement("small"));
      button.addEventListener("click", () => onPick(number));
      describe(button, recording);
      return button;
    });
    const all = document.createDocumentFragment();
    for (const button of this.#buttons) all.append(button);
    element("recordings").replaceChildren(all);
    element("filter").addEventListener("input", () => this.#filter());
    this.#count();
  }

  /** The first that is still to be reviewed, or else the first that can be. It is -1 if none can. */
  get first() {
    const hasPictures = ({ status }) => !WITHOUT_PICTURES.includes(status);
    const number = this.recordings.findIndex((recording) => hasPictures(recording) && !recording.isReviewed);
    return number < 0 ? this.recordings.findIndex(hasPictures) : number;
  }

  /** Returns the number of the next that is listed, going by a step of 1 or -1. */
  beside(number, step) {
    do number += step;
    while (this.#buttons[number]?.hidden);
    return this.#buttons[number] ? number : undefined;
  }

  select(number) {
    element("recordings").querySelector("[aria-current]")?.removeAttribute("aria-current");
    this.#buttons[number].setAttribute("aria-current", "true");
    this.#buttons[number].scrollIntoView({ block: "nearest" });
  }

  update(number, changes) {
    describe(this.#buttons[number], Object.assign(this.recordings[number], changes));
    this.#count();
  }

  #filter() {
    const wanted = element("filter").value.toLowerCase();
    this.recordings.forEach(
      ({ name }, number) => (this.#buttons[number].hidden = !name.toLowerCase().includes(wanted)),
    );
  }

  #count() {
    const reviewed = this.recordings.filter(({ isReviewed }) => isReviewed).length;
    element("progress").textContent = `${reviewed} of ${this.recordings.length} reviewed, worst first`;
  }
}

function describe(button, { status, corrected, isReviewed }) {
  const words = [status, corrected && `${corrected} corrected`, isReviewed && "reviewed"];
  button.lastChild.textContent = words.filter(Boolean).join(" · ");
  button.classList.toggle("doubted", status !== "ok");
  button.classList.toggle("reviewed", isReviewed);
}
