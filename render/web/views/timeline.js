// The open epoch's timeline: its controls, the pointer and the keys, and what a mark says.

import { button, clamp, facts, fill, h, heading, swatch } from "#web/dom.js";
import { capitalized, count, counted, duration } from "#web/format.js";
import { FLAG } from "#web/run.js";
import * as tooltip from "#web/tooltip.js";
import { ACTIVITY, Lanes, isWaiting } from "#web/views/lanes.js";
import { partButton } from "#web/views/path.js";

/** @import { App, View } from "#web/app.js" */
/** @import { Arrow, Timeline, Window } from "#web/model.js" */
/** @import { Run } from "#web/run.js" */
/** @import { Placed } from "#web/views/lanes.js" */

/** @type {Record<string, (arrow: Arrow) => unknown>} */
const ARROWS = {
  "Messages that end a wait": (arrow) => arrow[5] & FLAG.WAKES,
  "Data messages": (arrow) => arrow[4] === ACTIVITY.DATA,
  "All messages": () => true,
  "No messages": () => false,
};
const FEW_ARROWS = 60;
const HELP = "Drag or ← → to pan; Ctrl+scroll, double-click or + − to zoom; N and P step along the path.";

/** @type {View} */
export function timeline(section, app) {
  /** @type {Lanes | undefined} */
  let lanes;
  /** @type {Placed | undefined} */
  let outlined;
  /** Whether the reader has chosen which messages to see. Until then, all are shown where they are few. */
  let chosen = false;
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": `Timeline. ${HELP}` });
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
  fill(section, top, canvas, bottom);

  function paint() {
    if (!lanes) return;
    lanes.arrows = lanes.timeline.arrows.filter(ARROWS[choice.value]);
    lanes.draw(canvas, app, outlined);
    const sampled = lanes.stride > 1 ? `, and 1 arrow in ${lanes.stride}` : "";
    range.textContent = `Showing ${duration(lanes.to - lanes.from)} of ${duration(lanes.length)}${sampled}`;
  }

  /**
   * @param {number} factor
   * @param {number} [x] The place that stays put.
   */
  function zoom(factor, x) {
    if (!lanes) return;
    const { from, to, length } = lanes;
    const anchor = x === undefined ? (from + to) / 2 : lanes.time(x);
    const width = clamp((to - from) * factor, 50, length);
    lanes.show(anchor - ((anchor - from) / (to - from)) * width, width);
    paint();
  }

  /** @param {number} pixels */
  function pan(pixels) {
    lanes?.show(lanes.time(lanes.left + pixels), lanes.to - lanes.from);
    paint();
  }

  /**
   * Moves the outline to the next or the previous visible stretch of the path.
   * @param {1 | -1} direction
   */
  function step(direction) {
    if (!lanes) return;
    const width = lanes.to - lanes.from;
    const path = lanes.spans.filter(({ span }) => span[3] & FLAG.ON_PATH && span[0] > width / 500);
    path.sort((a, b) => direction * (a.start - b.start));
    outlined = path.find(({ start }) => !outlined || direction * (start - outlined.start) > 0) ?? outlined;
    if (!outlined) return;
    if (outlined.start < lanes.from || outlined.start > lanes.to) lanes.show(outlined.start - width / 4, width);
    paint();
    const { left, top } = canvas.getBoundingClientRect();
    const at = { clientX: left + lanes.x(outlined.start), clientY: top + lanes.top(outlined.worker) + lanes.bar };
    tooltip.show(at, describe(app.run, lanes.timeline, outlined));
  }

  const selectOutlined = () => app.select(outlined?.span[2] ?? null);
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
    const placed = Array.isArray(mark) ? undefined : mark;
    if (lanes && mark) tooltip.show(event, describe(app.run, lanes.timeline, mark));
    else tooltip.hide();
    if (placed === outlined) return;
    outlined = placed;
    paint();
  });
  for (const name of ["pointerleave", "blur"]) {
    canvas.addEventListener(name, () => {
      outlined = undefined;
      tooltip.hide();
      paint();
    });
  }
  // The second click of a double-click undoes the first one's selection.
  canvas.addEventListener("click", () => dragged < 4 && selectOutlined());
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
  /** @type {Record<string, (() => void) | undefined>} */
  const keys = {
    ArrowLeft: () => pan(-120),
    ArrowRight: () => pan(120),
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: () => zoom(Infinity),
    n: () => step(1),
    p: () => step(-1),
    Enter: selectOutlined,
  };
  canvas.addEventListener("keydown", (event) => {
    const action = keys[event.key] ?? keys[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });

  return () => {
    const { run, window } = app;
    section.hidden = !window;
    if (!window) return;
    const detail = "lanes" in window ? window : undefined;
    if (!detail || lanes?.timeline.start_ns !== detail.start_ns)
      [lanes, outlined] = [detail && new Lanes(detail), undefined];
    canvas.hidden = controls.hidden = !detail;
    if (detail && !chosen) choice.selectedIndex = detail.arrows.length > FEW_ARROWS ? 0 : 2;
    const start = window.start_ns ? `${duration(window.start_ns)} into` : "at the start of";
    const when = `${duration(window.end_ns - window.start_ns)} long, ${start} the run.`;
    top.firstElementChild?.replaceWith(heading(run.windowName(window), detail ? `${when} ${HELP}` : when).children[0]);
    fill(bottom, detail ? [h("footer", {}, legend(app, detail), range), caveats(run, detail)] : missing(run, window));
    paint();
  };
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
function caveats(run, { resolution_ns, arrows_left_out, lanes_left_out, slack_until_ns, start_ns, end_ns, epoch }) {
  const notes = [
    resolution_ns > 0 && `Activities shorter than ${duration(resolution_ns)} are merged.`,
    arrows_left_out > 0 && `${counted(arrows_left_out, ["lesser message is", "lesser messages are"])} left out.`,
    lanes_left_out > 0 && `Not shown, as they did the least: ${counted(lanes_left_out, run.words.worker)}.`,
  ].filter(Boolean);
  const command =
    run.page.windows > 1 && !lanes_left_out
      ? run.commandFor({ epoch, start_ns, end_ns })
      : run.command("export", "--to perfetto -o trace.json");
  const local = `Slack here is local: it counts as if the run ended at ${duration(slack_until_ns ?? 0)}.`;
  return h(
    "p",
    { class: "note" },
    slack_until_ns !== null && `${local} `,
    notes.join(" "),
    notes.length > 0 && command && [" For more: ", h("code", {}, command)],
  );
}

/**
 * @param {Run} run
 * @param {Window} window
 */
function missing(run, window) {
  const command = run.commandFor(window);
  const text = `To stay small, the page has no timeline for this ${run.words.window[0]}.`;
  return h("p", { class: "empty" }, text, command && [" This command makes one: ", h("code", {}, command)]);
}

/**
 * @param {Run} run
 * @param {Timeline} timeline
 * @param {Placed | Arrow} mark
 */
function describe(run, timeline, mark) {
  /** @type {(title: string, rows: [string, string | false][], flags: number, slack: number | null) => (Node | false)[]} */
  const box = (title, rows, flags, slack) => [
    h("b", {}, title),
    facts([
      ...rows,
      [timeline.slack_until_ns === null ? "Slack in the run" : "Local slack", slack !== null && duration(slack)],
    ]),
    (flags & FLAG.ON_PATH) > 0 && h("p", {}, `On this ${run.words.window[0]}'s critical path`),
  ];
  if (Array.isArray(mark)) {
    const [sent, arrived, from, to, activity, flags, records, slack] = mark;
    const title = `${activity === ACTIVITY.DATA ? "Data" : "Control"} message${flags & FLAG.WAKES ? " that ends a wait" : ""}`;
    /** @type {[string, string | false][]} */
    const rows = [
      ["From", run.worker(from)],
      ["To", run.worker(to)],
      [sent ? "Flight" : `Flight in this ${run.words.window[0]}`, duration(arrived - sent)],
      ["Records", records > 0 && count(records)],
    ];
    return box(title, rows, flags, slack);
  }
  const [ns, , operator, flags, records, slack, merged] = mark.span;
  const title = operator ? run.title(operator) : capitalized(doing(run, mark.span));
  /** @type {[string, string | false][]} */
  const rows = [
    ["On", run.worker(mark.worker)],
    ["Activity", operator !== null && doing(run, mark.span)],
    ["Duration", duration(ns)],
    ["Records", (flags & FLAG.WORK) > 0 && count(records)],
  ];
  return box(merged > 1 ? `${count(merged)} short activities, mostly: ${title}` : title, rows, flags, slack);
}

/**
 * @param {Run} run
 * @param {import("#web/model.js").Span} span
 */
function doing({ words }, span) {
  const [, activity, , flags, , , merged] = span;
  if (merged === 0) return `idle until after this ${words.window[0]}`;
  if (flags & FLAG.BLOCKED) return `waiting for another ${words.worker[0]}`;
  if (isWaiting(span)) return "waiting for input";
  const names = {
    [ACTIVITY.SPINNING]: "polling, with nothing to do",
    [ACTIVITY.PROCESSING]: "processing",
    [ACTIVITY.SERIALIZATION]: "serialization",
    [ACTIVITY.DESERIALIZATION]: "deserialization",
  };
  return names[activity] ?? (flags & FLAG.WORK ? "busy" : "between activities");
}
