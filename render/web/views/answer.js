// What the page opens on: the headline, what is wrong with the trace, the findings and the path.

import { facts, fill, h, withCode } from "#web/dom.js";
import { capitalized, change, count, counted, duration, percent, share } from "#web/format.js";
import { partButton, pathByOperator, pathByWorker } from "#web/views/path.js";

/** @import { App, View } from "#web/app.js" */
/** @import { Run } from "#web/run.js" */

/** @type {View} */
export const answer = (section, app) => () => {
  const { run } = app;
  fill(
    section,
    h("h1", {}, run.page.headline),
    doubling(run),
    figures(run),
    problems(run),
    h(
      "div",
      { class: run.page.findings.length ? "columns" : "columns healthy" },
      h("div", { class: "card", id: "findings" }, h("h2", {}, "Findings"), findings(app)),
      h("div", { class: "card", id: "path" }, pathByOperator(app), pathByWorker(run)),
    ),
  );
};

/** @param {Run} run */
function doubling(run) {
  const { doubling: top, replayed_ns: now, live, stalled } = run.page;
  if (live && !stalled && !now) return h("p", { class: "note" }, "Only the recent past has predictions.");
  if (!top) return null;
  const subject = run.title(top.operator) + run.note(top.operator, "all");
  const outcome = `${duration(top.predicted_ns)} instead of ${duration(now)} (${change(now, top.predicted_ns)})`;
  return h("p", { class: "lead" }, `With ${subject} twice as fast, ${run.replayed} would take ${outcome}.`);
}

/** @param {Run} run */
function figures({ page, words }) {
  const spread = page.latency ?? page.length;
  const measure = page.latency ? "latency" : "length";
  const varies = page.windows > 1 && page.window_ns === null && spread;
  const grouped =
    page.epochs > page.windows && `${count(page.epochs)}, in ${counted(page.windows, ["window", "windows"])}`;
  return facts(
    [
      [page.start_ns ? `Length, from ${duration(page.start_ns)}` : "Length", duration(page.duration_ns)],
      [capitalized(words.worker[1]), count(page.worker_count - page.drivers)],
      page.window_ns
        ? [`Windows of ${duration(page.window_ns)}`, count(page.windows)]
        : [capitalized(words.window[1]), grouped || count(page.windows)],
      [`Median ${measure}`, varies && duration(spread.median_ns)],
      [`p99 ${measure}`, varies && duration(spread.p99_ns)],
      [page.live ? "Records so far" : "Records", count(page.records)],
      ["Engine", page.engine],
      // A live run can stall or fail while its records are sound.
      ["Problems", !page.problems.length && !page.live && "none"],
    ],
    "figures",
  );
}

/** @param {Run} run */
function problems({ page }) {
  if (!page.problems.length) return null;
  return h(
    "div",
    { class: `banner ${page.complete ? "warning" : "alert"}`, id: "problems" },
    h("h2", {}, page.complete ? "The trace has problems" : "Incomplete: records are missing"),
    page.problems.map(({ kind, count: times, message }) =>
      h("p", {}, h("b", {}, `${capitalized(kind.replaceAll("_", " "))} (${count(times)}). `), withCode(message)),
    ),
  );
}

/** @param {App} app */
function findings(app) {
  const { findings: found, duration_ns, stalled } = app.run.page;
  if (stalled) return h("p", { class: "note" }, "The run stalled, and that comes before any tuning.");
  if (!found.length) {
    return h("p", { class: "note" }, "No known cause of slowness stands out. The path shows where the time went.");
  }
  const items = found.map(({ title, evidence, assumption, next_step, operator, gain_ns: gain }, index) =>
    h(
      "li",
      {},
      gain !== null && h("div", { class: "gain" }, h("b", {}, percent(share(gain, duration_ns))), "shorter"),
      h(
        "div",
        {},
        h("h3", {}, withCode(title)),
        h("p", {}, withCode(evidence)),
        gain !== null && h("p", {}, h("b", {}, "Gain: "), withCode(`${duration(gain)} if ${assumption}.`)),
        h("p", {}, h("b", {}, "Next: "), withCode(next_step)),
        operator && partButton(app, operator, `finding-${index}`, ""),
      ),
    ),
  );
  return h("ol", { class: "findings" }, items);
}
