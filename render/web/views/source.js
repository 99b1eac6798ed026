// The user's source around the hot places, with each line's share of the time.

import { button, fill, h, swatch } from "#web/dom.js";
import { counted, percent, share } from "#web/format.js";

/** @import { App } from "#web/app.js" */
/** @import { Choice, Code } from "#web/views/code.js" */

/** @typedef {{line: number, text: string | null, ns: number, samples: number, built: string[]}} Line */
/** @typedef {{file: string, lines: Line[], weight: number}} Excerpt */

/** A line whose text the page does not have is listed from this share on. */
const LEAST_SHARE = 0.005;

/**
 * The runs of neighbouring lines that concern the selected operator, with the heaviest first.
 * @param {Code} data
 * @param {App} app
 * @param {Choice} choice
 */
function excerpts(data, app, choice) {
  /** @type {Map<string, Map<number, Line>>} */
  const files = new Map();
  const at = (/** @type {string} */ file, /** @type {number} */ line) => {
    const lines = files.get(file) ?? new Map();
    /** @type {Line} */
    const found = lines.get(line) ?? { line, text: null, ns: 0, samples: 0, built: [] };
    files.set(file, lines.set(line, found));
    return found;
  };
  const counts = (/** @type {string | null} */ id) =>
    app.operator === null ||
    id === app.operator ||
    (id !== null && app.run.scopes(id).some((scope) => scope.id === app.operator));
  for (const [file, lines] of data.sources) for (const [line, text] of lines) at(file, line).text = text;
  for (const [id, file, line] of data.built) if (counts(id)) at(file, line).built.push(id);
  for (const [, file, line, weights] of data.lines.filter(([id]) => counts(id))) {
    const [ns, samples] = choice.weigh(weights);
    at(file, line).ns += ns;
    at(file, line).samples += samples;
  }

  /** @type {Excerpt[]} */
  const all = [];
  for (const [file, lines] of files) {
    const worth = (/** @type {Line} */ it) =>
      it.text !== null || it.built.length > 0 || share(it.ns, choice.whole()[0]) >= LEAST_SHARE;
    for (const line of [...lines.values()].filter(worth).sort((a, b) => a.line - b.line)) {
      const last = all.at(-1);
      const goesOn = last?.file === file && last.lines.at(-1)?.line === line.line - 1;
      const excerpt = goesOn ? last : all[all.push({ file, lines: [], weight: 0 }) - 1];
      excerpt.lines.push(line);
      excerpt.weight += line.ns + line.built.length;
    }
  }
  return all.filter((excerpt) => excerpt.weight > 0).sort((a, b) => b.weight - a.weight);
}

/**
 * @param {HTMLElement} element
 * @param {App} app
 * @param {Choice} choice
 * @returns {(data: Code) => void}
 */
export function source(element, app, choice) {
  /** @type {Choice["place"]} */
  let revealed = null;
  Object.assign(element, { tabIndex: 0, role: "region", ariaLabel: "Source" });

  /**
   * @param {string} file
   * @param {Line} line
   * @param {number} indent
   */
  function row(file, { line, text, ns, samples, built }, indent) {
    const [whole, name] = choice.whole();
    const part = share(ns, whole);
    const marks = built.map((id) => {
      const attributes = { title: `Builds ${app.run.title(id)}`, "aria-label": `Select ${app.run.title(id)}` };
      return button(`source-${id}`, () => app.select(id), attributes, swatch(app.run.colour(id, app.operator)));
    });
    const isChosen = choice.place?.[0] === file && choice.place[1] === line;
    const title = samples > 0 ? `${percent(part)} of ${name}, ${counted(samples, ["sample", "samples"])}` : null;
    return h(
      "tr",
      { class: isChosen ? "chosen" : null, style: `--share: ${Math.round(100 * Math.min(1, 2 * part))}%` },
      h("td", { title }, samples > 0 && percent(part)),
      h("th", { scope: "row" }, String(line)),
      h("td", {}, marks),
      h("td", {}, text?.slice(indent)),
    );
  }

  /** @param {Excerpt} excerpt */
  function table({ file, lines }) {
    const indents = lines.map(({ text }) => text?.search(/\S/) ?? -1).filter((indent) => indent >= 0);
    const rows = lines.map((line) => row(file, line, Math.min(...indents)));
    return h("table", {}, h("caption", {}, file), h("tbody", {}, rows));
  }

  return (data) => {
    const { scrollTop } = element;
    const tables = excerpts(data, app, choice).map(table);
    element.hidden = !tables.length;
    fill(element, tables);
    const chosen = choice.place !== revealed && element.querySelector(".chosen");
    const offset = chosen && chosen.getBoundingClientRect().top - element.getBoundingClientRect().top;
    element.scrollTop = offset ? element.scrollTop + offset - element.clientHeight / 2 : scrollTop;
    revealed = choice.place;
  };
}
