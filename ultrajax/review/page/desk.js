// The recording and the frame that are being worked on, and all that can be done to them.

import { Calibration } from "./calibration.js";
import { Clicking } from "./clicking.js";
import { clamp, element } from "./drawing.js";
import { Edits } from "./edits.js";
import { Listing } from "./listing.js";
import { attempt, showFault, showMessage } from "./messages.js";
import { Player } from "./player.js";
import { Recording } from "./recording.js";
import { MOVED } from "./server.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

const WHERE = "This recording is no longer where it was when it was traced. Where did it go?";

export class Desk {
  number = -1; // Of the recording that is open, or that is being opened.
  recording = null;
  row = 0; // The one that is shown.
  #opening = null; // Tells the latest call of `open` from earlier ones, which may end later.
  #wantedRow = 0;
  #arrival = null; // Fetches toward `wantedRow`.
  #selected = null;
  #isContourHidden = false;
  #parts;

  constructor({ recordings, parts }) {
    this.#parts = parts;
    this.listing = new Listing(recordings, (number) => this.open(number));
    this.player = new Player((row) => this.#show((this.#wantedRow = row)));
    this.timeline = new Timeline({
      onPick: (row) => this.goTo(row),
      onZoom: (factor) => this.zoomTime(factor),
    });
    this.stage = new Stage({
      onSelect: (point) => this.select(point),
      onMove: (point, place) => this.#correct(this.#contour().points.with(point, place)),
      onClick: (place, scale) =>
        this.clicking.isActive ? this.clicking.add(place, scale) : this.select(null),
    });
    this.clicking = new Clicking(this.stage, () => this.#render());
    this.edits = new Edits({
      onSettled: () => attempt(() => this.#fetchChanges()),
      onIdle: () => this.#render(),
    });
    this.calibration = new Calibration(this.edits, {
      startTool: (tool) => this.startTool(tool),
      onFault: (fault) => showFault(fault.message),
    });
  }

  async open(number, row = 0) {
    this.player.pause();
    this.recording?.pictures.stop();
    this.recording = null;
    this.number = number;
    const opening = (this.#opening = {});
    this.clicking.cancel();
    this.#selected = null;
    this.listing.select(number);
    this.calibration.load(null);
    showMessage("Loading…");
    this.#render();
    try {
      const recording = await Recording.open(number);
      row = clamp(row, 0, recording.lastRow);
      await Promise.all([recording.pictures.load(row), recording.moveTo(row, 0.5)]);
      if (opening !== this.#opening) return;
      this.recording = recording;
      this.#wantedRow = row;
      this.#describe(recording);
      this.stage.fitScan(recording);
      showMessage("");
      this.#show(row);
      await attempt(() => this.calibration.load(recording));
      this.#render();
    } catch (fault) {
      if (opening === this.#opening)
        showMessage(fault.status === MOVED ? WHERE : fault.message, fault.status === MOVED);
    }
  }

  /** Shows a row. Of several that are asked for in haste, only the last is fetched. */
  goTo(row) {
    this.player.pause();
    this.#wantedRow = clamp(row, 0, this.recording.lastRow);
    this.#arrival ??= attempt(() => this.#arrive()).finally(() => (this.#arrival = null));
    return this.#arrival;
  }

  /** Waits for the frame that was last asked for, and says whether it is shown. */
  async arrived() {
    await this.#arrival;
    return this.recording !== null && this.row === this.#wantedRow;
  }

  step(count) {
    this.goTo(this.#wantedRow + count);
  }

  /** Goes to the next of these rising rows, or with a direction of -1 to the one before. */
  visit(rows, direction, what) {
    const from = this.#wantedRow;
    const row = direction > 0 ? rows.find((other) => other > from) : rows.findLast((other) => other < from);
    if (row === undefined)
      element("hint").textContent = `There is no ${direction > 0 ? "later" : "earlier"} ${what}.`;
    else this.goTo(row);
  }

  visitUnsure(direction) {
    this.visit(this.recording.unsureRows, direction, "unsure frame");
  }

  visitToken(direction) {
    const wanted = element("label").value;
    const marks = this.recording.marks.filter(([, , label]) => !wanted || label === wanted);
    this.visit(
      marks.map((mark) => this.recording.rowOfMark(mark)),
      direction,
      "token",
    );
  }

  playOrPause() {
    if (this.player.isPlaying) return this.goTo(this.row);
    const start = this.row === this.recording.lastRow ? 0 : this.row;
    attempt(() => this.player.play(this.recording, start));
  }

  async zoomTime(factor) {
    this.player.pause();
    await attempt(() => this.recording.zoom(this.row, factor));
    this.#render();
  }

  toggleContour() {
    this.#isContourHidden = !this.#isContourHidden;
    this.#render();
  }

  markReviewed(isReviewed) {
    this.edits.save(`${this.recording.path}/reviewed`, { isReviewed });
    this.listing.update(this.number, { isReviewed });
    this.#render();
  }

  choosePoint(step) {
    const count = this.#parts.length;
    this.select(
      this.#selected === null ? (step > 0 ? 0 : count - 1) : (this.#selected + step + count) % count,
    );
  }

  nudge(right, down) {
    const { points } = this.#contour();
    const [x, y] = points[this.#selected] ?? [null];
    if (x !== null) this.#correct(points.with(this.#selected, [x + right, y + down]));
  }

  async copyFromBefore() {
    const { recording, row } = this;
    if (row > 0 && !recording.holds(row - 1)) await attempt(() => recording.moveTo(row, 0.5));
    if (recording !== this.recording || row !== this.row) return;
    for (let before = row - 1; recording.holds(before); before--) {
      const { points } = this.#contour(before);
      if (points.every(([x]) => x !== null)) return this.#correct(points);
    }
    element("hint").textContent = "No frame shortly before has a contour. Draw one anew.";
  }

  markNoTongue() {
    this.#correct(this.#parts.map(() => [null, null]));
  }

  restore() {
    if (this.#contour().entry) this.#correct(null);
  }

  drawAnew() {
    const count = this.#parts.length;
    const hint = `Click ${count} points along the tongue, from the root to the tip.`;
    this.startTool({ count, hint, recording: this.recording, finish: (points) => this.#correct(points) });
  }

  /** Takes a step back or forward, and shows the frame that it changes. */
  async reverse(direction) {
    const correction = direction < 0 ? this.edits.undo() : this.edits.redo();
    if (correction?.number === this.number) await this.goTo(correction.row);
    else if (correction) await this.open(correction.number, correction.row);
  }

  /** Starts a tool of `Clicking`, unless its `recording` has been left meanwhile. */
  startTool(tool) {
    if (tool.recording !== this.recording) return;
    this.select(null);
    this.clicking.start(tool);
  }

  select(point) {
    this.player.pause();
    this.#selected = point;
    this.#render();
  }

  #correct(after) {
    this.player.pause();
    const { number, row } = this;
    this.edits.correct({
      number,
      row,
      frame: this.recording.frames[row],
      before: this.#contour().entry,
      after,
    });
    this.#render();
  }

  /** Returns a row's contour, with any correction that is still on its way. */
  #contour(row = this.row) {
    const contour = this.recording.contourAt(row);
    const correction = this.edits.unsettled(this.number, row);
    if (!correction) return contour;
    const entry = correction.after;
    if (!entry) return { ...contour, entry };
    const hasNoTongue = entry.every(([x]) => x === null);
    const points = entry.map((place, point) =>
      place[0] === null && !hasNoTongue ? contour.points[point] : place,
    );
    return { entry, points, uncertainty: [], isUnsure: [], isBridged: false, isCorrected: true };
  }

  async #arrive() {
    while (this.recording) {
      const recording = this.recording;
      const row = this.#wantedRow;
      await Promise.all([recording.pictures.load(row), recording.holds(row) || recording.moveTo(row, 0.5)]);
      if (recording !== this.recording || !recording.holds(row)) continue;
      this.#show(row);
      if (row === this.#wantedRow) return;
    }
  }

  async #fetchChanges() {
    const recording = this.recording;
    if (!recording) return;
    await Promise.all([recording.refresh(), this.calibration.load(recording)]);
    this.listing.update(recording.number, { corrected: recording.stretch.correctedCount });
  }

  #describe(recording) {
    const chosen = element("label").value;
    const labels = [...new Set(recording.marks.map(([, , label]) => label))].sort();
    const options = labels.map((label) => new Option(label, label, false, label === chosen));
    element("label").replaceChildren(new Option("of any label", ""), ...options);
    element("label").disabled = element("token").disabled = !labels.length;
    element("position").max = recording.lastRow;
  }

  #show(row) {
    this.row = row;
    this.#render();
    this.recording.pictures.fetchNear(row, this.player.isPlaying);
  }

  #render() {
    const { recording, row } = this;
    // The timeline may have moved on ahead of the frame, which then stays as it was drawn.
    if (recording && !recording.holds(row)) return;
    const entry = this.listing.recordings[this.number];
    const notes = [
      entry.notes,
      ...(recording?.stretch.notes ?? []).filter((note) => !entry.notes.includes(note)),
    ];
    element("name").textContent = entry.name;
    element("notes").textContent = notes.filter(Boolean).join("; ");
    element("notes").hidden = !recording || !notes.some(Boolean);
    element("reviewed").checked = entry.isReviewed;
    for (const part of document.querySelectorAll(".needs-recording")) part.inert = !recording;
    this.timeline.show(recording, row);
    element("place").textContent = recording ? this.#placeInWords() : "";
    if (!recording) return;

    // The frame can do without its waveform.
    if (recording.lacksWaveform)
      recording.loadWaveform().then(
        () => this.#render(),
        () => {},
      );
    const contour = this.#contour();
    const isClicking = this.clicking.isActive;
    this.stage.show({
      recording,
      picture: recording.pictures.at(row),
      contour: isClicking || this.#isContourHidden ? null : contour,
      selected: this.#selected,
      isEditable: !isClicking,
      figures: [...this.calibration.figures(recording), ...this.clicking.figures],
    });
    element("hint").textContent = this.#hint(contour);
    element("position").value = this.#wantedRow;
    element("restore").disabled = !contour.entry;
    element("undo").disabled = !this.edits.canUndo;
    element("redo").disabled = !this.edits.canRedo;
  }

  #placeInWords() {
    const { recording, row } = this;
    const time = recording.hasTimes && `${recording.times[row].toFixed(3)} s`;
    return [`frame ${recording.frames[row]}`, time, recording.labelAt(row)].filter(Boolean).join(" · ");
  }

  #hint(contour) {
    if (this.clicking.isActive) return this.clicking.hint;
    if (this.#isContourHidden) return "The contour is hidden. Press H to show it.";
    if (contour.points.every(([x]) => x === null)) {
      return contour.isCorrected ? "Marked as no tongue" : "No tongue was found";
    }
    return this.#parts[this.#selected] ?? "";
  }
}
