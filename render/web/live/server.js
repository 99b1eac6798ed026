// Asking the profiler for a stretch of the run. The profiler exits when the run ends, so just before that
// the page copies stretches from all over the history, and answers from those afterwards.

/** @import { Data, View } from "./main.js" */

/** How long an answer may take before the profiler counts as not answering. */
const PATIENCE_MS = 3000;
/** How long the copying may take, which is less than the profiler waits, and how much it may hold. */
const COPYING_MS = 4000;
const MOST_CHARACTERS = 100e6;
/** Copies are made until there are this many in the length of one stretch. */
const COPIES_IN_A_STRETCH = 8;

/** @type {{span: number, until: number, text: string}[]} They are kept as text, which takes less memory. */
const copies = [];

/**
 * The text of an answer, or null if none comes in time.
 * @param {string} url
 * @param {RequestInit} options
 */
const request = (url, options = { signal: AbortSignal.timeout(PATIENCE_MS) }) =>
  fetch(url, options)
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);

/** @param {View} view */
function query(view) {
  const given = Object.entries(view).filter(([, value]) => value !== null);
  return new URLSearchParams(given.map(([name, value]) => [name, String(Math.round(Number(value)))]));
}

/** A report with `null` for its data. */
export const emptyReport = () => request("empty-report", {});

/**
 * @param {View | null} view Null asks for no page, and only for what is happening now.
 * @returns {Promise<Data | null>} Null if the profiler does not answer.
 */
export async function ask(view) {
  if (!copies.length) return JSON.parse((await request(view ? `data?${query(view)}` : "data?page=false")) ?? "null");
  const distance = (/** @type {number} */ until) => (view?.until == null ? -until : Math.abs(until - view.until));
  const alike = copies.filter(({ span }) => span === view?.span);
  const [nearest] = (alike.length ? alike : copies).toSorted((a, b) => distance(a.until) - distance(b.until));
  return JSON.parse(nearest.text);
}

/**
 * Resolves with the last stretch when the run has ended. It waits on a request, since a hidden tab's timers
 * may not run, and the answer reaches even a tab that wakes after the profiler has gone.
 * @param {View} view
 */
export async function ending(view) {
  for (;;) {
    const asked = performance.now();
    const text = await request(`ending?${query(view)}`, {});
    if (text !== null) return { span: view.span, text };
    if (performance.now() - asked < 1000) await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

/**
 * Copies the history, and then lets the profiler exit.
 * @param {{span: number, text: string}} last The answer that told of the end.
 * @param {View} view
 * @param {number[]} spans The lengths that the reader can choose.
 */
export async function copyHistory(last, view, spans) {
  const deadline = performance.now() + COPYING_MS;
  /** @type {Data} */
  const data = JSON.parse(last.text);
  /** @type {typeof copies} */
  const made = [];
  let characters = 0;
  for (const [span, until] of stretches(data, view, spans)) {
    const text = await request(`data?${query({ from: view.from, span, until })}`);
    if (text === null) break;
    made.push({ span, until, text });
    if ((characters += text.length) > MOST_CHARACTERS || performance.now() > deadline) break;
  }
  copies.push(...made, { ...last, until: data.kept?.[1] ?? 0 });
  await request("ending", { method: "DELETE" });
}

/**
 * The stretches to copy, the most wanted first: the end, the alerts, and then ever finer steps.
 * @param {Data} data
 * @param {View} view
 * @param {number[]} lengths
 * @returns {Generator<[span: number, until: number]>}
 */
function* stretches({ kept, alerts, stalls }, view, lengths) {
  const [start, end] = [Math.max(kept?.[0] ?? 0, view.from), kept?.[1] ?? 0];
  const spans = [...new Set([view.span, ...lengths])];
  for (const span of spans) yield [span, end];
  for (const { fired_ns } of [...stalls, ...alerts])
    if (start <= fired_ns && fired_ns < end) yield [view.span, fired_ns];
  for (let parts = 2; ; parts *= 2) {
    const step = (end - start) / parts;
    const coarse = spans.filter((span) => 2 * step * COPIES_IN_A_STRETCH > Math.min(span, end - start));
    if (!coarse.length || step <= 0) return;
    for (const span of coarse) for (let part = parts - 1; part > 0; part -= 2) yield [span, start + part * step];
  }
}
