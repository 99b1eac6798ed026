// What the tooltip says about a span or an arrow of a timeline.

import { facts, h } from "#web/dom.js";
import { capitalized, count, duration } from "#web/format.js";
import { FLAG } from "#web/run.js";
import { ACTIVITY, isWaiting } from "#web/views/lanes.js";

/** @import { Arrow, Span, Timeline } from "#web/model.js" */
/** @import { Run } from "#web/run.js" */
/** @import { Mark, Placed } from "#web/views/lanes.js" */

/** @typedef {{title: string, rows: [string, string | false][], flags: number, slack: number | null}} Description */

const MESSAGES = { [ACTIVITY.DATA]: "Data message", [ACTIVITY.CAPACITY]: "Room in a buffer" };

/**
 * @param {Run} run
 * @param {Timeline} timeline
 * @param {Mark} mark
 */
export function describe(run, timeline, mark) {
  const { title, rows, flags, slack } = Array.isArray(mark) ? message(run, mark) : activity(run, timeline, mark);
  const slackLabel = timeline.slack_until_ns === null ? "Slack in the run" : "Local slack";
  const owner = run.isWhole(timeline) ? "the" : `this ${run.words.window[0]}'s`;
  return [
    h("b", {}, title),
    facts([...rows, [slackLabel, slack !== null && duration(slack)]]),
    (flags & FLAG.ON_PATH) > 0 && h("p", {}, `On ${owner} critical path`),
  ];
}

/**
 * @param {Run} run
 * @param {Arrow} arrow
 * @returns {Description}
 */
function message(run, [sent, arrived, from, to, kind, flags, records, slack]) {
  return {
    title: `${MESSAGES[kind] ?? "Control message"}${flags & FLAG.WAKES ? " that ends a wait" : ""}`,
    rows: [
      ["From", run.worker(from)],
      ["To", run.worker(to)],
      [flags & FLAG.QUEUED ? "In a queue" : "Flight", duration(arrived - sent)],
      ["Records", records > 0 && count(records)],
    ],
    flags,
    slack,
  };
}

/**
 * @param {Run} run
 * @param {Timeline} timeline
 * @param {Placed} placed
 * @returns {Description}
 */
function activity(run, timeline, { worker, start, span }) {
  const [ns, , operator, flags, ownRecords, slack, merged, whole] = span;
  const [began, length, own, records] = whole ?? [start, ns, ns, ownRecords];
  const { live, goes_on, start_ns, duration_ns } = run.page;
  // A live timeline is made when its window closes, and knows nothing of what comes after.
  const known = live ? timeline.end_ns : start_ns + duration_ns;
  const isWork = (flags & FLAG.WORK) > 0;
  const mayGoOn = isWork && goes_on && timeline.start_ns + began + length === known;
  const holdsOthers = isWork && (own !== length || run.note(operator ?? "") !== "");
  const measure = (holdsOthers ? "Own time" : "Duration") + (mayGoOn ? " so far" : "");
  const label = merged > 1 ? "Together" : merged === 0 ? `In this ${run.words.window[0]}` : measure;
  const title = operator ? run.title(operator) : capitalized(doing(run, span));
  return {
    title: merged > 1 ? `${count(merged)} short pieces, mostly: ${title}` : title,
    rows: [
      ["On", run.worker(worker)],
      ["Activity", operator !== null && doing(run, span)],
      [label, duration(own)],
      ["With nested activities", own !== length && duration(length)],
      ["This piece", own !== ns && duration(ns)],
      [records === null ? "Records in this piece" : "Records", isWork && count(records ?? ownRecords)],
    ],
    flags,
    slack,
  };
}

/**
 * @param {Run} run
 * @param {Span} span
 */
function doing({ words }, span) {
  const [, kind, , flags, , , merged] = span;
  if (merged === 0) return `idle until after this ${words.window[0]}`;
  if (flags & FLAG.BLOCKED) return `waiting for another ${words.worker[0]}`;
  if (isWaiting(span)) return "waiting for input";
  const names = {
    [ACTIVITY.SPINNING]: "polling, with nothing to do",
    [ACTIVITY.PROCESSING]: "processing",
    [ACTIVITY.SERIALIZATION]: "serialization",
    [ACTIVITY.DESERIALIZATION]: "deserialization",
  };
  return names[kind] ?? (flags & FLAG.WORK ? "busy" : "between activities");
}
