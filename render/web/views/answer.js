// What the page opens on: the headline, what is wrong with the trace, the findings and the path.

import { facts, fill, h } from "#web/dom.js";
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
  const { curves, duration_ns: now } = run.page;
  const then = curves[0]?.points.find(([saved]) => saved === 0.5)?.[1];
  if (then === undefined) return null;
  const outcome = `${duration(then)} instead of ${duration(now)} (${change(now, then)})`;
  return h(
    "p",
    { class: "lead" },
    `With ${run.title(curves[0].operator)} twice as fast, the run would take ${outcome}.`,
  );
}

/** @param {Run} run */
function figures({ page, words }) {
  const spread = page.latency ?? page.length;
  const measure = page.latency ? "latency" : "length";
  const varies = page.windows > 1 && page.window_ns === null && spread;
  return facts(
    [
      [page.start_ns ? `Length, from ${duration(page.start_ns)}` : "Length", duration(page.duration_ns)],
      [capitalized(words.worker[1]), count(page.worker_count - page.drivers)],
      [page.window_ns ? `Windows of ${duration(page.window_ns)}` : capitalized(words.window[1]), count(page.windows)],
      [`Median ${measure}`, varies && duration(spread.median_ns)],
      [`p99 ${measure}`, varies && duration(spread.p99_ns)],
      ["Records", count(page.records)],
      ["Engine", page.engine],
      ["Problems", page.problems.length ? null : "none"],
    ],
    "figures",
  );
}

/** @param {Run} run */
function problems(run) {
  const { page, words } = run;
  if (!page.problems.length && !page.shifts.length) return null;
  const shifts = page.shifts.map(({ host, worker, workers, offset_ns }) => {
    const who = run.worker(worker) + (workers > 1 ? ` and ${count(workers - 1)} more` : "");
    return `${who}${host ? ` on ${host}` : ""}: ${offset_ns < 0 ? "−" : "+"}${duration(Math.abs(offset_ns))}`;
  });
  if (page.shifts_left_out) shifts.push(`${counted(page.shifts_left_out, ["clock", "clocks"])} by less`);
  const title = page.complete ? "The trace has problems" : "Incomplete: records are missing";
  return h(
    "div",
    { class: `banner ${page.complete ? "warning" : "alert"}`, id: "problems" },
    h("h2", {}, page.problems.length ? title : `The ${words.worker[1]}' clocks differ`),
    page.problems.map(({ kind, count: times, message }) =>
      h("p", {}, h("b", {}, `${capitalized(kind.replaceAll("_", " "))} (${count(times)}). `), message),
    ),
    shifts.length > 0 && h("p", {}, h("b", {}, "Clocks corrected. "), shifts.join("; ")),
  );
}

/** @param {App} app */
function findings(app) {
  const { findings: found, duration_ns } = app.run.page;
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
        h("h3", {}, title),
        h("p", {}, evidence),
        gain !== null && h("p", {}, h("b", {}, "Gain: "), `${duration(gain)} if ${assumption}.`),
        h("p", {}, h("b", {}, "Next: "), withCode(next_step)),
        operator && partButton(app, operator, `finding-${index}`),
      ),
    ),
  );
  return h("ol", { class: "findings" }, items);
}

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
const withCode = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));
