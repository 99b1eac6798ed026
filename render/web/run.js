// One page's data, with the look-ups that every view needs: names, colours and shares.

import { capitalized, duration, share } from "#web/format.js";

/** @import { Page, Part, Window, Words } from "#web/model.js" */

/** The same values as in `timeline.rs`. */
export const FLAG = { ON_PATH: 1, WORK: 2, BLOCKED: 4, WAKES: 8 };
/** The operators' colours. The others share one. */
export const COLOURS = ["first", "second", "third", "fourth", "fifth"];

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

export class Run {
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
    this.timelines = new Map(page.timelines.map((timeline) => [timeline.start_ns, timeline]));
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

    const titles = this.ranked.slice(0, 100).map(({ id }) => this.#plainTitle(id));
    /** Titles that several operators have, which then need their ids. */
    this.repeated = new Set(titles.filter((title, index) => titles.indexOf(title) < index));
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
   * The names of the scopes around an operator, outermost first, without the one that timely gives
   * every dataflow.
   * @param {string} id
   */
  scopes(id) {
    const names = [];
    let scope = this.operators.get(id);
    while (names.length < 64 && (scope = this.operators.get(scope?.parent ?? ""))) names.unshift(scope.name);
    return names.filter((name) => name !== "Dataflow");
  }

  /** @param {string} id */
  #plainTitle(id) {
    const { name, role } = this.operators.get(id) ?? { name: `${this.words.operator[0]} ${id}` };
    const scope = this.scopes(id).at(-1);
    return (scope ? `${name} in ${scope}` : name) + (role === "scope" ? " (own time)" : "");
  }

  /**
   * Such as "Join in Iterate".
   * @param {Part} part
   */
  title(part) {
    const title = this.rest[part] ?? this.#plainTitle(part);
    return this.repeated.has(title) ? `${title} #${part}` : title;
  }

  /** @param {string} id */
  worker(id) {
    return this.workers.get(id)?.name ?? `${this.words.worker[0]} ${id}`;
  }

  /** @param {Window} window */
  windowName({ epoch, start_ns }) {
    if (epoch === null) return `The window from ${duration(start_ns)}`;
    const named = this.page.series.find((bar) => bar.slowest.start_ns === start_ns)?.name;
    return named ?? capitalized(`${this.words.epoch[0]} ${epoch}`);
  }

  /**
   * A command line for the same run, if it is stored.
   * @param {string} command
   * @param {string} flags
   */
  command(command, flags) {
    const { rerun } = this.page;
    return rerun && ["tautline", command, rerun.inputs, rerun.flags, flags].filter(Boolean).join(" ");
  }

  /**
   * The command that reports on one window alone.
   * @param {Window} window
   */
  commandFor({ epoch, start_ns, end_ns }) {
    const part = epoch === null ? `--from ${start_ns}ns --to ${end_ns}ns` : `--epoch-range ${epoch}..${epoch}`;
    return this.command("report", `${part} -o part.html`);
  }
}
