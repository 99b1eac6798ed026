// What happened to a live run: how it ended, its stalls and its alerts. The dashboard shows them above
// the page, and so does a report that was saved from it.

import { fill, h, keepingFocus } from "#web/dom.js";
import { capitalized, count, duration } from "#web/format.js";

/** @import { Child } from "#web/dom.js" */
/** @import { Incident, Notices, Page } from "#web/model.js" */

/** The most alerts that get a banner. The list has the rest. */
const MOST_BANNERS = 3;
/** The ways to end that mean no harm. */
const CALM = ["finished", "stopped"];

/**
 * @param {"" | "warning" | "alert"} kind
 * @param {string} title
 * @param {...Child} text
 */
export const banner = (kind, title, ...text) =>
  h("div", { class: `banner ${kind}` }, h("h2", {}, title), h("p", {}, text));

/**
 * Which stretch of the run a page shows.
 * @param {Page} page
 */
export function stretchOf({ start_ns, duration_ns, words }) {
  const times = `${duration(start_ns)} to ${duration(start_ns + duration_ns)}`;
  return `${times} of the run. The path is the sum of the ${words.window[1]}' own paths.`;
}

/**
 * Appends the notices to `root`, and returns what brings them up to date.
 * @param {HTMLElement} root
 * @param {(incident: Incident) => Child} [action] The button that follows an entry of the list.
 * @returns {(notices: Notices, key?: unknown) => void} The list is drawn again when `key` changes too.
 */
export function notices(root, action) {
  const [summary, list, urgent] = [h("summary"), h("ul"), h("div")];
  // The list changes often, which a screen reader must not keep saying.
  const log = h("details", { id: "alerts", class: "note", "aria-live": "off" }, summary, list);
  // Banners come and go, so they stand below the list, where they do not move it.
  root.append(log, urgent);
  let [listed, announced] = ["", ""];

  /** @param {Incident} incident */
  function entry(incident) {
    const { rule, fired_ns, resolved_ns, message } = incident;
    const end = resolved_ns === null ? "not resolved" : `resolved at ${duration(resolved_ns)}`;
    return h("li", {}, `${rule}: at ${duration(fired_ns)}, ${end}. ${message}`, action?.(incident));
  }

  return ({ ending, stall, stalls, alerts, left_out }, key) => {
    const firing = alerts.filter((alert) => alert.resolved_ns === null);
    const all = [...alerts, ...stalls].sort((a, b) => b.fired_ns - a.fired_ns);
    log.hidden = all.length === 0;
    summary.textContent =
      `Alerts: ${firing.length} firing, ${alerts.length - firing.length} resolved.` +
      (stalls.length ? ` Stalls: ${stalls.length}.` : "") +
      (left_out ? ` Older ones that are left out: ${count(left_out)}.` : "");

    const entries = JSON.stringify([all, key]);
    // An entry must not move while the reader aims at it.
    if (entries !== listed && !list.matches(":hover")) {
      listed = entries;
      keepingFocus(() => fill(list, all.map(entry)));
    }
    const banners = JSON.stringify([ending, stall, firing]);
    if (banners === announced) return;
    announced = banners;
    fill(
      urgent,
      ending && banner(CALM.includes(ending.kind) ? "" : "alert", capitalized(ending.kind), ending.message),
      stall && banner("warning", ending ? "Stalled when it ended" : "Stalled", stall),
      firing.slice(0, MOST_BANNERS).map((alert) => banner("alert", `Alert: ${alert.rule}`, alert.message)),
    );
  };
}
