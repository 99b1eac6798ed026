// What is happening now, above the page: the stretch on show, a moved bottleneck, and the notices.

import { button, fill, h } from "#web/dom.js";
import { banner, notices, stretchOf } from "#web/notices.js";

/** @import { Incident } from "#web/model.js" */
/** @import { State, View } from "./main.js" */

/**
 * Fills `root`, and returns what brings it up to date.
 * @param {HTMLElement} root
 * @param {State} state
 * @param {(view: Partial<View>) => void} change
 */
export function banners(root, state, change) {
  // These two change all the time, which a screen reader must not keep saying.
  const [stretch, moved] = [
    h("p", { id: "stretch", class: "note", "aria-live": "off" }),
    h("div", { "aria-live": "off" }),
  ];
  const silence = banner("alert", "Tautline is not answering", "This is the last that it showed. Save still works.");

  const isKept = (/** @type {Incident} */ { fired_ns }) =>
    !state.silent && state.data.kept !== null && fired_ns >= Math.max(state.data.kept[0], state.view.from);
  /** @param {Incident} incident */
  const rewind = (incident) =>
    isKept(incident)
      ? button(`rewind ${incident.rule} ${incident.id}`, () => change({ until: incident.fired_ns }), {}, "Rewind to it")
      : " That time is not in the history.";

  fill(root, stretch);
  const drawNotices = notices(root, rewind);
  root.append(silence, moved);

  return () => {
    const { data, page, silent, view } = state;
    const mode = silent ? "Not answering" : view.until !== null ? "Paused" : data.ending ? "Ended" : "Live";
    const nothing = data.ending || silent ? "No window closed." : "Waiting for a window to close.";
    stretch.textContent = page ? `${mode}: ${stretchOf(page)}` : nothing;
    silence.hidden = !silent;
    fill(moved, mode === "Live" && data.moved && banner("", "The bottleneck has moved", data.moved));
    drawNotices(data, [...data.alerts, ...data.stalls].map(isKept));
  };
}
