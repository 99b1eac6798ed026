// The data that the page shows, as `render/src/report` writes it. This file holds only types.
// Times are nanoseconds from the start of the run, and ids are text.

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {Rerun | null} rerun
 * @property {string | null} index
 * @property {string} engine
 * @property {Words} words
 * @property {string} headline
 * @property {boolean} complete
 * @property {boolean} live Whether it shows a stretch of a running program.
 * @property {boolean} goes_on Whether the run may go on after the page's end.
 * @property {boolean} stalled
 * @property {number} unfinished_ns The time in which no epoch finished, which has no bar.
 * @property {number} records
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {number | null} window_ns
 * @property {boolean} fallback
 * @property {boolean} paced
 * @property {number} windows
 * @property {number} epochs More than `windows` if some closed together.
 * @property {Record<string, string | undefined>} epoch_names
 * @property {Quantiles | null} length
 * @property {Quantiles | null} latency
 * @property {Finding[]} findings
 * @property {Problem[]} problems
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
 * @property {Bar[]} series
 * @property {Window[]} slowest
 * @property {Window | null} typical
 * @property {Timeline[]} timelines
 * @property {import("#web/views/code.js").Code | null} code
 * @property {number} replayed_ns How much of the page's end the curves and the doubling are about.
 * @property {{operator: string, points: [saved: number, ns: number][]}[]} curves
 * @property {import("#web/views/slots.js").Slots | null} slots
 * @property {{operator: string, predicted_ns: number} | null} doubling
 * @property {Notices} [notices] A page that was saved from the dashboard has them.
 * @property {{operator: string | null, window: Window | null}} [chosen] What was selected and open then.
 */

/**
 * The parts of a command line that reads the run again.
 * @typedef {object} Rerun
 * @property {string} inputs
 * @property {string | null} placeholder What stands in `inputs` for a pipe.
 * @property {string} flags
 * @property {boolean} no_source
 * @property {string | null} from
 * @property {string | null} to
 * @property {string | null} epoch_range
 */

/**
 * What happened to a live run. The lists have the newest first.
 * @typedef {object} Notices
 * @property {{kind: string, message: string} | null} ending
 * @property {string | null} stall
 * @property {Incident[]} stalls
 * @property {Incident[]} alerts
 * @property {number} left_out How many older stalls and alerts the lists no longer have.
 */

/** @typedef {{id: number, rule: string, message: string, fired_ns: number, resolved_ns: number | null}} Incident */
/** @typedef {{kind: string, count: number, message: string, makes_incomplete: boolean}} Problem */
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
 * @property {string} title
 * @property {string | null} parent
 * @property {boolean} anonymous
 * @property {boolean} has_members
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

/** @typedef {{epoch: string | null, start_ns: number, end_ns: number, latency_ns?: number | null}} Window */

/**
 * One window, or `count` neighbours summed.
 * @typedef {object} Bar
 * @property {number} count
 * @property {string | null} first
 * @property {string | null} last
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number} length_ns
 * @property {number} latency_ns
 * @property {number} latencies
 * @property {Window} slowest
 * @property {[part: Part, ns: number][]} parts
 */

/**
 * The times of its spans, arrows and path count from `start_ns`, and are negative before it.
 * @typedef {object} Timeline
 * @property {string | null} epoch
 * @property {number} start_ns
 * @property {number} end_ns
 * @property {number | null} latency_ns
 * @property {number | null} slack_until_ns
 * @property {number} resolution_ns
 * @property {{worker: string, spans: Span[]}[]} lanes
 * @property {number} lanes_left_out
 * @property {Arrow[]} arrows
 * @property {number} arrows_left_out
 * @property {[worker: string, from: number, until: number][]} path
 */

/**
 * A span that is only a piece of an activation or a wait has the `whole` too. `merged` counts the short
 * spans in it, and is 0 for idle time that belongs to a later window.
 * @typedef {[ns: number, activity: number, operator: string | null, flags: number,
 *   records: number, slack: number | null, merged: number,
 *   whole?: [began: number, ns: number, own_ns: number, records: number | null]]} Span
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
 * @property {Quantiles | null} length
 * @property {Quantiles | null} latency
 * @property {[title: string, ns: number][]} operators
 * @property {[part: Part, ns: number][]} rest
 */

/** @typedef {{name: string, label: string, run: BatchRun | null, error: string | null}} BatchEntry */

export {};
