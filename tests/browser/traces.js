// Traces whose every figure is known, as JSON Lines.

import { writeFileSync } from "node:fs";

export const MS = 1_000_000;

class Trace {
  lines = [];
  epoch = 0;
  messages = 0;

  /** `shifts` are added to each worker's timestamps. */
  constructor(shifts = []) {
    this.shifts = shifts;
  }

  fact(kind, fields) {
    this.lines.push({ fact: { [kind]: fields } });
  }

  operator(operator_id, name, parent, role) {
    this.fact("operator", { operator_id, name, parent, role });
  }

  channel(from, to) {
    this.fact("channel", { channel_id: this.lines.length, from, to });
  }

  record(local_worker, time, activity_type, event_type, fields) {
    const timestamp = time + (this.shifts[local_worker] ?? 0);
    this.lines.push({ timestamp, local_worker, epoch: this.epoch, activity_type, event_type, ...fields });
  }

  /** Returns when the work ends. */
  work(worker, operator_id, start, ns, length = 1) {
    this.record(worker, start, "Processing", "Start", { operator_id });
    this.record(worker, start + ns, "Processing", "End", { operator_id, length });
    return start + ns;
  }

  /** Returns when the message arrives. */
  send(from, to, start, ns) {
    const fields = { channel_id: 0, correlator_id: this.messages++, length: 100 };
    this.record(from, start, "DataMessage", "Sent", { remote_worker: to, ...fields });
    this.record(to, start + ns, "DataMessage", "Received", { remote_worker: from, ...fields });
    return start + ns;
  }

  save(path) {
    writeFileSync(path, this.lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  }
}

/**
 * In each epoch, worker 0 parses for 2 ms and then logs for 3 ms, off the path. Worker 1 joins for
 * 5 ms, or for 25 ms in the slow epochs, and worker 0 then writes for 1 ms. Messages take 1 ms.
 */
export function relay({ epochs = 20, slow = [13], join = 5, name = "Join", words, shifts } = {}) {
  const trace = new Trace(shifts);
  if (words) trace.fact("engine", words);
  trace.operator(10, "Iterate", undefined, "scope");
  trace.operator(1, "Parse");
  trace.operator(2, name, 10);
  trace.operator(3, "Log");
  trace.operator(4, "Write");
  for (const [from, to] of [
    [1, 10],
    [10, 2],
    [2, 10],
    [10, 4],
    [1, 3],
  ])
    trace.channel(from, to);
  for (let time = 0; trace.epoch < epochs; trace.epoch++) {
    const parsed = trace.work(0, 1, time, 2 * MS);
    time = trace.send(0, 1, parsed, MS);
    trace.work(0, 3, parsed, 3 * MS);
    time = trace.work(1, 2, time, (slow.includes(trace.epoch) ? 25 : join) * MS, 100);
    time = trace.work(0, 4, trace.send(1, 0, time, MS), MS);
  }
  return trace;
}

/** A chain of operators, 100 in each of the first five scopes and the rest in none. Number 333 is slow. */
export function chain({ operators = 1000, epochs = 3 } = {}) {
  const trace = new Trace();
  for (let id = 0; id < operators; id++) {
    const scope = id < 500 ? id - (id % 100) : id;
    if (id === scope && id < 500) trace.operator(id, `Region ${id / 100}`, undefined, "scope");
    else trace.operator(id, `${["Map", "Filter", "Reduce", "Arrange"][id % 4]} ${id}`, id < 500 ? scope : undefined);
    const leavesScope = id % 100 === 0 && id <= 500;
    if (id > 0 && leavesScope) trace.channel(id - 1, id - 100);
    if (id > 0) trace.channel(leavesScope ? id - 100 : id - 1, id);
  }
  for (let time = 0; trace.epoch < epochs; trace.epoch++) {
    for (let id = 0; id < operators; id++) time = trace.work(0, id, time, id === 333 ? 10 * MS : 10_000);
  }
  return trace;
}
