// The flame graph. The operators are at the top, and below each box is what it called.

import { button, fill, focusOn, h, onKeys } from "#web/dom.js";
import { counted, duration, percent, share, sum } from "#web/format.js";
import * as tooltip from "#web/tooltip.js";

/** @import { App } from "#web/app.js" */
/** @import { Choice, Code, Frame } from "#web/views/code.js" */

/**
 * @typedef {object} Call
 * @property {string} key It names the same call in newer data.
 * @property {Call | null} caller
 * @property {Call[]} callees
 * @property {Frame | null} frame An operator has none, and neither has the root.
 * @property {string | null} operator
 * @property {string} label
 * @property {boolean} matches
 * @property {number} ns
 * @property {number} samples
 */

/** @typedef {{call: Call, row: number, left: number, width: number}} Box */

const ROW_HEIGHT = 20;
/** A box that would have less of the width is not drawn. */
const NARROWEST = 0.003;
/** A library's function only passes its time on if one callee has this much of it. */
const PASSES_ON = 0.9;
/** @type {import("#web/model.js").Word} */
const SAMPLES = ["sample", "samples"];

/**
 * A short name for a call's place in the tree.
 * @param {string} text
 */
function digest(text) {
  let [a, b] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    [a, b] = [Math.imul(a, 31) + text.charCodeAt(at), Math.imul(b ^ text.charCodeAt(at), 16777619)];
  }
  return `${a >>> 0}-${b >>> 0}`;
}

/**
 * Every call that has time under the chosen measure. The first stands for all of them.
 * @param {Code} data
 * @param {App} app
 * @param {Choice} choice
 */
function tree(data, app, choice) {
  /** @type {Call} */
  const root = {
    key: "all",
    caller: null,
    callees: [],
    frame: null,
    operator: null,
    label: "All samples",
    matches: false,
    ns: 0,
    samples: 0,
  };
  /** @type {Call[]} */
  const calls = [];
  for (const [above, position, operator, weights] of data.calls) {
    const [caller, frame] = [above === null ? root : calls[above], position === null ? null : data.frames[position]];
    const [ns, samples] = choice.weigh(weights);
    const line = frame?.place ? ` ${frame.place[0].split("/").at(-1)}:${frame.place[1]}` : "";
    const label = frame ? frame.short + line : app.run.title(operator ?? "unowned");
    const text = frame ? `${frame.name} ${label} ${frame.place?.join(":") ?? ""}` : label;
    const key = digest(`${caller.key} ${operator} ${text}`);
    const matches = choice.search !== "" && text.toLowerCase().includes(choice.search);
    const call = { key, caller, callees: [], frame, operator, label, matches, ns, samples };
    calls.push(call);
    if (ns > 0) caller.callees.push(call);
  }
  root.ns = sum(root.callees.map((call) => call.ns));
  root.samples = sum(root.callees.map((call) => call.samples));
  return [root, ...calls.filter((call) => call.ns > 0)];
}

/**
 * Whether a call tells the reader nothing: it is a library's, not the one that the user's code made,
 * and it only passes its time on. Inlined iterators and closures give long chains of those.
 * @param {Call} call
 */
const isPlumbing = ({ frame, caller, callees, matches, ns }) =>
  frame !== null && !frame.own && !caller?.frame?.own && !matches && callees.some((it) => it.ns >= PASSES_ON * ns);

/**
 * The time and samples of the outermost calls that match the search.
 * @param {Call} call
 * @returns {Call[]}
 */
const matching = (call) => (call.matches ? [call] : call.callees.flatMap(matching));

/**
 * @param {HTMLElement} element
 * @param {App} app
 * @param {Choice} choice
 * @returns {(data: Code) => void}
 */
export function flame(element, app, choice) {
  /** The keys of the call that fills the width, and of the one that Tab stops at. */
  let [zoom, current] = ["all", "all"];
  /** @type {string | null} The selected operator that the zoom was last set for. */
  let followed = null;
  /** @type {Box[]} */
  let boxes = [];
  const [graph, status] = [h("div", { class: "flame", role: "group" }), h("p", { class: "note", role: "status" })];
  graph.ariaLabel = "Flame graph. The arrow keys move between its boxes.";
  fill(element, h("div", { class: "flame-scrolls" }, graph), status);

  /** @param {(from: Box) => Box | undefined} find */
  const move = (find) => () => {
    const from = boxes.find((box) => `flame-${box.call.key}` === document.activeElement?.getAttribute("data-key"));
    current = (from && find(from))?.call.key ?? current;
    choice.repaint();
    if (focusOn(`flame-${current}`)) document.activeElement?.scrollIntoView({ block: "nearest" });
  };
  onKeys(graph, {
    ArrowUp: move((from) => boxes.findLast((box) => box.row === from.row - 1 && box.left <= from.left)),
    ArrowDown: move((from) =>
      boxes.find((box) => box.row === from.row + 1 && box.left >= from.left && box.left < from.left + from.width),
    ),
    ArrowLeft: move((from) => boxes.findLast((box) => box.row === from.row && box.left < from.left)),
    ArrowRight: move((from) => boxes.find((box) => box.row === from.row && box.left > from.left)),
  });

  /**
   * @param {Call} call
   * @returns {Call[]}
   */
  const shownBelow = (call) =>
    call.callees
      .flatMap((callee) => (!choice.allFrames && isPlumbing(callee) ? shownBelow(callee) : [callee]))
      .sort((a, b) => b.ns - a.ns);

  /** @param {Call} top */
  function layOut(top) {
    /** @type {Call[]} */
    const callers = [];
    for (let call = top.caller; call; call = call.caller) {
      if (choice.allFrames || !isPlumbing(call)) callers.unshift(call);
    }
    const all = callers.map((call, row) => ({ call, row, left: 0, width: 1 }));
    /** @type {(call: Call, row: number, left: number) => void} */
    const place = (call, row, left) => {
      all.push({ call, row, left, width: share(call.ns, top.ns) });
      for (const callee of shownBelow(call).filter((it) => it.ns >= NARROWEST * top.ns)) {
        place(callee, row + 1, left);
        left += callee.ns / top.ns;
      }
    };
    place(top, callers.length, 0);
    return all;
  }

  /** @param {{ns: number, samples: number}} amount */
  function figures({ ns, samples }) {
    const [whole, name] = choice.whole();
    return `${percent(share(ns, whole))} of ${name}, ${duration(ns)}, ${counted(samples, SAMPLES)}`;
  }

  /** @param {Call} call */
  function choose(call) {
    [zoom, current, choice.place] = [call.key, call.key, call.frame?.place ?? null];
    tooltip.hide();
    followed = call.operator;
    if (call.operator === app.operator) choice.repaint();
    else app.select(call.operator);
  }

  /** @param {Box} box */
  function draw({ call, row, left, width }) {
    const details = () => [
      h("b", {}, call.frame?.name ?? call.label),
      call.frame?.place && h("p", {}, call.frame.place.join(":")),
      h("p", {}, figures(call)),
    ];
    const colour = call.caller ? app.run.colour(call.operator ?? "unowned", app.operator) : "waiting";
    const kind = call.frame ? (call.frame.own ? "own" : "library") : call.caller ? "operator" : "all";
    const attributes = {
      class: `${kind}${call.matches ? " match" : ""}`,
      style: `top: ${row * ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; --colour: var(--${colour})`,
      tabindex: call.key === current ? 0 : -1,
      "aria-label": `${call.label}, ${figures(call)}`,
    };
    const box = button(`flame-${call.key}`, () => choose(call), attributes, width > 0.02 && call.label);
    box.addEventListener("pointermove", (event) => tooltip.show(event, details()));
    box.addEventListener("pointerleave", tooltip.hide);
    box.addEventListener("keyup", () => tooltip.showIn(box, 0, ROW_HEIGHT, details()));
    return box;
  }

  return (data) => {
    const calls = tree(data, app, choice);
    const [root] = calls;
    if (followed !== app.operator) {
      [followed, choice.place] = [app.operator, null];
      zoom = root.callees.find((call) => app.operator !== null && call.operator === app.operator)?.key ?? "all";
    }
    const top = calls.find((call) => call.key === zoom) ?? root;
    boxes = root.ns > 0 ? layOut(top) : [];
    if (!boxes.some((box) => box.call.key === current)) current = top.key;
    graph.style.height = `${ROW_HEIGHT * Math.max(0, ...boxes.map((box) => box.row + 1))}px`;
    graph.classList.toggle("searching", choice.search !== "");
    fill(graph, boxes.map(draw));

    const found = matching(root);
    const matched = { ns: sum(found.map((call) => call.ns)), samples: sum(found.map((call) => call.samples)) };
    const result = found.length ? `Matches: ${figures(matched)}.` : "Nothing matches.";
    status.textContent = choice.search ? result : `${top.label}: ${figures(top)}.`;
  };
}
