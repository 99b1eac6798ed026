// The dashboard's controls: pause, rewind, how much to show, reset and save.

import { button, fill, h } from "#web/dom.js";
import { duration } from "#web/format.js";

/** @import { State, View } from "./main.js" */

/** @type {[label: string, seconds: number][]} */
const SPANS = [
  ["2 s", 2],
  ["10 s", 10],
  ["1 min", 60],
  ["15 min", 900],
];

/**
 * Fills `root`, and returns what brings it up to date.
 * @param {HTMLElement} root
 * @param {State} state
 * @param {{change: (view: Partial<View>) => void, reportUrl: () => string}} actions
 */
export function toolbar(root, state, { change, reportUrl }) {
  const newest = () => state.data.kept?.[1] ?? 0;
  const shown = ({ page } = state.data) => (page ? page.start_ns + page.duration_ns : newest());
  const pause = button("pause", () => change({ until: state.view.until === null ? shown() : null }), {
    style: "width: 72px",
  });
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
    SPANS.map(([label, seconds]) => h("option", { value: seconds * 1e9 }, `Last ${label}`)),
  );
  span.value = String(state.view.span);
  const reset = button("reset", () => change({ from: newest(), until: null }), { title: "Start afresh" }, "Reset");
  const download = () => h("a", { href: reportUrl(), download: "" }).click();
  const save = button("save", download, { title: "Save what is on show as a report" }, "Save");
  fill(root, pause, rewind, span, reset, save);

  return () => {
    const { view, data, gone } = state;
    const until = view.until ?? newest();
    pause.textContent = view.until === null ? "Pause" : "Resume";
    // The window that ends just after the oldest time is the first that can be shown.
    const oldest = Math.max(data.kept?.[0] ?? 0, view.from) + 1;
    Object.assign(rewind, { min: oldest, max: newest(), value: until, ariaValueText: duration(until) });
    for (const control of [pause, rewind, span, reset]) control.disabled = gone || !data.kept;
    save.disabled = gone || !data.page;
  };
}
