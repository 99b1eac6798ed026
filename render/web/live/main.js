// The dashboard: the report's page, fed with the stretch of the run that the reader has chosen.

import { mount } from "#web/app.js";
import { h } from "#web/dom.js";
import { banners } from "./banners.js";
import { ask, copyHistory, emptyReport, ending } from "./server.js";
import { SPANS, toolbar } from "./toolbar.js";

/** @import { Notices, Page, Problem } from "#web/model.js" */

/**
 * The stretch on show, in nanoseconds from the start of the run.
 * @typedef {object} View
 * @property {number | null} until Its end. Null follows the newest window.
 * @property {number} span Its length.
 * @property {number} from Where the reader has reset it. Nothing earlier counts.
 */

/**
 * What the profiler says, as `state.rs` writes it.
 * @typedef {Notices & Totals & {kept: [number, number] | null, moved: string | null, page: Page | null}} Data
 * @typedef {{records: number, problems: Problem[], incidents: number}} Totals
 */

/**
 * @typedef {object} State
 * @property {View} view
 * @property {Data} data The latest answer, less all that came before the reset.
 * @property {Page | null} page The one on show.
 * @property {boolean} silent Whether the profiler has stopped answering.
 */

const BEAT_MS = 500;

/** @type {Data} */
const NOTHING = {
  ...{ kept: null, moved: null, page: null, records: 0, problems: [], incidents: 0 },
  ...{ ending: null, stall: null, stalls: [], alerts: [], left_out: 0 },
};
/** @type {State} */
const state = { view: { until: null, span: SPANS[0][1], from: 0 }, data: NOTHING, page: null, silent: false };
/** The latest answer as it came, and the one at the time of the reset. */
let [latest, atReset] = [NOTHING, NOTHING];
/** @type {View | undefined} The view for which the page on show was made. */
let shown;
/** Ends the pause between two requests. */
let wake = () => {};

const app = mount(document.body);
const parts = [toolbar(app.toolbar, state, { change, pause, reset, save }), banners(app.banners, state, change)];
const drawParts = () => parts.forEach((draw) => draw());
// It is fetched now, so that saving works when the profiler is gone.
const report = emptyReport();

/** @param {Partial<View>} view */
function change(view) {
  state.view = { ...state.view, ...view };
  drawParts();
  wake();
}

function pause() {
  change({ until: state.page ? state.page.start_ns + state.page.duration_ns : (state.data.kept?.[1] ?? 0) });
  shown = state.view;
}

function reset() {
  [atReset, state.page] = [latest, null];
  app.clear();
  change({ from: latest.kept?.[1] ?? 0, until: null });
}

/** Downloads the page on show. It is made from the same data, so it cannot differ. */
async function save() {
  const { ending: end, stall, stalls, alerts, left_out } = state.data;
  const json = JSON.stringify({ ...app.snapshot(), notices: { ending: end, stall, stalls, alerts, left_out } });
  const html = (await report)?.replace('id="data">null', () => `id="data">${json.replaceAll("<", "\\u003c")}`);
  if (!html) return;
  const href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  h("a", { href, download: "tautline-report.html" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * `data` without the records, problems, stalls and alerts from before the reset. What goes on stays.
 * @param {Data} data
 * @returns {Data}
 */
function sinceReset(data) {
  const earlier = (/** @type {string} */ kind) => atReset.problems.find((problem) => problem.kind === kind)?.count ?? 0;
  const problems = data.problems
    .map((problem) => ({ ...problem, count: problem.count - earlier(problem.kind) }))
    .filter((problem) => problem.count > 0);
  const records = data.records - atReset.records;
  const complete = !problems.some((problem) => problem.makes_incomplete);
  const [stalls, alerts] = [data.stalls, data.alerts].map((all) =>
    all.filter(({ resolved_ns }) => resolved_ns === null || resolved_ns > state.view.from || atReset === NOTHING),
  );
  const left_out = Math.min(
    data.left_out,
    Math.max(0, data.incidents - atReset.incidents - stalls.length - alerts.length),
  );
  return { ...data, stalls, alerts, left_out, page: data.page && { ...data.page, records, problems, complete } };
}

/** @param {Page | null} page What tells it from the one before, so that the same is not drawn again. */
const keyOf = (page) =>
  JSON.stringify([page?.start_ns, page?.duration_ns, page?.records, page?.problems, page?.stalled]);

async function refresh() {
  const { view } = state;
  // A paused page is never asked for again, so it stays as it is when its windows leave the history.
  const wantsPage = view.until === null || view !== shown;
  const data = await ask(wantsPage ? view : null);
  if (view !== state.view) return;
  state.silent = !data && !state.data.ending;
  if (data) [latest, state.data] = [data, sinceReset(data)];
  const { page } = state.data;
  if (data && wantsPage && page && (view !== shown || keyOf(page) !== keyOf(state.page))) {
    [state.page, shown] = [page, view];
    app.update(page);
  }
  drawParts();
}

let isOver = false;
/** @type {Promise<void> | undefined} While the history is copied, the page asks for nothing else. */
let copying;
ending(state.view).then(async (last) => {
  const spans = SPANS.map(([, span]) => span);
  await (copying = copyHistory(last, state.view, spans));
  isOver = true;
  wake();
});
document.addEventListener("visibilitychange", () => wake());

for (;;) {
  await copying;
  const { view } = state;
  /** @type {boolean} */
  const wasOver = isOver;
  if (!document.hidden || isOver) await refresh();
  if (view !== state.view || wasOver !== isOver) continue;
  await new Promise((resolve) => {
    wake = () => resolve(null);
    if (!isOver) setTimeout(resolve, BEAT_MS);
  });
}
