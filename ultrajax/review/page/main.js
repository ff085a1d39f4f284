// Starts the page, and ties its buttons and keys to the desk.

import { Desk } from "./desk.js";
import { element } from "./drawing.js";
import { attempt, showFault, showMessage } from "./messages.js";
import { get, post } from "./server.js";

const ZOOM_STEP = 1.4;

/** What each button does, by its id, and the keys that do the same. An action is told whether Shift is down. */
function actionsOf(desk) {
  const direction = (isShifted) => (isShifted ? -1 : 1);
  const nudge = (right, down) => (isShifted) =>
    desk.nudge(...[right, down].map((step) => step * (isShifted ? 5 : 1)));
  const speed = element("speed");
  return [
    { button: "back", keys: ["arrowleft"], act: (isShifted) => desk.step(isShifted ? -10 : -1) },
    { button: "forward", keys: ["arrowright"], act: (isShifted) => desk.step(isShifted ? 10 : 1) },
    { button: "play", keys: [" "], act: () => desk.playOrPause() },
    { button: "unsure", keys: ["u"], act: (isShifted) => desk.visitUnsure(direction(isShifted)) },
    { button: "token", keys: ["t"], act: (isShifted) => desk.visitToken(direction(isShifted)) },
    { button: "copy", keys: ["c"], isEdit: true, act: () => desk.copyFromBefore() },
    { button: "no-tongue", keys: ["x"], isEdit: true, act: () => desk.markNoTongue() },
    { button: "draw", keys: ["n"], act: () => desk.drawAnew() },
    {
      button: "restore",
      keys: ["delete", "backspace"],
      isEdit: true,
      act: () => (desk.clicking.isActive ? desk.clicking.takeBack() : desk.restore()),
    },
    { button: "undo", keys: ["ctrl+z"], act: (isShifted) => desk.reverse(isShifted ? 1 : -1) },
    { button: "redo", keys: ["ctrl+y"], act: () => desk.reverse(1) },
    { button: "fit", keys: ["0"], act: () => desk.stage.fit() },
    { keys: ["+", "="], act: () => desk.stage.zoom(ZOOM_STEP) },
    { keys: ["-"], act: () => desk.stage.zoom(1 / ZOOM_STEP) },
    { keys: ["["], act: () => desk.zoomTime(ZOOM_STEP) },
    { keys: ["]"], act: () => desk.zoomTime(1 / ZOOM_STEP) },
    { keys: ["l"], act: () => (speed.selectedIndex = (speed.selectedIndex + 1) % speed.length) },
    { keys: ["h"], act: () => desk.toggleContour() },
    { keys: ["r"], act: () => desk.markReviewed(!element("reviewed").checked) },
    { keys: ["arrowup"], act: () => desk.choosePoint(1) },
    { keys: ["arrowdown"], act: () => desk.choosePoint(-1) },
    { keys: ["w"], isEdit: true, act: nudge(0, -1) },
    { keys: ["a"], isEdit: true, act: nudge(-1, 0) },
    { keys: ["s"], isEdit: true, act: nudge(0, 1) },
    { keys: ["d"], isEdit: true, act: nudge(1, 0) },
    { keys: ["escape"], act: () => (desk.clicking.isActive ? desk.clicking.cancel() : desk.select(null)) },
  ];
}

/** Returns a name such as "ctrl+z", or "" for a key that is meant for the control that has the focus. */
function keyOf(event) {
  const key = event.key.toLowerCase();
  const { target } = event;
  if (target.id === "mm" && ["enter", "escape"].includes(key)) return key;
  if (element("keys").open || target.matches("input:not([type=range], [type=checkbox])")) return "";
  const isControlsOwn = key === " " || (key.startsWith("arrow") && target.matches("input, select"));
  if (isControlsOwn && target !== document.body) return "";
  // Some keyboards need Alt or AltGr for brackets.
  if (event.altKey && !"[]".includes(key)) return "";
  return (event.ctrlKey || event.metaKey) && !event.altKey ? `ctrl+${key}` : key;
}

function connect(desk) {
  const actions = actionsOf(desk);
  const on = (id, type, act) => element(id).addEventListener(type, act);
  // An edit is meant for the frame that the keys before it lead to, so it waits for that, and later keys for it.
  let last = Promise.resolve();
  const run = ({ act, isEdit }, isShifted) => {
    const inTurn = async () => {
      if (!isEdit) act(isShifted);
      else if (await desk.arrived()) await act(isShifted);
    };
    last = last.then(inTurn).catch(reportError);
  };
  for (const action of actions) {
    if (action.button) on(action.button, "click", () => run(action, false));
  }
  addEventListener("keydown", (event) => {
    const key = keyOf(event);
    const action = desk.recording && actions.find(({ keys }) => keys.includes(key));
    const beside = { pageup: -1, pagedown: 1 }[key];
    if (action) run(action, event.shiftKey);
    else if (beside) desk.open(desk.listing.beside(desk.number, beside) ?? desk.number);
    else if (key === "enter" && desk.clicking.isActive) desk.clicking.finish();
    else if (key === "?") element("keys").showModal();
    else return;
    event.preventDefault();
  });
  // A control that the mouse has used gives the keys back to the page.
  addEventListener(
    "click",
    ({ detail, target }) => detail && target.closest("button, [type=range], [type=checkbox]")?.blur(),
  );
  addEventListener("change", ({ target }) => target.matches("select") && target.blur());
  addEventListener("pagehide", () =>
    sessionStorage.setItem(location.pathname, JSON.stringify([desk.number, desk.row])),
  );

  on("position", "input", () => desk.goTo(element("position").valueAsNumber));
  on("reviewed", "change", () => desk.markReviewed(element("reviewed").checked));
  on("help", "click", () => element("keys").showModal());
  on("close", "click", () => element("keys").close());
  on("dismiss", "click", () => showFault(""));
  on("retry", "click", () => desk.edits.send());
  on("folder", "keydown", ({ key }) => key === "Enter" && element("look").click());
  on("look", "click", () =>
    attempt(async () => {
      showFault("");
      await post("recordings/folder", { path: element("folder").value || "." });
      await desk.open(desk.number);
    }),
  );
}

try {
  const study = await get("recordings");
  const desk = new Desk(study);
  connect(desk);
  // A reload comes back to the same frame.
  const [number, row] = JSON.parse(sessionStorage.getItem(location.pathname)) ?? [study.first ?? -1, 0];
  if (number >= 0) desk.open(number, row);
  else showMessage("No recording here has a scan to show. Any that is listed says why.");
} catch (fault) {
  showMessage(fault.message);
}
