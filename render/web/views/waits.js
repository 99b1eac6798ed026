// Who waits for whom: a matrix of blocked time, and its largest causes in words.

import { facts, fill, h, heading, meter } from "#web/dom.js";
import { capitalized, counted, duration, percent, share } from "#web/format.js";
import * as tooltip from "#web/tooltip.js";
import { partButton } from "#web/views/path.js";

/** @import { Run } from "#web/run.js" */

/** The most workers for which a cell has room for its figure. */
const MOST_WITH_FIGURES = 8;
const CAUSES = 5;
const IN_FLIGHT = "messages in flight";

/** @type {import("#web/app.js").View} */
export function waits(section, app) {
  const [top, left, right] = [h("div"), h("div", { class: "scrolls" }), h("div")];
  /** @type {Run | undefined} */
  let drawn;
  section.className = "card";
  fill(section, top, h("div", { class: "columns" }, left, right));

  return () => {
    const { run } = app;
    const { page, words } = run;
    section.hidden = page.worker_count < 2;
    const explanation = page.waits.length
      ? `How long each row's ${words.worker[0]} was blocked while the column's was the one at work.`
      : `No ${words.worker[0]} was ever blocked by another.`;
    fill(top, heading("Who waits for whom", explanation));
    left.hidden = right.hidden = !page.waits.length;
    if (drawn !== run) fill(left, matrix(run));
    drawn = run;

    const total = page.blocked_ns;
    const inFlight = { name: capitalized(IN_FLIGHT), caused_waiting_ns: page.in_flight_ns };
    const longest = [...page.workers, inFlight].sort((a, b) => b.caused_waiting_ns - a.caused_waiting_ns);
    const byWorker = longest.slice(0, CAUSES).map(({ name, caused_waiting_ns }) => ({
      name: h("span", { class: "part", title: name }, h("span", {}, name)),
      ns: caused_waiting_ns,
      colour: "muted",
    }));
    const causing = page.operators.toSorted((a, b) => b.caused_waiting_ns - a.caused_waiting_ns).slice(0, CAUSES);
    const byOperator = causing.map(({ id, caused_waiting_ns }) => ({
      name: partButton(app, id, "waits"),
      ns: caused_waiting_ns,
      colour: run.colour(id, app.operator),
    }));
    fill(
      right,
      causes(`Waited for, by ${words.worker[0]}`, byWorker, total),
      causes(`By ${words.operator[0]}`, byOperator, total),
    );
  };
}

/**
 * @param {string} title
 * @param {{name: Node, ns: number, colour: string}[]} all
 * @param {number} total
 */
function causes(title, all, total) {
  const top = all.filter(({ ns }) => share(ns, total) >= 0.005);
  const rows = top.map(({ name, ns, colour }) => {
    const gauge = h("span", { class: "gauge wide" }, h("span", {}, duration(ns)), meter(ns / total, colour));
    return h("tr", {}, h("th", { scope: "row" }, name), h("td", {}, gauge));
  });
  const head = h("tr", {}, h("th", { scope: "col" }, title), h("th", { scope: "col" }, "Blocked time"));
  return rows.length > 0 && h("table", { class: "shares" }, h("thead", {}, head), h("tbody", {}, rows));
}

/** @param {Run} run */
function matrix(run) {
  const { waiters, waits: all, duration_ns, worker_count } = run.page;
  const times = new Map(all.map(([waiter, cause, ns]) => [`${waiter} ${cause}`, ns]));
  const most = Math.max(...times.values());
  const roomy = waiters.length <= MOST_WITH_FIGURES;
  const name = (/** @type {string | null} */ cause) => (cause === null ? IN_FLIGHT : run.worker(cause));
  /** @type {(waiter: string, cause: string | null) => HTMLElement} */
  const cell = (waiter, cause) => {
    const ns = times.get(`${waiter} ${cause}`) ?? 0;
    const details = () => [
      h("b", {}, `${capitalized(run.worker(waiter))} waited for ${name(cause)}`),
      facts([
        ["Blocked", duration(ns)],
        ["Share of the run", percent(share(ns, duration_ns))],
      ]),
    ];
    return h(
      "td",
      {
        style: `--heat-share: ${Math.round(100 * Math.sqrt(ns / most))}%`,
        "aria-label": duration(ns),
        onpointermove: (event) => tooltip.show(/** @type {PointerEvent} */ (event), details()),
      },
      roomy && (ns ? duration(ns) : "–"),
    );
  };
  const causes = [...waiters, null];
  const head = causes.map((cause) =>
    h("th", { scope: "col", title: name(cause) }, h("span", {}, cause === null ? "in flight" : name(cause))),
  );
  const rows = waiters.map((waiter) =>
    h(
      "tr",
      {},
      h("th", { scope: "row", title: name(waiter) }, name(waiter)),
      causes.map((cause) => cell(waiter, cause)),
    ),
  );
  const part =
    waiters.length < worker_count &&
    `The ${counted(waiters.length, run.words.worker)} most involved, of ${worker_count}.`;
  return [
    h(
      "table",
      { class: `matrix ${roomy ? "roomy" : "dense"}`, onpointerleave: tooltip.hide },
      h("thead", {}, h("tr", {}, h("th", { class: "corner" }, "waits for →"), head)),
      h("tbody", {}, rows),
    ),
    h(
      "footer",
      {},
      h("div", { class: "legend" }, h("span", { class: "part" }, "0", h("i", { class: "ramp" }), duration(most)), part),
    ),
  ];
}
