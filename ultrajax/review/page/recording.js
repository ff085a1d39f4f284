// One open recording. A row is a frame's place among those that were traced.

import { clamp } from "./drawing.js";
import { Pictures } from "./pictures.js";
import { get } from "./server.js";

const USUAL_SECONDS = 8;
const SHORTEST_SECONDS = 0.25;
const LONGEST_SECONDS = 60;
const MOST_ROWS = 20000;

export class Recording {
  /** The rows on the timeline: `start`, `stop`, and the server's lists of their contours. */
  stretch = null;
  #seconds = USUAL_SECONDS;
  #latestLoad = null;

  static async open(number) {
    const path = `recordings/${number}`;
    return Object.assign(new Recording(), { number, path }, await get(path)).#withPictures();
  }

  #withPictures() {
    this.pictures = new Pictures(this.path, this.frames.length, this.pictureSize);
    return this;
  }

  get lastRow() {
    return this.frames.length - 1;
  }

  /** Returns the row that is on show at a time. */
  rowAt(time) {
    let low = 0;
    let high = this.lastRow;
    while (low < high) {
      const middle = Math.ceil((low + high) / 2);
      if (this.times[middle] <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /** Returns the row whose time is nearest to the middle of a labelled interval. */
  rowOfMark([start, end]) {
    const middle = (start + end) / 2;
    const row = this.rowAt(middle);
    const isNextNearer = row < this.lastRow && this.times[row + 1] - middle < middle - this.times[row];
    return isNextNearer ? row + 1 : row;
  }

  labelAt(row) {
    const time = this.times[row];
    return this.marks.find(([start, end]) => start <= time && time < end)?.[2] ?? "";
  }

  holds(row) {
    return this.stretch !== null && row >= this.stretch.start && row < this.stretch.stop;
  }

  /** Returns what is known of a row that is on the timeline. */
  contourAt(row) {
    const { start, points, uncertainty, isUnsure, isBridged, entries, correctedRows } = this.stretch;
    const index = row - start;
    return {
      points: points[index],
      uncertainty: uncertainty[index],
      isUnsure: isUnsure[index],
      isBridged: isBridged[index],
      entry: entries[index],
      isCorrected: correctedRows.includes(row),
    };
  }

  /** Shows more or less time round a row. */
  zoom(row, factor) {
    const shown = Math.min(this.#seconds, this.times.at(-1) - this.times[0]);
    this.#seconds = clamp(shown * factor, SHORTEST_SECONDS, LONGEST_SECONDS);
    return this.moveTo(row, 0.5);
  }

  /** Puts a row on the timeline, at this share of its width. */
  moveTo(row, share) {
    const begin = Math.min(this.times[row] - share * this.#seconds, this.times.at(-1) - this.#seconds);
    const start = Math.max(this.rowAt(begin), row - MOST_ROWS / 2);
    const stop = clamp(
      this.rowAt(Math.max(begin, this.times[start]) + this.#seconds) + 1,
      row + 1,
      start + MOST_ROWS,
    );
    return this.#load(start, stop);
  }

  /** Fetches the timeline's contours again. */
  refresh() {
    const { start, stop } = this.#latestLoad;
    return this.#load(start, stop);
  }

  get lacksWaveform() {
    return !this.whyNoSound && this.stretch.waveform === undefined;
  }

  /** Adds the waveform to the timeline's stretch. It may take long, and so comes apart. */
  async loadWaveform() {
    const stretch = this.stretch;
    stretch.waveform = null;
    stretch.waveform = await get(`${this.path}/waveform/${stretch.start}/${stretch.stop - stretch.start}`);
  }

  async #load(start, stop) {
    const load = { start, stop };
    this.#latestLoad = load;
    load.done = get(`${this.path}/contours/${start}/${stop - start}`).then((contours) => {
      // An earlier answer may arrive after a later one.
      if (load !== this.#latestLoad) return this.#latestLoad.done;
      const isSame = this.stretch?.start === start && this.stretch.stop === stop && this.stretch.waveform;
      this.stretch = { ...(isSame && this.stretch), start, stop, ...contours };
    });
    await load.done;
  }
}
