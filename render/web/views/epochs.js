// Each epoch's length over the run, stacked by what was on its path. A click opens its timeline.

import { BarChart } from "#web/chart.js";
import { button, facts, fill, h, heading } from "#web/dom.js";
import { capitalized, count, duration, slowness, sum } from "#web/format.js";
import { isSameWindow } from "#web/run.js";
import { partButton } from "#web/views/path.js";

/** @import { App, View } from "#web/app.js" */
/** @import { Bar, Window } from "#web/model.js" */
/** @import { Run } from "#web/run.js" */

const SHORTCUTS = 3;

/** @type {View} */
export function epochs(section, app) {
  const [means, peaks] = [new BarChart(220), new BarChart(110)];
  const [top, legend, peaksTitle] = [h("div"), h("div", { class: "legend" }), h("h3")];
  const peaksBox = h("div", {}, peaksTitle, peaks.element);
  const scale = button("epochs-scale", () => ((means.mayClip = !means.mayClip), means.show()), {});
  const goTo = epochField(app);
  section.className = "card";
  fill(
    section,
    top,
    means.element,
    h("footer", {}, legend, h("div", { class: "controls" }, scale, means.reset)),
    peaksBox,
  );

  peaks.mayClip = false;
  const follow = (/** @type {BarChart} */ leader, /** @type {BarChart} */ follower) => {
    if (follower.zoom === leader.zoom) return;
    follower.zoom = leader.zoom;
    follower.show();
  };
  peaks.onDraw = () => follow(peaks, means);
  means.onDraw = () => {
    scale.hidden = means.mayClip && !means.clipped;
    scale.textContent = means.mayClip ? `▲ ${means.clipped} cut off: show in full` : "Cut off the tallest";
    follow(means, peaks);
  };

  return () => {
    const { run, window } = app;
    const { series, latency } = run.page;
    section.hidden = !series.length;
    if (section.hidden) return;
    const [word, each] = [run.words.window[0], series[0].count];
    const title = `${capitalized(word)} length${latency ? " and latency" : ""}`;
    const parts = stackedParts(app);
    const stacks = series.map((bar) => stack(app, bar, parts));
    fill(
      top,
      heading(title, explanation(run), shortcuts(app), run.page.window_ns === null && series.length > 1 && goTo),
    );
    fill(
      legend,
      parts.map((part, at) => stacks.some((stack) => stack[at].ns > 0) && partButton(app, part, "epochs")),
      latency && h("span", { class: "part" }, h("i", { class: "swatch level" }), "Latency, from the end of the input"),
    );
    const label = (/** @type {Bar} */ bar) => bar.first ?? duration(bar.start_ns);
    /** @type {Omit<import("#web/chart.js").Bars, "stacks">} */
    const common = {
      chosen: series.findIndex(
        (bar) => window && !run.isWhole(window) && bar.start_ns <= window.start_ns && window.start_ns < bar.end_ns,
      ),
      label: `${capitalized(run.words.window[1])} over the run. The arrow keys open one after another, and + − 0 zoom.`,
      name: (index) => (series[index] ? label(series[index]) : ""),
      describe: (index) => describe(run, series[index]),
      pick: (index, byPointer) => app.open(series[index].slowest, byPointer),
    };
    means.show({
      ...common,
      stacks,
      marks: series.map((bar) => (bar.latencies ? bar.latency_ns / bar.latencies : null)),
    });
    peaksBox.hidden = each === 1;
    peaksTitle.textContent = `The ${latency ? "latency" : "length"} of each bar's slowest ${word}`;
    if (each > 1)
      peaks.show({ ...common, stacks: series.map((bar) => [{ colour: "muted", ns: slowness(bar.slowest) }]) });
  };
}

/** @param {Run} run */
function explanation({ page, words }) {
  const each = page.series[0].count;
  const bar = each > 1 ? `the mean length of ${count(each)} ${words.window[1]}` : `one ${words.window[0]}'s length`;
  const notes = [
    page.fallback && `No ${words.epoch[0]} closed${page.live ? "" : " before the end"}, so fixed windows stand in.`,
    `A bar is ${bar}, split by what was on the path.`,
    page.epochs > page.windows &&
      `${capitalized(words.epoch[1])} that end before an earlier one does share its window and its bar.`,
    page.unfinished_ns > 0 && `${duration(page.unfinished_ns)} in which no ${words.epoch[0]} finished has no bar.`,
    "Click for a timeline; drag to zoom.",
  ];
  return notes.filter(Boolean).join(" ");
}

/**
 * How slow a window was, and by which measure.
 * @param {Window} window
 */
const measured = (window) => `${window.latency_ns == null ? "length" : "latency"} ${duration(slowness(window))}`;

/**
 * Buttons for the slowest epochs and a typical one, or for the whole of a run with one epoch.
 * @param {App} app
 */
function shortcuts(app) {
  const { run } = app;
  const { page } = run;
  /** @type {(key: string, window: Window, ...text: (Node | string)[]) => HTMLElement} */
  const shortcut = (key, window, ...text) =>
    button(
      key,
      () => app.open(window, true),
      { "aria-pressed": isSameWindow(app.window, window), title: run.windowName(window) },
      text,
    );
  const whole = page.timelines.find((timeline) => run.isWhole(timeline));
  if (page.series.length < 2 || page.window_ns !== null) return [whole && shortcut("whole", whole, "Whole run")];
  return [
    h("span", { class: "note" }, page.latency ? "Highest latency" : "Longest"),
    ...page.slowest
      .slice(0, SHORTCUTS)
      .map((window, rank) =>
        shortcut(`slowest-${rank}`, window, `#${window.epoch} `, h("small", {}, duration(slowness(window)))),
      ),
    page.typical && run.timelineOf(page.typical) && shortcut("typical", page.typical, "Typical"),
  ];
}

/**
 * A field that opens any epoch by its number, even one that shares its bar with others.
 * @param {App} app
 */
function epochField(app) {
  const field = h("input", { "data-key": "epochs-number", inputmode: "numeric", placeholder: "Go to #", size: 7 });
  field.ariaLabel = `Open the ${app.run.words.epoch[0]} with this number`;
  field.addEventListener("input", () => field.setCustomValidity(""));
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    const digits = field.value.match(/^\s*#?(\d+)\s*$/)?.[1];
    const window = digits && findEpoch(app.run, BigInt(digits));
    if (window) return app.open(window, true);
    const { series } = app.run.page;
    field.setCustomValidity(`Give the number of a window, from ${series[0].first} to ${series.at(-1)?.last}.`);
    field.reportValidity();
  });
  return field;
}

/**
 * An epoch's window. If the page knows only its bar, that is an empty window at the bar's start.
 * @param {Run} run
 * @param {bigint} number
 * @returns {Window | undefined}
 */
function findEpoch({ page }, number) {
  const epoch = String(number);
  const known = [...page.slowest, ...page.series.map((bar) => bar.slowest), ...page.timelines];
  const bar = page.series.find(({ first, last }) => BigInt(first ?? 0) <= number && number <= BigInt(last ?? -1));
  return (
    known.find((window) => window.epoch === epoch) ?? (bar && { epoch, start_ns: bar.start_ns, end_ns: bar.start_ns })
  );
}

/**
 * The parts of a stack, from the bottom. The selected operator lies on the axis, where it is
 * easiest to compare.
 * @param {App} app
 */
const stackedParts = ({ run, operator }) => [
  ...new Set([...(operator ? [operator] : []), ...run.colours.keys(), ...Object.keys(run.rest)]),
];

/**
 * @param {App} app
 * @param {Bar} bar
 * @param {string[]} parts
 */
function stack({ run, operator }, bar, parts) {
  const named = new Map(bar.parts.filter(([part]) => parts.includes(part)));
  named.set("others", bar.length_ns - sum([...named.values()]));
  return parts.map((part) => ({
    colour: run.colour(part, operator),
    ns: (named.get(part) ?? 0) / bar.count,
    faded: operator !== null && part !== operator,
  }));
}

/**
 * @param {Run} run
 * @param {Bar} bar
 */
function describe(run, bar) {
  const joined = bar.count > 1;
  const range = bar.first === null ? `from ${duration(bar.start_ns)}` : `${bar.first} to ${bar.last}`;
  const mean = (/** @type {string} */ label) => capitalized(joined ? `mean ${label}` : label);
  return [
    h("b", {}, joined ? `${capitalized(run.words.window[1])} ${range}` : run.windowName(bar.slowest)),
    facts([
      ["Starts at", duration(bar.start_ns)],
      [mean("length"), duration(bar.length_ns / bar.count)],
      [mean("latency"), bar.latencies > 0 && duration(bar.latency_ns / bar.latencies)],
      [`${run.windowName(bar.slowest)}, the slowest`, joined && measured(bar.slowest)],
    ]),
    facts(bar.parts.slice(0, 5).map(([part, ns]) => [run.title(part) + run.note(part), duration(ns / bar.count)])),
  ];
}
