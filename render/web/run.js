// One page's data, with the look-ups that every view needs: names, colours and shares.

import { capitalized, duration, share } from "#web/format.js";
import { Names } from "#web/names.js";

/** @import { Page, Part, Window, Words } from "#web/model.js" */

/** The same values as in `spans.rs`. */
export const FLAG = { ON_PATH: 1, WORK: 2, BLOCKED: 4, WAKES: 8, QUEUED: 16 };
/** The operators' colours. The others share one. */
export const COLOURS = ["first", "second", "third", "fourth", "fifth"];
export const SCOPE_NOTES = { own: "(own time)", all: "(with all inside)" };

/**
 * The names of the parts of a path that are no one operator. Each has a colour of the same key.
 * @param {Words} words
 * @returns {Record<string, string>}
 */
export const restNames = (words) => ({
  others: `Other ${words.operator[1]}`,
  unowned: `Outside any ${words.operator[0]}`,
  messages: "Messages in flight",
  waiting: "Waiting for input",
});

/** @param {Window} window */
const keyOf = ({ epoch, start_ns, end_ns }) => `${epoch} ${start_ns} ${end_ns}`;

/**
 * @param {Window | null} a
 * @param {Window | null} b
 */
export const isSameWindow = (a, b) => a !== null && b !== null && keyOf(a) === keyOf(b);

export class Run {
  #timelines;

  /**
   * @param {Page} page
   * @param {Run} [before] Operators that stay at the top keep the colours that they had in it.
   */
  constructor(page, before) {
    this.page = page;
    this.words = page.words;
    this.rest = restNames(page.words);
    this.operators = new Map(page.operators.map((operator) => [operator.id, operator]));
    this.workers = new Map(page.workers.map((worker) => [worker.id, worker]));
    this.#timelines = new Map(page.timelines.map((timeline) => [keyOf(timeline), timeline]));
    this.names = new Names([
      ...page.operators.flatMap(({ name, title }) => [name, title]),
      ...page.workers.map(({ name }) => name),
    ]);
    /** A fixed window has no closing record, so where the user asks for them, participation leads. */
    this.byParticipation = page.window_ns !== null && !page.fallback;
    this.measure = this.byParticipation ? "Participation" : "Critical path";
    this.ranked = page.operators.toSorted((a, b) => this.weight(b) - this.weight(a));

    // The busiest has a colour too, since an ordinary profiler would send the reader there.
    const heavy = this.ranked.filter((operator) => this.weight(operator) >= 0.005);
    const busy = page.operators.filter((operator) => share(operator.busy_ns, page.busy_ns) >= 0.02);
    busy.sort((a, b) => b.busy_ns - a.busy_ns);
    const top = new Set([...heavy.slice(0, COLOURS.length - 1), ...busy.slice(0, 1), ...heavy, ...busy]);
    const ids = [...top].slice(0, COLOURS.length).map((operator) => operator.id);
    const kept = new Map([...(before?.colours ?? [])].filter(([id]) => ids.includes(id)));
    const free = COLOURS.filter((colour) => ![...kept.values()].includes(colour));
    /** @type {Map<string, string>} */
    this.colours = new Map(ids.map((id) => [id, kept.get(id) ?? free.shift() ?? "others"]));
  }

  /**
   * The share of the leading measure.
   * @param {{path_ns: number, participation: number}} part
   */
  weight(part) {
    return this.byParticipation ? part.participation : share(part.path_ns, this.page.duration_ns);
  }

  /**
   * @param {Part} part
   * @param {string | null} [selected] It gets a colour even if it is not at the top.
   */
  colour(part, selected) {
    return this.colours.get(part) ?? (part in this.rest ? part : part === selected ? "chosen" : "others");
  }

  /**
   * The scopes around an operator, outermost first.
   * @param {string} id
   */
  scopes(id) {
    const scopes = [];
    let scope = this.operators.get(id);
    while (scopes.length < 64 && (scope = this.operators.get(scope?.parent ?? ""))) scopes.unshift(scope);
    return scopes;
  }

  /**
   * The label that the commands print too, such as "Join in Iterate".
   * @param {Part} part
   */
  title(part) {
    return this.rest[part] ?? this.operators.get(part)?.title ?? `${this.words.operator[0]} ${part}`;
  }

  /**
   * What to add to a scope's title, to say whether a figure covers its members.
   * @param {Part} part
   * @param {keyof typeof SCOPE_NOTES} extent
   */
  note(part, extent = "own") {
    return this.operators.get(part)?.has_members ? ` ${SCOPE_NOTES[extent]}` : "";
  }

  /** What the predictions are about. */
  get replayed() {
    const { live, replayed_ns, duration_ns } = this.page;
    if (!live) return "the run";
    return replayed_ns < duration_ns ? `the last ${duration(replayed_ns)} of this stretch` : "this stretch";
  }

  /** @param {string} id */
  worker(id) {
    return this.workers.get(id)?.name ?? `${this.words.worker[0]} ${id}`;
  }

  /** @param {Window} window */
  timelineOf(window) {
    return this.#timelines.get(keyOf(window));
  }

  /**
   * Whether `window` is the only epoch of a run that is otherwise cut into fixed windows.
   * @param {Window} window
   */
  isWhole(window) {
    return this.page.fallback && window.epoch !== null;
  }

  /** @param {Window} window */
  windowName(window) {
    const { epoch, start_ns } = window;
    if (epoch === null) return `The window from ${duration(start_ns)}`;
    const plain = this.isWhole(window) ? "the whole run" : `${this.words.epoch[0]} ${epoch}`;
    return capitalized(this.page.epoch_names[epoch] ?? plain);
  }
}
