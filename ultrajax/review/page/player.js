// Plays a recording. The sound's own clock says which frame to show, so the two cannot drift apart.

import { element } from "./drawing.js";
import { request } from "./server.js";

/** Stands in for an audio element where there is no sound. */
class SilentClock {
  playbackRate = 1;
  #seconds = 0;
  #readAt = null;

  get currentTime() {
    if (this.#readAt !== null) {
      const now = performance.now();
      this.#seconds += ((now - this.#readAt) / 1000) * this.playbackRate;
      this.#readAt = now;
    }
    return this.#seconds;
  }

  play() {
    this.#readAt = performance.now();
  }

  pause() {
    this.#readAt = null;
  }
}

export class Player {
  #playing = null; // The playback under way, with its `clock` once it has one.
  #onFrame;

  /** `onFrame` takes the row to show, whose picture and contour are at hand. */
  constructor(onFrame) {
    this.#onFrame = onFrame;
  }

  get isPlaying() {
    return this.#playing !== null;
  }

  /** Plays from a row to the recording's end, a timeline's stretch at a time. */
  async play(recording, row) {
    const playback = {};
    this.#set(playback);
    try {
      while (playback === this.#playing && row <= recording.lastRow) {
        if (!recording.holds(row)) await recording.moveTo(row, 0);
        const stop = recording.stretch.stop;
        await this.#playRows(playback, recording, row, stop);
        row = stop;
      }
    } finally {
      if (playback === this.#playing) this.pause();
    }
  }

  pause() {
    this.#playing?.clock?.pause();
    this.#set(null);
  }

  #set(playback) {
    this.#playing = playback;
    element("play").textContent = playback ? "Pause" : "Play";
  }

  async #playRows(playback, recording, start, stop) {
    const { pictures, times } = recording;
    const [clock] = await Promise.all([clockFor(recording, start, stop), pictures.loadAhead(start)]);
    playback.clock = clock;
    let isWaiting = true;
    try {
      while (playback === this.#playing) {
        clock.playbackRate = Number(element("speed").value);
        const time = times[start] + clock.currentTime;
        const isOver = clock.ended || time >= times[stop];
        const row = isOver ? stop - 1 : Math.min(recording.rowAt(time), stop - 1);
        if (!pictures.at(row)) {
          // The sound waits for the pictures.
          clock.pause();
          isWaiting = true;
          await pictures.loadAhead(row);
          continue;
        }
        this.#onFrame(row);
        if (isOver) return;
        // Pausing before it has begun rejects the promise, and is no fault.
        if (isWaiting) clock.play()?.catch((fault) => fault.name === "AbortError" || this.pause());
        isWaiting = false;
        await new Promise(requestAnimationFrame);
      }
    } finally {
      clock.pause();
      if (clock.src) URL.revokeObjectURL(clock.src);
    }
  }
}

async function clockFor(recording, start, stop) {
  if (recording.whyNoSound) return new SilentClock();
  const response = await request(`${recording.path}/sound/${start}/${stop - start}`);
  return new Audio(URL.createObjectURL(await response.blob()));
}
