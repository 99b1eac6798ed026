// A run's activations, found from its raw records and with none of the analysis.

import { tautline } from "./support.js";

/**
 * Every activation of `input`, with its times from the start of the run. `own` is its length without
 * the activities nested in it. What an operator starts directly inside itself is part of its activation.
 */
export function activations(input) {
  const lines = tautline("export", input, "--to", "jsonl", "-o", "-").trim().split("\n");
  // A timestamp is too large for a JavaScript number.
  const parsed = lines.map((line) => JSON.parse(line.replace(/"(timestamp|operator_id)":(\d+)/g, '"$1":"$2"')));
  const records = parsed.filter((line) => line.event_type);
  const origin = records.map((record) => BigInt(record.timestamp)).reduce((a, b) => (a < b ? a : b));
  for (const record of records) record.time = Number(BigInt(record.timestamp) - origin);
  records.sort((a, b) => a.time - b.time || a.seq_no - b.seq_no);

  const [all, workers] = [[], new Map()];
  for (const { time, local_worker, event_type, activity_type: type, operator_id: operator } of records) {
    const { open, since } = workers.get(local_worker) ?? { open: [] };
    workers.set(local_worker, { open, since: time });
    if (open.length) open.at(-1).own += time - since;
    if (event_type === "Start") open.push({ worker: String(local_worker), type, operator, start: time, own: 0 });
    const ended = event_type === "End" ? open.findLastIndex((it) => it.type === type && it.operator === operator) : -1;
    if (ended < 0) continue;
    const [activity] = open.splice(ended, 1);
    if (operator && open[ended - 1]?.operator === operator) open[ended - 1].own += activity.own;
    else all.push({ ...activity, end: time });
  }
  return all;
}
