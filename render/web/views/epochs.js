// Each epoch's length over the run, stacked by what was on its path. A click opens its timeline.

import { BarChart } from "#web/chart.js";
import { button, facts, fill, h, heading } from "#web/dom.js";
import { capitalized, count, duration, sum } from "#web/format.js";
import { partButton } from "#web/views/path.js";

/** @import { App, View } from "#web/app.js" */
/** @import { Bar } from "#web/model.js" */
/** @import { Run } from "#web/run.js" */

const SHORTCUTS = 3;

/** @type {View} */
export function epochs(section, app) {
  const [means, peaks] = [new BarChart(220), new BarChart(110)];
  const [top, legend, peaksTitle] = [h("div"), h("div", { class: "legend" }), h("h3")];
  const peaksBox = h("div", {}, peaksTitle, peaks.element);
  const scale = button("epochs-scale", () => ((means.mayClip = !means.mayClip), means.show()), {});
  const reset = button("epochs-reset", () => ((means.zoom = null), means.show()), {}, "Reset zoom");
  section.className = "card";
  fill(section, top, means.element, h("footer", {}, legend, h("div", { class: "controls" }, scale, reset)), peaksBox);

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
    reset.hidden = !means.zoom;
    follow(means, peaks);
  };

  return () => {
    const { run, window } = app;
    const { series, latency } = run.page;
    section.hidden = !series.length;
    if (section.hidden) return;
    const [word, each] = [run.words.window[0], series[0].count];
    const parts = stackedParts(app);
    const stacks = series.map((bar) => stack(app, bar, parts));
    fill(top, heading(`${capitalized(word)} ${latency ? "latency" : "length"}`, explanation(run), shortcuts(app)));
    fill(
      legend,
      parts.map((part, at) => stacks.some((stack) => stack[at].ns > 0) && partButton(app, part, "epochs")),
      latency && h("span", { class: "part" }, h("i", { class: "swatch level" }), "Latency, from the end of the input"),
    );
    const label = (/** @type {Bar} */ bar) => bar.first ?? duration(bar.start_ns);
    /** @type {Omit<import("#web/chart.js").Bars, "stacks">} */
    const common = {
      chosen: series.findIndex((bar) => window && bar.start_ns <= window.start_ns && window.start_ns < bar.end_ns),
      label: `${capitalized(run.words.window[1])} over the run. The arrow keys open one after another.`,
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
    peaksTitle.textContent = `The slowest ${word} of each bar`;
    if (each > 1) peaks.show({ ...common, stacks: series.map((bar) => [{ colour: "muted", ns: bar.slowest.ns }]) });
  };
}

/** @param {Run} run */
function explanation({ page, words }) {
  const each = page.series[0].count;
  const bar = each > 1 ? `the mean length of ${count(each)} ${words.window[1]}` : `one ${words.window[0]}'s length`;
  const standIn = page.fallback ? `No ${words.epoch[0]} ever advanced, so fixed windows stand in. ` : "";
  return `${standIn}A bar is ${bar}, split by what was on the path. Click it for a timeline; drag to zoom.`;
}

/**
 * Buttons for the slowest windows and a typical one.
 * @param {App} app
 */
function shortcuts(app) {
  const { page, timelines } = app.run;
  if (page.series.length < 2 || page.window_ns !== null) return [];
  const slowest = page.series.map((bar) => bar.slowest).sort((a, b) => b.ns - a.ns);
  const typical = timelines.get(page.typical_ns ?? -1);
  /** @type {(key: string, window: import("#web/model.js").Window, ...text: (Node | string)[]) => HTMLElement} */
  const shortcut = (key, window, ...text) =>
    button(key, () => app.open(window, true), { "aria-pressed": app.window?.start_ns === window.start_ns }, text);
  return [
    h("span", { class: "note" }, "Slowest"),
    ...slowest
      .slice(0, SHORTCUTS)
      .map((window, rank) =>
        shortcut(`slowest-${rank}`, window, `#${window.epoch} `, h("small", {}, duration(window.ns))),
      ),
    typical && shortcut("typical", typical, "Typical"),
  ];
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
  named.set("others", bar.end_ns - bar.start_ns - sum([...named.values()]));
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
      [mean("length"), duration((bar.end_ns - bar.start_ns) / bar.count)],
      [mean("latency"), bar.latencies > 0 && duration(bar.latency_ns / bar.latencies)],
      ["Slowest", joined && `${run.windowName(bar.slowest)}: ${duration(bar.slowest.ns)}`],
    ]),
    facts(bar.parts.slice(0, 5).map(([part, ns]) => [run.title(part), duration(ns / bar.count)])),
  ];
}
