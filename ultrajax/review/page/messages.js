// What the page says when it has no frame to show, or when something has failed.

import { element } from "./drawing.js";

/** Covers the frame with a text, and may ask where the recordings went. An empty text uncovers it. */
export function showMessage(text, asksForFolder = false) {
  element("message").hidden = !text;
  element("message-text").textContent = text;
  element("moved").hidden = !asksForFolder;
}

/** Shows a bar with a fault. An empty text hides it. */
export function showFault(text, offersRetry = false) {
  element("fault").hidden = !text;
  element("fault-text").textContent = text;
  element("retry").hidden = !offersRetry;
  element("dismiss").hidden = offersRetry;
}

/** Runs some work, and shows any fault of it, unless that would hide an edit that is not saved. */
export async function attempt(work) {
  try {
    await work();
  } catch (fault) {
    if (element("fault").hidden || element("retry").hidden) showFault(fault.message);
  }
}
