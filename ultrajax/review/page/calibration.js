// The panel in which a session's scale, apex, bite plane and palate are clicked.

import { distance, element } from "./drawing.js";
import { get } from "./server.js";

const SNAP = 10; // Screen pixels within which a click goes to a ruler's mark.
const THEN_TYPE = "type their distance, and press Enter.";
const TOOLS = {
  mm_per_px: { count: 2, hint: `Dots show the ruler's marks. Click two that are far apart, ${THEN_TYPE}` },
  apex: { count: 1, hint: "Click where the edges of the fan meet." },
  bite_plane: { count: 2, hint: "Go to a frame with the bite plate, and click both ends of its flat." },
  palate: {
    count: Infinity,
    hint: "Go to a swallow, click along the palate, and press Enter. Dots show the tongue's highest reach.",
  },
};
const NO_RULER = `No ruler was found. Click two places, such as the near and the far arc, ${THEN_TYPE}`;

export class Calibration {
  #recording = null;
  #values = null;
  #edits;

  /** `startTool` takes a tool, as `Desk.startTool` does. */
  constructor(edits, { startTool, onFault }) {
    this.#edits = edits;
    for (const section of element("calibration").querySelectorAll("section")) {
      const setting = section.dataset.setting;
      section.querySelector(".clear").addEventListener("click", () => this.#save(setting, []));
      section
        .querySelector(".click")
        .addEventListener("click", () => this.#toolFor(setting).then(startTool, onFault));
    }
    element("calibrate").addEventListener("click", () => {
      element("calibration").hidden = !element("calibration").hidden;
      element("calibrate").setAttribute("aria-pressed", !element("calibration").hidden);
    });
  }

  /** What is to be drawn over the frames of a recording. */
  figures(recording) {
    if (recording !== this.#recording || !this.#values) return [];
    const { palate, bite_plane, apex } = this.#values;
    return [
      { places: palate ?? [], colour: "setting", isLine: true },
      { places: bite_plane ?? [], colour: "setting", isLine: true, dashes: [8, 6] },
      { places: apex && !element("calibration").hidden ? [apex] : [], colour: "setting", isDots: true },
    ];
  }

  /** Fetches a recording's settings. With no recording the panel is out of use. */
  async load(recording) {
    if (recording !== this.#recording) this.#values = null;
    this.#recording = recording;
    element("calibration").inert = !this.#values;
    if (!recording) return;
    const values = await get(`${recording.path}/calibration`);
    if (recording !== this.#recording) return;
    this.#values = values;
    element("calibration").inert = false;
    element("scope").options[0].textContent = `the session (${values.sessionSize})`;
    for (const section of element("calibration").querySelectorAll("section")) {
      const setting = section.dataset.setting;
      section.querySelector("output").textContent = inWords(setting, values[setting]);
      section.querySelector(".clear").disabled = !values.clicked.includes(setting);
    }
  }

  async #toolFor(setting) {
    const recording = this.#recording;
    const tool = { ...TOOLS[setting], recording, finish: (clicks) => this.#save(setting, clicks) };
    const corners = [[0, 0], recording.size];
    if (setting === "apex") return { ...tool, fit: [...corners, this.#values.apex ?? [0, 0]] };
    if (setting === "palate") {
      return {
        ...tool,
        figures: [{ places: await get(`${recording.path}/reach`), colour: "text", isDots: true }],
      };
    }
    if (setting === "bite_plane") return tool;
    const ruler = await get(`${recording.path}/ruler`);
    return {
      ...tool,
      hint: ruler.length ? tool.hint : NO_RULER,
      fit: corners,
      ask: () => element("mm").select(),
      figures: [{ places: ruler, colour: "text", isDots: true }],
      snap: (place, scale) => {
        const [nearest] = ruler.toSorted((a, b) => distance(a, place) - distance(b, place));
        return nearest && distance(nearest, place) < SNAP * scale ? nearest : place;
      },
    };
  }

  #save(setting, clicks) {
    this.#edits.save(`${this.#recording.path}/calibration`, {
      version: this.#values.version,
      setting,
      clicks,
      mm: element("mm").valueAsNumber,
      isForSession: element("scope").value === "session",
    });
  }
}

function inWords(setting, value) {
  if (!value) return "none";
  if (setting === "mm_per_px") return `${value.toPrecision(4)} mm a pixel`;
  if (setting === "apex") return value.map((pixels) => pixels.toFixed(1)).join(", ");
  return `${value.length} points`;
}
