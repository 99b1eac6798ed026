// What is happening now, above the page: the stretch on show, a stall, and the alerts.

import { button, fill, h, keepingFocus } from "#web/dom.js";
import { duration } from "#web/format.js";

/** @import { Alert, State, View } from "./main.js" */

/** The most alerts that get a banner. The list has the rest. */
const MOST_BANNERS = 3;

/**
 * Fills `root`, and returns what brings it up to date.
 * @param {HTMLElement} root
 * @param {State} state
 * @param {(view: Partial<View>) => void} change
 */
export function banners(root, state, change) {
  // These change all the time, which a screen reader must not keep saying.
  const quiet = { "aria-live": "off", class: "note", style: "margin-top: 16px" };
  const [stretch, urgent] = [h("p", { id: "stretch", ...quiet }), h("div")];
  const [count, list] = [h("summary", { style: "cursor: pointer" }), h("ol", { reversed: "" })];
  const log = h("details", { id: "alerts", ...quiet, style: "margin-top: 4px" }, count, list);
  fill(root, stretch, log, urgent);
  let drawn = "";

  /** @param {Alert} alert */
  const evidence = ({ id, fired_ns }) =>
    button(
      `alert ${id}`,
      () => change({ until: fired_ns }),
      { style: "height: 22px; margin-left: 8px" },
      "Rewind to it",
    );

  /** @param {Alert} alert */
  function entry(alert) {
    const end = alert.resolved_ns === null ? "still firing" : `resolved at ${duration(alert.resolved_ns)}`;
    const text = `${alert.rule}: fired at ${duration(alert.fired_ns)}, ${end}. ${alert.message}`;
    return h("li", { style: "margin-top: 4px" }, text, evidence(alert));
  }

  return () => {
    const { data, gone, view } = state;
    stretch.textContent = describe(state);
    const alerts = data.alerts.filter((alert) => alert.resolved_ns === null || alert.resolved_ns > view.from);
    const key = JSON.stringify([gone, data.stall, alerts]);
    if (key === drawn) return;
    drawn = key;
    const firing = alerts.filter((alert) => alert.resolved_ns === null);
    log.hidden = alerts.length === 0;
    count.textContent = `Alerts: ${firing.length} firing, ${alerts.length - firing.length} resolved`;
    keepingFocus(() => {
      fill(list, alerts.map(entry));
      fill(
        urgent,
        gone && banner("warning", "Tautline has stopped", "This is the last that it showed."),
        !gone && data.stall && banner("warning", "Stalled", data.stall),
        firing.slice(0, MOST_BANNERS).map((alert) => banner("alert", `Alert: ${alert.rule}`, alert.message)),
      );
    });
  };
}

/**
 * @param {string} kind
 * @param {string} title
 * @param {string} text
 */
const banner = (kind, title, text) => h("div", { class: `banner ${kind}` }, h("h2", {}, title), h("p", {}, text));

/** @param {State} state */
function describe({ view, data: { page }, gone }) {
  if (!page) return view.until === null ? "Waiting for a window to close." : "That part of the run is no longer kept.";
  const times = `${duration(page.start_ns)} to ${duration(page.start_ns + page.duration_ns)}`;
  const mode = gone ? "Ended" : view.until === null ? "Live" : "Paused";
  return `${mode}: ${times} of the run. The path is the sum of the ${page.words.window[1]}' own paths.`;
}
