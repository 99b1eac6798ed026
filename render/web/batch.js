// The index of a batch: the runs side by side, and the trend from the first to the last.

import { BarChart } from "#web/chart.js";
import { facts, fill, h, heading, swatch } from "#web/dom.js";
import { capitalized, change, count, counted, duration, sum } from "#web/format.js";
import { embeddedData, frame } from "#web/frame.js";
import { COLOURS, restNames } from "#web/run.js";

/** @import { BatchEntry, BatchRun } from "#web/model.js" */
/** @typedef {BatchRun & {name: string}} Named */

/** @type {BatchEntry[]} */
const entries = embeddedData().runs;
/** @type {Named[]} */
const runs = entries.flatMap(({ name, run }) => (run ? [{ name, ...run }] : []));
const [first, last] = [runs[0], runs[runs.length - 1]];
const rest = restNames(first.words);

/**
 * @param {[string, number][]} parts
 * @param {string} name
 */
const timeOf = (parts, name) => parts.find((part) => part[0] === name)?.[1] ?? 0;

/** The parts of a stack, from the bottom: the operators that led any run, and then the rest. */
function stackedParts() {
  const leading = runs.flatMap((run) => run.operators.filter(([, ns]) => ns >= 0.005 * run.duration_ns));
  const titles = [...new Set(leading.sort((a, b) => b[1] - a[1]).map(([title]) => title))].slice(0, COLOURS.length);
  const named = (/** @type {Named} */ run) => titles.map((title) => timeOf(run.operators, title));
  const others = (/** @type {Named} */ run) => run.duration_ns - sum([...named(run), ...run.rest.map(([, ns]) => ns)]);
  return [
    ...titles.map((name, rank) => ({ name, colour: COLOURS[rank], times: runs.map((run) => named(run)[rank]) })),
    ...Object.entries(rest).map(([colour, name]) => ({
      name,
      colour,
      times: runs.map((run) => (colour === "others" ? others(run) : timeOf(run.rest, colour))),
    })),
  ].filter(({ times }) => times.some(Boolean));
}

/** What changed from the first run to the last, and which part of the path changed the most. */
function summary() {
  if (runs.length < 2) return [h("h1", {}, first.headline)];
  /** @type {(run: Named) => [string, number][]} */
  const parts = (run) => [
    ...run.operators,
    ...run.rest.map(([part, ns]) => /** @type {[string, number]} */ ([rest[part], ns])),
  ];
  const [before, after] = [parts(first), parts(last)];
  const moves = [...before, ...after].map(([name]) => ({ name, from: timeOf(before, name), to: timeOf(after, name) }));
  const [most] = moves.sort((a, b) => Math.abs(b.to - b.from) - Math.abs(a.to - a.from));
  const lengths = `${duration(first.duration_ns)} to ${duration(last.duration_ns)}`;
  return [
    h(
      "h1",
      {},
      `From the first run to the last, the length went from ${lengths} (${change(first.duration_ns, last.duration_ns)}).`,
    ),
    most?.from !== most?.to &&
      h(
        "p",
        { class: "lead" },
        `On the path, ${most.name} changed the most: from ${duration(most.from)} to ${duration(most.to)}.`,
      ),
  ];
}

function table() {
  const { window, worker } = first.words;
  const titles = ["Run", "Length", "Change", `Median ${window[0]}`, "p99", capitalized(worker[1]), "What held it up"];
  let index = 0;
  const rows = entries.map(({ name, run, error }) => {
    if (!run)
      return h(
        "tr",
        { class: "failed" },
        h("th", { scope: "row" }, name),
        h("td", { colspan: 6, class: "text" }, h("b", {}, "No report: "), error),
      );
    const before = runs[index++ - 1];
    const figures = [
      duration(run.duration_ns),
      before ? change(before.duration_ns, run.duration_ns) : "–",
      run.slowness ? duration(run.slowness.median_ns) : "–",
      run.slowness ? duration(run.slowness.p99_ns) : "–",
      count(run.workers),
    ];
    const flaws = !run.complete ? "Incomplete" : run.problems > 0 && counted(run.problems, ["problem", "problems"]);
    return h(
      "tr",
      {},
      h("th", { scope: "row" }, h("a", { href: encodeURIComponent(run.file) }, name)),
      figures.map((figure) => h("td", {}, figure)),
      h("td", { class: "text" }, flaws && h("mark", {}, flaws), run.headline, h("div", { class: "note" }, run.finding)),
    );
  });
  const head = titles.map((title, at) => h("th", { scope: "col", class: at === 6 ? "text" : null }, title));
  return h("table", { class: "data runs" }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows));
}

const chart = new BarChart(260);
const { title, main } = frame(document.body, () => chart.show());
const [parts, failures] = [stackedParts(), entries.length - runs.length];
title.textContent = counted(entries.length, ["run", "runs"]);
document.title = `${title.textContent} · Tautline`;
fill(
  main,
  h(
    "section",
    { id: "answer" },
    summary(),
    failures > 0 &&
      h("div", { class: "banner alert" }, `${counted(failures, ["run", "runs"])} gave no result. The table says why.`),
  ),
  h(
    "section",
    { class: "card", id: "trend" },
    heading("Trend", "A bar is one run's length, split by what was on its critical path. Click it for the report."),
    chart.element,
    h(
      "footer",
      {},
      h(
        "div",
        { class: "legend" },
        parts.map(({ name, colour }) => h("span", { class: "part" }, swatch(colour), h("span", {}, name))),
      ),
    ),
  ),
  h(
    "section",
    { class: "card", id: "runs" },
    heading("Runs", "In the order given. Each change is from the run before."),
    h("div", { class: "scrolls" }, table()),
  ),
);
chart.mayClip = false;
chart.element.tabIndex = -1;
chart.show({
  stacks: runs.map((_, index) => parts.map(({ colour, times }) => ({ colour, ns: times[index] }))),
  label: "The runs' lengths, which the table below has too",
  name: (index) => runs[index].file.replace(/\.html$/, "").slice(-24),
  describe: (index) => [
    h("b", {}, `${runs[index].name}: ${duration(runs[index].duration_ns)}`),
    facts(parts.map(({ name, times }) => [name, times[index] > 0 && duration(times[index])])),
  ],
  pick: (index, byPointer) => byPointer && location.assign(encodeURIComponent(runs[index].file)),
});
