// The open epoch's timeline: its controls, the pointer and the keys, and what a mark says.

import { command, reportOn } from "#web/commands.js";
import { button, clamp, fill, h, heading, onKeys, swatch } from "#web/dom.js";
import { counted, duration } from "#web/format.js";
import { FLAG, isSameWindow } from "#web/run.js";
import * as tooltip from "#web/tooltip.js";
import { ACTIVITY, Lanes } from "#web/views/lanes.js";
import { describe } from "#web/views/marks.js";
import { partButton } from "#web/views/path.js";
import { acrossLanes, alongLane, alongMessages, alongPath, placeOf } from "#web/views/steps.js";

/** @import { App, View } from "#web/app.js" */
/** @import { Arrow, Timeline, Window } from "#web/model.js" */
/** @import { Run } from "#web/run.js" */
/** @import { Mark } from "#web/views/lanes.js" */
/** @import { Step } from "#web/views/steps.js" */

/** @type {Record<string, (arrow: Arrow) => unknown>} */
const ARROWS = {
  "Messages that end a wait": (arrow) => arrow[5] & FLAG.WAKES,
  "Data messages": (arrow) => arrow[4] === ACTIVITY.DATA,
  "All messages": () => true,
  "No messages": () => false,
};
const FEW_ARROWS = 60;
const HELP = "Drag to pan; Ctrl+scroll or double-click to zoom.";
const KEYS =
  "← → pan, and + − 0 zoom. N and P step along the path, Shift+← → along a row, ↑ ↓ between rows, " +
  "and M and Shift+M through the messages. Enter selects.";

/** @type {View} */
export function timeline(section, app) {
  /** @type {Lanes | undefined} */
  let lanes;
  /** @type {Mark | undefined} The mark that a key or a click chose. It stays through zooming and panning. */
  let current;
  /** @type {Mark | undefined} */
  let hovered;
  /** Whether the reader has chosen which messages to see. Until then, all are shown where they are few. */
  let chosen = false;
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": `Timeline. ${KEYS}` });
  const options = Object.keys(ARROWS).map((name) => h("option", {}, name));
  const choice = h("select", { "aria-label": "Arrows", onchange: () => ((chosen = true), paint()) }, options);
  const [range, bottom, top] = [h("span", { class: "note range" }), h("div"), heading("", "")];
  const controls = h(
    "div",
    { class: "controls" },
    choice,
    button("timeline-out", () => zoom(2), { "aria-label": "Zoom out" }, "−"),
    button("timeline-in", () => zoom(0.5), { "aria-label": "Zoom in" }, "+"),
    button("timeline-fit", () => zoom(Infinity), {}, "Fit"),
  );
  top.lastElementChild?.replaceWith(controls);
  section.className = "card";
  fill(section, top, canvas, h("p", { class: "note keys", "aria-hidden": true }, KEYS), bottom);

  function paint() {
    if (!lanes) return;
    lanes.arrows = lanes.timeline.arrows.filter(ARROWS[choice.value]);
    lanes.draw(canvas, app, hovered ?? current);
    const sampled = lanes.stride > 1 ? `, and 1 arrow in ${lanes.stride}` : "";
    range.textContent = `Showing ${duration(lanes.to - lanes.from)} of ${duration(lanes.length)}${sampled}`;
  }

  /**
   * @param {number} factor
   * @param {number} [x] The place that stays put. Without one, that is the chosen mark or the middle.
   */
  function zoom(factor, x) {
    if (!lanes) return;
    const { from, to, length } = lanes;
    const { start, end } = current ? placeOf(current) : { start: from, end: to };
    const anchor = x === undefined ? (clamp(start, from, to) + clamp(end, from, to)) / 2 : lanes.time(x);
    const width = clamp((to - from) * factor, 50, length);
    lanes.show(anchor - ((anchor - from) / (to - from)) * width, width);
    paint();
  }

  /** @param {number} pixels */
  function pan(pixels) {
    lanes?.show(lanes.time(lanes.left + pixels), lanes.to - lanes.from);
    paint();
  }

  function describeCurrent() {
    if (!lanes || !current) return;
    const { start, worker } = placeOf(current);
    const x = clamp(lanes.x(start), lanes.left, lanes.right);
    tooltip.showIn(canvas, x, lanes.top(worker) + lanes.bar, describe(app.run, lanes.timeline, current));
  }

  /**
   * Chooses another mark, and brings it into view.
   * @param {Step} next
   * @param {1 | -1} direction
   */
  function step(next, direction) {
    if (!lanes) return;
    [current, hovered] = [next(lanes, current, direction) ?? current, undefined];
    if (!current) return;
    const [{ start, end }, width] = [placeOf(current), lanes.to - lanes.from];
    if (end <= lanes.from || start >= lanes.to) lanes.show(start - width / 4, width);
    paint();
  }

  const operatorOf = (/** @type {Mark | undefined} */ mark) => (mark && !Array.isArray(mark) ? mark.span[2] : null);
  /** @type {string | null} What was selected before the first click of a double click. */
  let before = null;
  let dragged = 0;
  canvas.addEventListener("pointerdown", (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) {
      dragged += Math.abs(event.movementX);
      tooltip.hide();
      return pan(-event.movementX);
    }
    const mark = lanes?.at(event.offsetX, event.offsetY);
    if (lanes && mark) tooltip.show(event, describe(app.run, lanes.timeline, mark));
    else tooltip.hide();
    if (mark === hovered) return;
    hovered = mark;
    paint();
  });
  canvas.addEventListener("pointerleave", () => {
    hovered = undefined;
    tooltip.hide();
    paint();
  });
  canvas.addEventListener("click", (event) => {
    if (dragged >= 4) return;
    // A double click only zooms, so its second click takes back what its first selected.
    if (event.detail > 1) return app.select(before);
    [before, current] = [app.operator, lanes?.at(event.offsetX, event.offsetY)];
    app.select(operatorOf(current));
  });
  canvas.addEventListener("dblclick", (event) => zoom(event.shiftKey ? 3 : 1 / 3, event.offsetX));
  canvas.addEventListener(
    "wheel",
    (event) => {
      if (event.ctrlKey || event.metaKey) zoom(Math.exp(clamp(event.deltaY, -40, 40) / 100), event.offsetX);
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
  /** @type {(action: (event: KeyboardEvent) => void) => (event: KeyboardEvent) => void} */
  const describing = (action) => (event) => (action(event), describeCurrent());
  onKeys(canvas, {
    ArrowLeft: describing((event) => (event.shiftKey ? step(alongLane, -1) : pan(-120))),
    ArrowRight: describing((event) => (event.shiftKey ? step(alongLane, 1) : pan(120))),
    ArrowUp: describing(() => step(acrossLanes, -1)),
    ArrowDown: describing(() => step(acrossLanes, 1)),
    n: describing(() => step(alongPath, 1)),
    p: describing(() => step(alongPath, -1)),
    m: describing((event) => step(alongMessages, event.shiftKey ? -1 : 1)),
    "+": describing(() => zoom(0.5)),
    "=": describing(() => zoom(0.5)),
    "-": describing(() => zoom(2)),
    0: describing(() => zoom(Infinity)),
    Enter: () => app.select(operatorOf(current)),
  });

  return () => {
    const { run, window, timeline: detail } = app;
    section.hidden = !window;
    if (!window) return;
    if (!detail || !isSameWindow(lanes?.timeline ?? null, detail))
      [lanes, current, hovered] = [detail && new Lanes(detail), undefined, undefined];
    canvas.hidden = controls.hidden = !detail;
    if (detail && !chosen) choice.selectedIndex = detail.arrows.length > FEW_ARROWS ? 0 : 2;
    top.firstElementChild?.replaceWith(
      heading(run.windowName(window), `${when(window)} ${detail ? HELP : ""}`).children[0],
    );
    fill(bottom, detail ? [h("footer", {}, legend(app, detail), range), caveats(run, detail)] : missing(run, window));
    paint();
  };
}

/**
 * A window's place in the run. An epoch that the page knows only as a part of a bar has no length.
 * @param {Window} window
 */
function when({ start_ns, end_ns, latency_ns }) {
  if (start_ns === end_ns) return "";
  const latency = latency_ns == null ? "" : `, latency ${duration(latency_ns)}`;
  const start = start_ns ? `${duration(start_ns)} into the run` : "with the run";
  return `Length ${duration(end_ns - start_ns)}${latency}. It starts ${start}.`;
}

/**
 * @param {App} app
 * @param {Timeline} timeline
 */
function legend(app, timeline) {
  const spans = timeline.lanes.flatMap((lane) => lane.spans);
  const working = new Set(spans.filter((span) => span[3] & FLAG.WORK).map((span) => span[2] ?? "unowned"));
  const named = [...new Set([...app.run.colours.keys(), app.operator ?? "", "unowned"])].filter((part) =>
    working.has(part),
  );
  const key = (/** @type {string} */ style, /** @type {string} */ text) =>
    h("span", { class: "part" }, swatch(style), text);
  return h(
    "div",
    { class: "legend" },
    key("level", "Critical path"),
    named.map((part) => partButton(app, part, "timeline")),
    working.size > named.length && partButton(app, "others", "timeline"),
    key("hatched", "Waiting"),
    key("waiting", "Otherwise idle"),
    key("arrow", "Data"),
    key("dashed", "Control"),
  );
}

/**
 * @param {Run} run
 * @param {Timeline} timeline
 */
function caveats(run, timeline) {
  const { resolution_ns, arrows_left_out, lanes_left_out, slack_until_ns } = timeline;
  const notes = [
    resolution_ns > 0 && `Activities shorter than ${duration(resolution_ns)} are merged.`,
    arrows_left_out > 0 && `${counted(arrows_left_out, ["lesser message is", "lesser messages are"])} left out.`,
    lanes_left_out > 0 && `Not shown, as they did the least: ${counted(lanes_left_out, run.words.worker)}.`,
  ].filter(Boolean);
  const more =
    run.page.windows > 1 && !lanes_left_out && !run.isWhole(timeline)
      ? reportOn(run.page, " For more: ", timeline)
      : command(run.page, " For more: ", "export", "--to perfetto -o trace.json");
  const local = `Slack here is local: it counts as if the run ended at ${duration(slack_until_ns ?? 0)}.`;
  return h("p", { class: "note" }, slack_until_ns !== null && `${local} `, notes.join(" "), notes.length > 0 && more);
}

/**
 * @param {Run} run
 * @param {Window} window
 */
function missing({ page, words }, window) {
  const text = `To stay small, the page has no timeline for this ${words.window[0]}.`;
  return h("p", { class: "empty" }, text, reportOn(page, " This command makes one: ", window));
}
