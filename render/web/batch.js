// The index of a batch: the runs side by side, and the trend from the first to the last.

import { BarChart } from "#web/chart.js";
import { facts, fill, h, heading, swatch, withCode } from "#web/dom.js";
import { capitalized, change, count, counted, duration, sum } from "#web/format.js";
import { embeddedData, frame } from "#web/frame.js";
import { Names, fitNames } from "#web/names.js";
import { COLOURS, restNames } from "#web/run.js";

/** @import { BatchEntry, BatchRun } from "#web/model.js" */
/** @typedef {BatchRun & {label: string}} Named */

/** @type {BatchEntry[]} */
const entries = embeddedData().runs;
/** @type {(Named | null)[]} A run that gave no result is null, and leaves a gap in the trend. */
const columns = entries.map(({ label, run }) => run && { label, ...run });
const runs = columns.filter((run) => run !== null);
/** An incomplete run may have been cut short, so its length is compared with no other. */
const complete = runs.filter((run) => run.complete);
const words = runs[0]?.words;
const rest = words ? restNames(words) : {};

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
    ...titles.map((name, rank) => ({
      name,
      colour: COLOURS[rank],
      times: columns.map((run) => (run ? named(run)[rank] : 0)),
    })),
    ...Object.entries(rest).map(([colour, name]) => ({
      name,
      colour,
      times: columns.map((run) => (!run ? 0 : colour === "others" ? others(run) : timeOf(run.rest, colour))),
    })),
  ].filter(({ times }) => times.some(Boolean));
}

/** Which runs are incomplete, what changed from the first complete run to the last, and where the most. */
function summary() {
  const cut = runs.filter((run) => !run.complete);
  const which = cut.length === 1 ? `${cut[0].label} is` : `${count(cut.length)} of the runs are`;
  const warning = cut.length > 0 ? `${which} incomplete, and not compared.` : "";
  if (complete.length < 2) return [h("h1", {}, warning || (complete[0]?.headline ?? "No run gave a result."))];
  const [first, last] = [complete[0], complete[complete.length - 1]];
  const ends = complete.length < entries.length ? `${first.label} to ${last.label}` : "the first run to the last";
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
      `${warning} From ${ends}, the length went from ${lengths} (${change(first.duration_ns, last.duration_ns)}).`,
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
  const measure = runs.length > 0 && runs.every((run) => run.latency) ? "latency" : "length";
  const quantiles = [`Median ${words?.window[0] ?? ""} ${measure}`, `p99 ${measure}`];
  const titles = [
    "Run",
    "Length",
    "Change",
    ...quantiles,
    capitalized(words?.worker[1] ?? "workers"),
    "What held it up",
  ];
  const rows = entries.map(({ name, error }, index) => {
    const run = columns[index];
    if (!run)
      return h(
        "tr",
        { class: "failed" },
        h("th", { scope: "row" }, name),
        h("td", { colspan: 6, class: "text" }, h("b", {}, "No report: "), withCode(error ?? "")),
      );
    const [before, spread] = [complete[complete.indexOf(run) - 1], run[measure]];
    const figures = [
      duration(run.duration_ns),
      before ? change(before.duration_ns, run.duration_ns) : "–",
      spread ? duration(spread.median_ns) : "–",
      spread ? duration(spread.p99_ns) : "–",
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
    { class: "card", id: "trend", hidden: runs.length ? null : "" },
    heading(
      "Trend",
      "A bar is one run's length, split by what was on its critical path. Click it for the report; drag to zoom.",
      chart.reset,
    ),
    chart.element,
    h(
      "footer",
      {},
      h(
        "div",
        { class: "legend" },
        parts.map(({ name, colour }) =>
          h("span", { class: "part" }, swatch(colour), h("span", { class: "name", title: name }, name)),
        ),
      ),
    ),
  ),
  h(
    "section",
    { class: "card", id: "runs" },
    heading("Runs", "In the order given. Each change is from the complete run before."),
    h("div", { class: "scrolls" }, table()),
  ),
);
chart.mayClip = false;

/** @param {number} index */
function openReport(index) {
  const run = columns[index];
  if (run) location.assign(encodeURIComponent(run.file));
}

const names = new Names([...entries.map(({ label }) => label), ...parts.map(({ name }) => name)]);

/** @param {number} [chosen] The bar that the keyboard is on. */
function trend(chosen) {
  chart.show({
    stacks: columns.map((run, index) =>
      parts.map(({ colour, times }) => ({ colour, ns: times[index], faded: !run?.complete })),
    ),
    chosen,
    label: "The runs' lengths. The arrow keys choose a run, Enter opens its report, and + − 0 zoom.",
    name: (index) => names.shortened(entries[index]?.label ?? "", (text) => text.length <= 24),
    describe(index) {
      const run = columns[index];
      const outcome = run ? duration(run.duration_ns) + (run.complete ? "" : ", incomplete") : "no result";
      return [
        h("b", {}, `${entries[index].name}: ${outcome}`),
        run && facts(parts.map(({ name, times }) => [name, times[index] > 0 && duration(times[index])])),
      ];
    },
    pick: (index, byPointer) => (byPointer ? openReport(index) : trend(index)),
    enter: openReport,
  });
}
trend();
fitNames(main, names);
