// The dashboard's controls: pause, rewind, how much to show, reset and save.

import { button, fill, h } from "#web/dom.js";
import { duration } from "#web/format.js";

/** @import { State, View } from "./main.js" */

/**
 * The lengths of a stretch. The page opens on the first, in which a new bottleneck soon takes the lead.
 * @type {[label: string, ns: number][]}
 */
export const SPANS = [
  ["2 s", 2e9],
  ["10 s", 10e9],
  ["1 min", 60e9],
  ["15 min", 900e9],
];

/**
 * Fills `root`, and returns what brings it up to date.
 * @param {HTMLElement} root
 * @param {State} state
 * @param {{change: (view: Partial<View>) => void, pause: () => void, reset: () => void, save: () => void}} actions
 */
export function toolbar(root, state, { change, ...actions }) {
  const toggle = () => (state.view.until === null ? actions.pause() : change({ until: null }));
  const pause = button("pause", toggle, { style: "width: 72px" });
  const rewind = h("input", {
    type: "range",
    step: "any",
    "aria-label": "Rewind",
    title: "Rewind",
    style: "width: 130px; padding: 0",
    oninput: () => change({ until: Number(rewind.value) }),
  });
  const span = h(
    "select",
    { "aria-label": "How much to show", onchange: () => change({ span: Number(span.value) }) },
    SPANS.map(([label, ns]) => h("option", { value: ns }, `Last ${label}`)),
  );
  span.value = String(state.view.span);
  const reset = button("reset", actions.reset, { title: "Start afresh" }, "Reset");
  const save = button("save", actions.save, { title: "Save what is on show as a report" }, "Save");
  fill(root, pause, rewind, span, reset, save);

  return () => {
    const { view, data, page, silent } = state;
    const [oldest, newest] = data.kept ?? [0, 0];
    const until = view.until ?? newest;
    pause.textContent = view.until === null ? "Pause" : data.ending ? "To end" : "Resume";
    Object.assign(rewind, {
      min: Math.max(oldest, view.from),
      max: newest,
      value: until,
      ariaValueText: duration(until),
    });
    for (const control of [pause, rewind, span, reset]) control.disabled = silent || !data.kept;
    reset.disabled ||= data.ending !== null;
    pause.disabled ||= data.ending !== null && view.until === null;
    save.disabled = !page;
  };
}
