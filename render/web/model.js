// The data that the page shows, as `cli/src/report` writes it. This file holds only types.
// Times are nanoseconds from the start of the run, and ids are text.

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {{inputs: string, flags: string} | null} rerun
 * @property {string | null} index
 * @property {string} engine
 * @property {Words} words
 * @property {string} headline
 * @property {boolean} complete
 * @property {number} records
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {number | null} window_ns
 * @property {boolean} fallback
 * @property {boolean} paced
 * @property {number} windows
 * @property {Quantiles | null} length
 * @property {Quantiles | null} latency
 * @property {Finding[]} findings
 * @property {{kind: string, count: number, message: string}[]} problems
 * @property {Operator[]} operators
 * @property {number} operators_left_out
 * @property {[from: string, to: string][]} channels
 * @property {number} channels_left_out
 * @property {[part: Part, path_ns: number, participation: number][]} rest
 * @property {number} busy_ns
 * @property {number} worker_count
 * @property {number} drivers
 * @property {Worker[]} workers
 * @property {string[]} waiters
 * @property {[waiter: string, cause: string | null, ns: number][]} waits
 * @property {number} blocked_ns
 * @property {number} in_flight_ns
 * @property {{host: string | null, worker: string, workers: number, offset_ns: number}[]} shifts
 * @property {number} shifts_left_out
 * @property {Bar[]} series
 * @property {number | null} typical_ns
 * @property {Timeline[]} timelines
 * @property {{operator: string, points: [saved: number, ns: number][]}[]} curves
 */

/** @typedef {[one: string, many: string]} Word */
/** @typedef {{worker: Word, operator: Word, window: Word, epoch: Word}} Words */
/** @typedef {{median_ns: number, p99_ns: number, max_ns: number}} Quantiles */
/** @typedef {string} Part An operator's id, or `waiting`, `messages` or `unowned`. */

/**
 * @typedef {object} Finding
 * @property {string} title
 * @property {string} evidence
 * @property {string} assumption
 * @property {string} next_step
 * @property {string | null} operator
 * @property {number | null} gain_ns
 */

/**
 * @typedef {object} Operator
 * @property {string} id
 * @property {string} name
 * @property {string | null} parent
 * @property {string} role
 * @property {number} path_ns
 * @property {number} participation
 * @property {number} busy_ns
 * @property {number} caused_waiting_ns
 * @property {number} activations
 * @property {number} longest_ns
 * @property {number} records_in
 * @property {number} records_out
 * @property {number | null} ns_per_record
 * @property {number | null} skew
 * @property {string} [whereabouts]
 * @property {[worker: string, busy_ns: number, path_ns: number][]} busiest
 */

/**
 * @typedef {object} Worker
 * @property {string} id
 * @property {string} name
 * @property {string | null} host
 * @property {number} caused_waiting_ns
 * @property {number} path_ns
 * @property {number} participation
 * @property {number} busy_ns
 */

/** @typedef {{epoch: string | null, start_ns: number, end_ns: number}} Window */

/**
 * One window, or `count` neighbours summed.
 * @typedef {object} Bar
 * @property {number} count
 * @property {string | null} first
 * @property {string | null} last
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number} latency_ns
 * @property {number} latencies
 * @property {Window & {ns: number}} slowest
 * @property {string} [name]
 * @property {[part: Part, ns: number][]} parts
 */

/**
 * The times of its spans, arrows and path count from `start_ns`.
 * @typedef {object} Timeline
 * @property {string | null} epoch
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number | null} slack_until_ns
 * @property {number} resolution_ns
 * @property {{worker: string, spans: Span[]}[]} lanes
 * @property {number} lanes_left_out
 * @property {Arrow[]} arrows
 * @property {number} arrows_left_out
 * @property {[worker: string, from: number, until: number][]} path
 */

/**
 * @typedef {[ns: number, activity: number, operator: string | null, flags: number,
 *   records: number, slack: number | null, merged: number]} Span
 * @typedef {[sent: number, arrived: number, from: string, to: string, activity: number,
 *   flags: number, records: number, slack: number | null]} Arrow
 */

/**
 * One run of a batch, as its index lists it.
 * @typedef {object} BatchRun
 * @property {string} file
 * @property {Words} words
 * @property {string} headline
 * @property {string | null} finding
 * @property {boolean} complete
 * @property {number} problems
 * @property {number} workers
 * @property {number} duration_ns
 * @property {Quantiles | null} slowness
 * @property {[title: string, ns: number][]} operators
 * @property {[part: Part, ns: number][]} rest
 */

/** @typedef {{name: string, run: BatchRun | null, error: string | null}} BatchEntry */

export {};
