// Who waits for whom: a matrix of blocked time, and its largest causes in words.

import { facts, fill, focusOn, focusedKey, h, heading, meter, onKeys } from "#web/dom.js";
import { capitalized, counted, duration, percent, share } from "#web/format.js";
import { name } from "#web/names.js";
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
  const move = (/** @type {number} */ down, /** @type {number} */ across) => () => {
    const [row, column] = (focusedKey() ?? "").split(" ").slice(1).map(Number);
    focusOn(`wait ${row + down} ${column + across}`);
  };
  onKeys(left, { ArrowUp: move(-1, 0), ArrowDown: move(1, 0), ArrowLeft: move(0, -1), ArrowRight: move(0, 1) });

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
    const byWorker = longest.slice(0, CAUSES).map(({ name: text, caused_waiting_ns }) => ({
      label: h("span", { class: "part", title: text }, name(text)),
      ns: caused_waiting_ns,
      colour: "muted",
    }));
    const causing = page.operators.toSorted((a, b) => b.caused_waiting_ns - a.caused_waiting_ns).slice(0, CAUSES);
    const byOperator = causing.map(({ id, caused_waiting_ns }) => ({
      label: partButton(app, id, "waits"),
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
 * @param {{label: Node, ns: number, colour: string}[]} all
 * @param {number} total
 */
function causes(title, all, total) {
  const top = all.filter(({ ns }) => share(ns, total) >= 0.005);
  const rows = top.map(({ label, ns, colour }) => {
    const gauge = h("span", { class: "gauge wide" }, h("span", {}, duration(ns)), meter(ns / total, colour));
    return h("tr", {}, h("th", { scope: "row" }, label), h("td", {}, gauge));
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
  const whom = (/** @type {string | null} */ cause) => (cause === null ? IN_FLIGHT : run.worker(cause));
  /** @type {(waiter: string, cause: string | null) => HTMLElement} */
  const cell = (waiter, cause) => {
    const ns = times.get(`${waiter} ${cause}`) ?? 0;
    const details = () => [
      h("b", {}, `${capitalized(run.worker(waiter))} waited for ${whom(cause)}`),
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
        "data-key": `wait ${waiters.indexOf(waiter)} ${cause === null ? waiters.length : waiters.indexOf(cause)}`,
        tabindex: waiter === waiters[0] && cause === waiter ? 0 : -1,
        onfocus: (event) => tooltip.showIn(/** @type {Element} */ (event.target), 16, 8, details()),
        onpointermove: (event) => tooltip.show(/** @type {PointerEvent} */ (event), details()),
      },
      roomy && (ns ? duration(ns) : "–"),
    );
  };
  const causes = [...waiters, null];
  const head = causes.map((cause) =>
    h("th", { scope: "col", title: whom(cause) }, name(cause === null ? "in flight" : whom(cause))),
  );
  const rows = waiters.map((waiter) =>
    h(
      "tr",
      {},
      h("th", { scope: "row", title: whom(waiter) }, name(whom(waiter))),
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
