// The code that ran: a flame graph of the stack samples, and beside it the source.

import { button, fill, h, heading } from "#web/dom.js";
import { count } from "#web/format.js";
import { flame } from "#web/views/flame.js";
import { source } from "#web/views/source.js";

/**
 * The data, as `render/src/report/code.rs` writes it.
 * @typedef {object} Code
 * @property {string[]} notes
 * @property {Frame[]} frames
 * @property {[caller: number | null, frame: number | null, operator: string | null, weights: Weights][]} calls
 * @property {[operator: string | null, file: string, line: number, weights: Weights][]} lines
 * @property {[operator: string, file: string, line: number][]} built
 * @property {[file: string, lines: [line: number, text: string][]][]} sources
 */

/** @typedef {{name: string, short: string, own: boolean, place: Place | null}} Frame */
/** @typedef {[file: string, line: number]} Place */
/** @typedef {[path_ns: number, path_samples: number, busy_ns: number, busy_samples: number]} Weights */

/**
 * What the reader has chosen, which the flame graph and the source share.
 * @typedef {object} Choice
 * @property {boolean} busy Whether all busy time counts, and not only the critical path.
 * @property {boolean} allFrames
 * @property {string} search In lower case.
 * @property {Place | null} place The line of the frame that was clicked last.
 * @property {(weights: Weights) => [ns: number, samples: number]} weigh
 * @property {() => [ns: number, name: string]} whole What shares are shares of.
 * @property {() => void} repaint
 */

/** The same value as in `analysis/src/code/mod.rs`. */
const LEAST_SAMPLES = 25;

/** @type {import("#web/app.js").View} */
export function code(section, app) {
  /** @type {Choice} */
  const choice = {
    busy: false,
    allFrames: false,
    search: "",
    place: null,
    weigh: (weights) => (choice.busy ? [weights[2], weights[3]] : [weights[0], weights[1]]),
    whole: () => (choice.busy ? [app.run.page.busy_ns, "busy time"] : [app.run.page.duration_ns, "the path"]),
    repaint: () => app.repaint(paint),
  };
  const oninput = () => {
    choice.search = search.value.trim().toLowerCase();
    choice.repaint();
  };
  const search = h("input", { type: "search", placeholder: "Search functions and files", oninput });
  search.ariaLabel = "Search the functions";
  const [switches, notes] = [h("div", { class: "controls" }), h("div", { class: "note" })];
  const [graph, listing] = [h("div", { class: "flame-side" }), h("div", { class: "source" })];
  const explanation = "Each box is a function, below its caller and as wide as its time. Click one to zoom in.";
  section.className = "card";
  fill(section, heading("Code", explanation, switches, search), h("div", { class: "code" }, graph, listing), notes);
  const views = [flame(graph, app, choice), source(listing, app, choice)];

  /**
   * @param {string} label
   * @param {boolean} pressed
   * @param {Partial<Choice>} change
   */
  function toggle(label, pressed, change) {
    const onclick = () => Object.assign(choice, change).repaint();
    return button(`code-${label}`, onclick, { "aria-pressed": pressed }, label);
  }

  function paint() {
    const data = app.run.page.code;
    section.hidden = !data;
    if (!data) return;
    const roots = data.calls.filter(([caller]) => caller === null);
    const samples = roots.reduce((sum, call) => sum + choice.weigh(call[3])[1], 0);
    const few = `Only ${count(samples)} samples fell in ${choice.whole()[1]}, which is too few to go by.`;
    graph.hidden = switches.hidden = search.hidden = !roots.length;
    fill(
      switches,
      toggle("Critical path", !choice.busy, { busy: false }),
      toggle("All busy time", choice.busy, { busy: true }),
      toggle("All frames", choice.allFrames, { allFrames: !choice.allFrames }),
    );
    const sentences = [...(roots.length && samples < LEAST_SAMPLES ? [few] : []), ...data.notes];
    fill(
      notes,
      sentences.map((sentence) => h("p", {}, sentence)),
    );
    views.forEach((view) => view(data));
  }

  return paint;
}
