// The waveform, the labels and the heights of three landmarks, with the frame that is shown.

import { colour, element, freshPen, placeOf, strokeLine } from "./drawing.js";

const LANDMARKS = [
  { name: "root", colour: "quiet" },
  { name: "dorsum", colour: "sure" },
  { name: "tip", colour: "setting" },
];
// The top and the bottom of each band, as shares of the height.
const BANDS = { waveform: [0.02, 0.3], labels: [0.32, 0.47], heights: [0.52, 0.93], ticks: [0.95, 1] };

export class Timeline {
  #canvas = element("timeline");
  #still = document.createElement("canvas"); // All but the cursor, which alone changes from frame to frame.
  #drawn = []; // What `still` was drawn from.
  #recording = null;
  #row = 0;

  /** `onPick` takes a row, and `onZoom` the factor by which to show more time. */
  constructor({ onPick, onZoom }) {
    const pick = (event) => {
      if (event.buttons !== 1) return;
      const [begin, end] = this.#span();
      const share = Math.min(Math.max(placeOf(event)[0] / this.#canvas.clientWidth, 0), 0.9999);
      onPick(this.#recording.rowAt(begin + share * (end - begin)));
    };
    this.#canvas.addEventListener("pointerdown", pick);
    this.#canvas.addEventListener("pointermove", pick);
    this.#canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      onZoom(Math.exp(event.deltaY / 400));
    });
    new ResizeObserver(() => this.show(this.#recording, this.#row)).observe(this.#canvas);
  }

  /** With no recording it is blank. */
  show(recording, row) {
    this.#recording = recording;
    this.#row = row;
    const { pen, width, height } = freshPen(this.#canvas);
    if (!recording) return;
    const [begin, end] = this.#span();
    const x = (time) => ((time - begin) / (end - begin)) * width;
    const sources = [recording.stretch, recording.stretch.waveform, this.#canvas.width, this.#canvas.height];
    if (sources.some((source, index) => source !== this.#drawn[index])) {
      const band = (name) => BANDS[name].map((share) => share * height);
      pen.textBaseline = "middle";
      drawWaveform(pen, recording, width, band("waveform"));
      drawLabels(pen, recording, x, width, band("labels"));
      drawHeights(pen, recording, x, band("heights"));
      drawTicks(pen, recording, x, band("ticks"));
      [this.#still.width, this.#still.height] = [this.#canvas.width, this.#canvas.height];
      this.#still.getContext("2d").drawImage(this.#canvas, 0, 0);
      this.#drawn = sources;
    } else {
      pen.drawImage(this.#still, 0, 0, width, height);
    }
    pen.fillStyle = "white";
    pen.fillRect(x(recording.times[row]), 0, 1.5, height);
  }

  #span() {
    const { times, stretch } = this.#recording;
    return [times[stretch.start], times[stretch.stop]];
  }
}

function drawRemark(pen, text, [top, bottom]) {
  pen.fillStyle = colour("quiet");
  pen.fillText(text, 8, (top + bottom) / 2);
}

function drawWaveform(pen, recording, width, [top, bottom]) {
  const waveform = recording.stretch.waveform;
  if (!waveform) return drawRemark(pen, recording.whyNoSound || "Reading the sound…", [top, bottom]);
  const [lowest, highest] = waveform;
  const peak = Math.max(-Math.min(...lowest), ...highest, 1);
  const y = (sample) => (top + bottom) / 2 - ((sample / peak) * (bottom - top)) / 2;
  const outline = lowest.flatMap((low, bin) =>
    [low, highest[bin]].map((sample) => [(bin / lowest.length) * width, y(sample)]),
  );
  strokeLine(pen, outline, colour("quiet"), { width: 1 });
}

function drawLabels(pen, recording, x, width, [top, bottom]) {
  if (recording.whyNoLabels) return drawRemark(pen, recording.whyNoLabels, [top, bottom]);
  const [box, text] = [colour("line"), colour("text")];
  for (const [start, end, label] of recording.marks) {
    const left = Math.max(x(start), 0);
    const right = Math.min(x(end), width);
    if (right < left) continue;
    pen.fillStyle = box;
    pen.fillRect(left, top, Math.max(right - left - 1, 1), bottom - top);
    const textWidth = pen.measureText(label).width;
    const isPoint = start === end;
    pen.fillStyle = text;
    if (isPoint || textWidth < right - left) {
      pen.fillText(label, isPoint ? left + 3 : (left + right - textWidth) / 2, (top + bottom) / 2);
    }
  }
}

function drawHeights(pen, { stretch, times }, x, [top, bottom]) {
  const known = stretch.heights.flat().filter((height) => height !== null);
  const lowest = known.reduce((a, b) => Math.min(a, b), Infinity);
  const highest = known.reduce((a, b) => Math.max(a, b), -Infinity);
  const y = (height) => bottom - ((height - lowest) / (highest - lowest || 1)) * (bottom - top);
  LANDMARKS.forEach((landmark, column) => {
    const places = stretch.heights.map((heights, index) =>
      heights[column] === null ? null : [x(times[stretch.start + index]), y(heights[column])],
    );
    strokeLine(pen, places, colour(landmark.colour), { width: 1.2 });
  });
  let left = 8;
  for (const landmark of LANDMARKS) {
    const width = pen.measureText(landmark.name).width + 8;
    pen.fillStyle = `${colour("panel")}cc`;
    pen.fillRect(left - 4, top - 4, width, 18);
    pen.fillStyle = colour(landmark.colour);
    pen.fillText(landmark.name, left, top + 5);
    left += width;
  }
}

function drawTicks(pen, { stretch, times, unsureRows }, x, [top, bottom]) {
  for (const [name, rows] of [
    ["unsure", unsureRows],
    ["corrected", stretch.correctedRows],
  ]) {
    pen.fillStyle = colour(name);
    for (const row of rows) pen.fillRect(x(times[row]) - 1, top, 3, bottom - top);
  }
}
