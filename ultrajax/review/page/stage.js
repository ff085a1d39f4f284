// The frame, large, with what is drawn over it. Places that it takes and gives are the recording's pixels.

import {
  clamp,
  colour,
  curveThrough,
  distance,
  element,
  fillDiscs,
  freshPen,
  placeOf,
  strokeLine,
} from "./drawing.js";

const GRIP = 14; // Screen pixels within which a point is taken hold of.
const LEAST_DRAG = 3;
const MARGIN = 8;

export class Stage {
  #canvas = element("frame");
  #picture = document.createElement("canvas");
  #scene = null;
  #box = null; // Two corners of what is to fit.
  #zoom = 1;
  #pan = [0, 0]; // From the box's middle to the place in the canvas's middle.
  #drag = null;
  #handlers;

  /** `handlers` are onSelect(point), onMove(point, place) and onClick(place, pixelsToAScreenPixel). */
  constructor(handlers) {
    this.#handlers = handlers;
    const canvas = this.#canvas;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", () => (this.#drag = null));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), placeOf(event));
    });
    new ResizeObserver(() => this.#draw()).observe(canvas);
    for (const id of ["brightness", "contrast"]) element(id).addEventListener("input", () => this.#draw());
  }

  /**
   * Shows a scene: the `recording`, a frame's `picture` and `contour`, the `selected` point, whether points
   * may be dragged (`isEditable`), and `figures`, each of which has `places`, a `colour` and how to draw it.
   */
  show(scene) {
    if (scene.picture !== this.#scene?.picture && this.#drag?.point >= 0) this.#drag = null;
    this.#scene = scene;
    this.#draw();
  }

  /** Fits the box round these places. */
  fit(places = this.#box) {
    const along = (axis, pick) => pick(...places.map((place) => place[axis]));
    this.#box = [Math.min, Math.max].map((pick) => [along(0, pick), along(1, pick)]);
    this.#zoom = 1;
    this.#pan = [0, 0];
    this.#draw();
  }

  /** Fits as much of a recording's sector as its pictures show. */
  fitScan({ sector, pictureCorners: [low, high] } = this.#scene.recording) {
    this.fit(sector.map((place) => place.map((value, axis) => clamp(value, low[axis], high[axis]))));
  }

  /** Zooms about a place on the canvas, or by default about the selected point. */
  zoom(factor, about = this.#focus()) {
    const before = this.#toPixels(about);
    this.#zoom = clamp(this.#zoom * factor, 0.25, 40);
    this.#keepAt(before, about);
  }

  #focus() {
    const point = this.#scene.contour?.points[this.#scene.selected];
    return point && point[0] !== null ? this.#toScreen(point) : this.#size().map((side) => side / 2);
  }

  #keepAt(pixels, onScreen) {
    const now = this.#toPixels(onScreen);
    this.#pan = this.#pan.map((pan, axis) => pan + pixels[axis] - now[axis]);
    this.#draw();
  }

  #size() {
    const { width, height } = this.#canvas.getBoundingClientRect();
    return [width, height];
  }

  /** A place on the screen is `scale` times one in pixels, plus `offset`. */
  #view() {
    const [low, high] = this.#box;
    const size = this.#size();
    const scale =
      this.#zoom * Math.min(...size.map((side, axis) => (side - 2 * MARGIN) / (high[axis] - low[axis])));
    const offset = size.map(
      (side, axis) => side / 2 - scale * ((low[axis] + high[axis]) / 2 + this.#pan[axis]),
    );
    return { scale, offset };
  }

  #toScreen(pixels, { scale, offset } = this.#view()) {
    return pixels.map((value, axis) => value * scale + offset[axis]);
  }

  #toPixels(onScreen) {
    const { scale, offset } = this.#view();
    return onScreen.map((value, axis) => (value - offset[axis]) / scale);
  }

  #pointAt(onScreen) {
    const { contour, isEditable } = this.#scene;
    if (!contour || !isEditable) return -1;
    const distances = contour.points.map((point) =>
      point[0] === null ? Infinity : distance(this.#toScreen(point), onScreen),
    );
    const least = Math.min(...distances);
    return least < GRIP ? distances.indexOf(least) : -1;
  }

  #press(event) {
    if (event.button !== 0) return;
    const start = placeOf(event);
    const point = this.#pointAt(start);
    this.#canvas.setPointerCapture(event.pointerId);
    if (point >= 0) this.#handlers.onSelect(point);
    this.#drag = { start, point, pixels: this.#toPixels(start), hasMoved: false };
  }

  #move(event) {
    const onScreen = placeOf(event);
    const drag = this.#drag;
    const idleCursor = this.#scene.isEditable ? "default" : "crosshair";
    this.#canvas.style.cursor = drag?.point >= 0 || this.#pointAt(onScreen) >= 0 ? "crosshair" : idleCursor;
    if (!drag) return;
    drag.hasMoved ||= distance(onScreen, drag.start) > LEAST_DRAG;
    if (!drag.hasMoved) return;
    if (drag.point < 0) return this.#keepAt(drag.pixels, onScreen);
    drag.pixels = this.#toPixels(onScreen);
    this.#draw();
  }

  #release(event) {
    const drag = this.#drag;
    this.#drag = null;
    const pixels = this.#toPixels(placeOf(event));
    if (drag?.hasMoved && drag.point >= 0) this.#handlers.onMove(drag.point, pixels);
    if (drag && !drag.hasMoved && drag.point < 0) this.#handlers.onClick(pixels, 1 / this.#view().scale);
  }

  #draw() {
    if (!this.#scene) return;
    const { recording, contour, figures } = this.#scene;
    const view = this.#view();
    const onScreen = (place) => (place[0] === null ? null : this.#toScreen(place, view));
    const { pen } = freshPen(this.#canvas);
    const [[left, top], [right, bottom]] = recording.pictureCorners.map(onScreen);
    pen.drawImage(this.#painted(), left, top, right - left, bottom - top);
    strokeLine(pen, [...recording.sector, recording.sector[0]].map(onScreen), colour("line"), { width: 1 });
    for (const figure of figures) {
      const places = figure.places.map(onScreen);
      if (figure.isLine) strokeLine(pen, places, colour(figure.colour), { width: 2, dashes: figure.dashes });
      if (figure.isDots)
        fillDiscs(
          pen,
          places.map((place) => [...place, 3]),
          colour(figure.colour),
        );
    }
    if (contour) this.#drawContour(pen, contour, onScreen, view.scale);
  }

  #drawContour(pen, contour, onScreen, scale) {
    const drag = this.#drag;
    const points =
      drag?.hasMoved && drag.point >= 0 ? contour.points.with(drag.point, drag.pixels) : contour.points;
    const places = points.map(onScreen);
    const discs = (radiusOf) =>
      places.flatMap((place, point) => (place && radiusOf(point) ? [[...place, radiusOf(point)]] : []));
    const own = colour(contour.isCorrected ? "corrected" : "sure");
    pen.globalAlpha = 0.13;
    fillDiscs(
      pen,
      discs((point) => contour.uncertainty[point] * scale),
      own,
    );
    pen.globalAlpha = 1;
    strokeLine(pen, curveThrough(places), own, { dashes: contour.isBridged ? [6, 5] : [] });
    fillDiscs(
      pen,
      discs((point) => point === this.#scene.selected && 7),
      "white",
    );
    fillDiscs(
      pen,
      discs(() => 4.5),
      own,
    );
    fillDiscs(
      pen,
      discs((point) => contour.isUnsure[point] && 4.5),
      colour("unsure"),
    );
  }

  /** Returns the picture, with the brightness and contrast that are set. */
  #painted() {
    const { recording, picture } = this.#scene;
    const gamma = 2 ** -element("brightness").valueAsNumber;
    const steepness = 3 ** element("contrast").valueAsNumber;
    const levels = Uint8ClampedArray.from({ length: 256 }, (_, grey) => {
      const light = (grey / 255) ** gamma;
      return 255 / (1 + (1 / light - 1) ** steepness * 2 ** (1 - steepness));
    });
    const image = new ImageData(...recording.pictureSize);
    const pixels = new Uint32Array(image.data.buffer);
    for (let index = 0; index < picture.length; index++)
      pixels[index] = 0xff000000 | (levels[picture[index]] * 0x010101);
    [this.#picture.width, this.#picture.height] = recording.pictureSize;
    this.#picture.getContext("2d").putImageData(image, 0, 0);
    return this.#picture;
  }
}
