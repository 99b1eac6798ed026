// The run's path by operator and by worker, each beside the busy time that a profiler would show.

import { button, h, meter, swatch } from "#web/dom.js";
import { capitalized, counted, duration, percent, share, sum } from "#web/format.js";
import { name } from "#web/names.js";

/** @import { App } from "#web/app.js" */
/** @import { Child } from "#web/dom.js" */
/** @import { Run } from "#web/run.js" */

const MOST_OPERATORS = 6;
const MOST_WORKERS = 5;

/**
 * A part of the path with its colour. If it is an operator, it selects that.
 * @param {App} app
 * @param {string} part
 * @param {string} place Where on the page it is.
 * @param {string} note What follows the title.
 */
export function partButton(app, part, place, note = app.run.note(part)) {
  const title = app.run.title(part) + note;
  const content = [swatch(app.run.colour(part, app.operator)), name(app.run.title(part)), note && h("small", {}, note)];
  if (part in app.run.rest) return h("span", { class: "part" }, content);
  const attributes = { class: "part", title, "aria-pressed": part === app.operator };
  return button(`${place}-${part}`, () => app.select(part), attributes, content);
}

/**
 * @param {Run} run
 * @param {string} subject
 * @param {{name: Child, weight: number, colour: string, busy_ns?: number, selected?: boolean}[]} rows
 */
function table(run, subject, rows) {
  const gauge = (/** @type {number} */ part, /** @type {string} */ colour, /** @type {number} */ ns) =>
    h("td", { title: duration(ns) }, h("span", { class: "gauge" }, h("span", {}, percent(part)), meter(part, colour)));
  const body = rows.map(({ name: label, weight, colour, busy_ns, selected }) =>
    h(
      "tr",
      { class: selected ? "selected" : null },
      h("th", { scope: "row" }, label),
      gauge(weight, colour, weight * run.page.duration_ns),
      busy_ns === undefined ? h("td") : gauge(share(busy_ns, run.page.busy_ns), "idle", busy_ns),
    ),
  );
  const head = [capitalized(subject), run.measure, "Busy time"].map((text) => h("th", { scope: "col" }, text));
  return h("table", { class: "shares" }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

/** @param {App} app */
export function pathByOperator(app) {
  const { run } = app;
  const isShown = (/** @type {import("#web/model.js").Operator} */ operator, /** @type {number} */ rank) =>
    run.colours.has(operator.id) ||
    operator.id === app.operator ||
    (rank < MOST_OPERATORS && run.weight(operator) >= 0.005);
  const shown = run.ranked.filter(isShown);
  /** @type {{id: string, weight: number, busy_ns?: number}[]} */
  const parts = [
    ...shown.map((operator) => ({ ...operator, weight: run.weight(operator) })),
    ...run.page.rest.map(([id, path_ns, participation]) => ({ id, weight: run.weight({ path_ns, participation }) })),
  ].sort((a, b) => b.weight - a.weight);
  const others = run.ranked.filter((operator) => !shown.includes(operator));
  const weight = run.page.operators_left_out
    ? 1 - sum(parts.map((part) => part.weight))
    : sum(others.map((o) => run.weight(o)));
  const busy = (/** @type {typeof others} */ some) => sum(some.map((operator) => operator.busy_ns));
  const busy_ns = run.page.operators_left_out ? run.page.busy_ns - busy(shown) : busy(others);
  parts.push({ id: "others", weight, busy_ns });
  const rows = parts
    .filter((part) => !(part.id in run.rest) || part.weight >= 0.005)
    .map((part) => ({
      ...part,
      name: partButton(app, part.id, "path"),
      colour: run.colour(part.id, app.operator),
      selected: part.id === app.operator,
    }));
  return table(run, run.words.operator[0], rows);
}

/** @param {Run} run */
export function pathByWorker(run) {
  const { page, words } = run;
  const all = page.workers.toSorted((a, b) => run.weight(b) - run.weight(a));
  const others = all.length > MOST_WORKERS + 1 ? all.splice(MOST_WORKERS) : [];
  const rows = all.map((worker) => ({
    name: h(
      "span",
      { class: "part", title: [worker.name, worker.host].filter(Boolean).join(" on ") },
      name(worker.name),
    ),
    weight: run.weight(worker),
    busy_ns: worker.busy_ns,
    colour: "muted",
  }));
  if (others.length) {
    const text = counted(page.worker_count - all.length, [`other ${words.worker[0]}`, `other ${words.worker[1]}`]);
    rows.push({
      name: h("span", { class: "part note" }, text),
      weight: sum(others.map((worker) => run.weight(worker))),
      busy_ns: page.busy_ns - sum(all.map((worker) => worker.busy_ns)),
      colour: "muted",
    });
  }
  return table(run, words.worker[0], rows);
}
