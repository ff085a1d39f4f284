// What the page's parts share: its elements, its colours and its canvases.

export const element = (id) => document.getElementById(id);

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const distance = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Clears a canvas, and returns a pen that works in CSS pixels at the screen's full resolution. */
export function freshPen(canvas) {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = Math.max(Math.round(width * devicePixelRatio), 1);
  canvas.height = Math.max(Math.round(height * devicePixelRatio), 1);
  const pen = canvas.getContext("2d");
  pen.scale(canvas.width / width, canvas.height / height);
  pen.font = `${getComputedStyle(canvas).fontSize} system-ui, sans-serif`;
  pen.lineJoin = "round";
  return { pen, width, height };
}

/** Returns where on its canvas a pointer's event happened. */
export function placeOf(event) {
  const { left, top } = event.currentTarget.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** Strokes a line through places. It breaks at one that is null. */
export function strokeLine(pen, places, style, { width = 1.5, dashes = [] } = {}) {
  pen.beginPath();
  places.forEach((place, index) => {
    if (place && places[index - 1]) pen.lineTo(...place);
    else if (place) pen.moveTo(...place);
  });
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
}

/** Returns places along a smooth curve through these, much like the spline that is measured. */
export function curveThrough(places, steps = 8) {
  if (places.includes(null)) return places;
  const length = (from, to) => distance(places[from], places[to]) || 1;
  const slopes = places.map((_, index) => {
    const [before, after] = [Math.max(index - 1, 0), Math.min(index + 1, places.length - 1)];
    return places[after].map((value, axis) => (value - places[before][axis]) / length(before, after));
  });
  return Array.from({ length: steps * (places.length - 1) + 1 }, (_, step) => {
    const from = Math.min(Math.floor(step / steps), places.length - 2);
    const t = step / steps - from;
    return places[from].map((start, axis) => {
      const bend = (1 - t) * slopes[from][axis] - t * slopes[from + 1][axis];
      return (
        start +
        t * t * (3 - 2 * t) * (places[from + 1][axis] - start) +
        t * (1 - t) * length(from, from + 1) * bend
      );
    });
  });
}

/** Fills discs, each of which is [x, y, radius], as one shape. */
export function fillDiscs(pen, discs, style) {
  pen.beginPath();
  for (const [x, y, radius] of discs) {
    pen.moveTo(x + radius, y);
    pen.arc(x, y, radius, 0, 2 * Math.PI);
  }
  pen.fillStyle = style;
  pen.fill();
}
