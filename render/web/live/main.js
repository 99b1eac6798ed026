// The dashboard: the report's page, fed with the stretch of the run that the reader has chosen.

import { mount } from "#web/app.js";
import { banners } from "./banners.js";
import { toolbar } from "./toolbar.js";

/** @import { Page } from "#web/model.js" */

/**
 * The stretch on show, in nanoseconds from the start of the run.
 * @typedef {object} View
 * @property {number | null} until Its end. Null follows the newest window.
 * @property {number} span Its length.
 * @property {number} from Where the reader has reset it. Nothing earlier counts.
 */

/**
 * What the server says, as `server.rs` writes it.
 * @typedef {object} Data
 * @property {[number, number] | null} kept The start and end of its history.
 * @property {string | null} stall
 * @property {Alert[]} alerts The newest first.
 * @property {Page | null} page Null if the stretch has no window.
 */

/** @typedef {{id: number, rule: string, message: string, fired_ns: number, resolved_ns: number | null}} Alert */

/**
 * @typedef {object} State
 * @property {View} view
 * @property {Data} data
 * @property {boolean} gone Whether the server has stopped answering.
 */

const BEAT_MS = 500;

/** @type {State} */
const state = {
  view: { until: null, span: 10e9, from: 0 },
  data: { kept: null, stall: null, alerts: [], page: null },
  gone: false,
};
const page = mount(document.body);
const main = document.querySelector("main");
const parts = [toolbar(page.toolbar, state, { change, reportUrl }), banners(page.banners, state, change)];
/** Tells the pages apart, so that one which is on show already is not drawn again. */
let shown = "";
/** Ends the pause between two requests. */
let wake = () => {};

/** @param {View} view */
function query(view) {
  const given = Object.entries(view).filter(([, value]) => value !== null);
  return new URLSearchParams(given.map(([name, value]) => [name, String(Math.round(Number(value)))]));
}

function reportUrl() {
  const { page } = state.data;
  return `report?${query({ ...state.view, until: page && page.start_ns + page.duration_ns })}`;
}

/** @param {Partial<View>} view */
function change(view) {
  state.view = { ...state.view, ...view };
  parts.forEach((draw) => draw());
  wake();
}

async function refresh() {
  const { view } = state;
  const data = await fetch(`data?${query(view)}`)
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);
  if (view !== state.view) return;
  state.gone = !data;
  state.data = data ?? state.data;
  const next = state.data.page;
  // A paused page stays as it is, even when its windows leave the history.
  const key = view.until === null ? `${next?.start_ns} ${next?.duration_ns}` : String(query(view));
  if (data && key !== shown) {
    shown = key;
    if (main) main.hidden = !next;
    if (next) page.update(next);
  }
  parts.forEach((draw) => draw());
}

for (;;) {
  const { view } = state;
  if (!document.hidden) await refresh();
  if (view !== state.view && !document.hidden) continue;
  await new Promise((resolve) => {
    wake = () => resolve(null);
    setTimeout(resolve, BEAT_MS);
  });
}
