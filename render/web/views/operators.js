// Every operator in a table that sorts and searches.

import { button, fill, h, heading, meter, swatch } from "#web/dom.js";
import { capitalized, count, counted, duration, percent, share } from "#web/format.js";
import { name } from "#web/names.js";
import { SCOPE_NOTES } from "#web/run.js";

/** @import { View } from "#web/app.js" */
/** @import { Child } from "#web/dom.js" */
/** @import { Operator } from "#web/model.js" */
/** @import { Run } from "#web/run.js" */

/** @typedef {[title: string, meaning: string, value: (operator: Operator) => number, show: (value: number, operator: Operator) => Child]} Column */

const FIRST_ROWS = 12;
const MORE_ROWS = 100;

/**
 * @param {Run} run
 * @returns {Column[]}
 */
function columns(run) {
  const [worker, workers] = run.words.worker;
  /** @type {Column[3]} */
  const gauge = (part, { id }) =>
    h("span", { class: "gauge" }, h("span", {}, percent(part)), meter(part, run.colour(id)));
  return [
    ["Critical path", "Its share of the run's critical path", (o) => share(o.path_ns, run.page.duration_ns), gauge],
    ["Participation", "Its share of all the paths that could have been critical", (o) => o.participation, percent],
    ["Busy", `Its work on all ${workers}`, (o) => o.busy_ns, duration],
    ["Others waited", `How long other ${workers} were blocked because of it`, (o) => o.caused_waiting_ns, duration],
    ["Activations", "How often it ran", (o) => o.activations, count],
    ["Longest", "Its longest activation", (o) => o.longest_ns, duration],
    ["Records in", "The data records that it took in", (o) => o.records_in, count],
    ["Per record", "Its busy time for each record that it read", (o) => o.ns_per_record ?? 0, duration],
    [
      "Skew",
      `The busiest ${worker}'s time over the mean; 1 is even`,
      (o) => o.skew ?? 0,
      (skew) => `${skew.toFixed(1)}×`,
    ],
  ];
}

/**
 * Every way in which the page or a command writes an operator, in lower case.
 * @param {Run} run
 * @param {Operator} operator
 */
function spellings(run, { id, name: own, title, has_members }) {
  const scopes = run.scopes(id);
  const paths = [scopes, scopes.filter((scope) => !scope.anonymous)].map((some) =>
    [...some.map((scope) => scope.name), own].join("/"),
  );
  return [title, ...paths, ...(has_members ? Object.values(SCOPE_NOTES) : [])].join(" ").toLowerCase();
}

/** @type {View} */
export function operators(section, app) {
  /** The column to sort by. The name is -1. */
  let sort = app.run.byParticipation ? 1 : 0;
  let reversed = false;
  let limit = FIRST_ROWS;
  const search = h("input", { type: "search", placeholder: "Search names and scopes", oninput: repaint });
  const [table, footer] = [h("table", { class: "data" }), h("footer")];
  const title = capitalized(app.run.words.operator[1]);
  search.ariaLabel = `Search the ${app.run.words.operator[1]}`;
  section.className = "card";
  fill(
    section,
    heading(title, "Click a heading to sort, and a name to select it everywhere.", search),
    h("div", { class: "scrolls" }, table),
    footer,
  );

  /** @param {Column[]} all */
  function matching(all) {
    const { run } = app;
    const words = search.value
      .toLowerCase()
      .split(/[\s…›]+/)
      .filter(Boolean);
    const found = run.page.operators.filter((operator) => {
      const text = words.length ? spellings(run, operator) : "";
      return words.every((word) => word === `#${operator.id}` || text.includes(word));
    });
    const byName = new Intl.Collator(undefined, { numeric: true }).compare;
    const order = (/** @type {Operator} */ a, /** @type {Operator} */ b) =>
      sort < 0 ? byName(a.title, b.title) : all[sort][2](b) - all[sort][2](a);
    return found.sort((a, b) => (reversed ? order(b, a) : order(a, b)));
  }

  /**
   * @param {number} column
   * @param {string} text
   * @param {string} [meaning]
   */
  function header(column, text, meaning) {
    const direction = column < 0 === reversed ? "descending" : "ascending";
    const onclick = () => {
      [reversed, sort] = [sort === column && !reversed, column];
      repaint();
    };
    return h(
      "th",
      { scope: "col", "aria-sort": sort === column ? direction : null },
      button(`sort-${column}`, onclick, { title: meaning }, text),
    );
  }

  /**
   * @param {Operator} operator
   * @param {Column[]} all
   */
  function row(operator, all) {
    const { id, title: text } = operator;
    const number = id.length < 10 && !text.endsWith(` #${id}`) ? ` #${id}` : "";
    const path = [...app.run.scopes(id), operator].map((each) => each.name).join("/");
    const attributes = { class: "part", title: `${text}${number}\n${path}`, "aria-pressed": id === app.operator };
    const label = [swatch(app.run.colour(id, app.operator)), name(text), h("small", {}, app.run.note(id) + number)];
    return h(
      "tr",
      { class: id === app.operator ? "selected" : null },
      h(
        "th",
        { scope: "row" },
        button(`row-${id}`, () => app.select(id), attributes, label),
      ),
      all.map(([, , value, show]) =>
        value(operator) ? h("td", {}, show(value(operator), operator)) : h("td", { class: "note" }, "–"),
      ),
    );
  }

  function repaint() {
    app.repaint(paint);
  }

  function paint() {
    const { words } = app.run;
    const all = columns(app.run);
    const found = matching(all);
    const shown = found.filter((operator, index) => index < limit || operator.id === app.operator);
    const head = h(
      "tr",
      {},
      header(-1, capitalized(words.operator[0])),
      all.map(([text, meaning], at) => header(at, text, meaning)),
    );
    fill(
      table,
      h("thead", {}, head),
      h(
        "tbody",
        {},
        shown.map((operator) => row(operator, all)),
      ),
    );
    const resize = (/** @type {number} */ rows) => () => ((limit = rows), repaint());
    fill(
      footer,
      h(
        "span",
        { class: "note", role: "status" },
        found.length ? `${shown.length} of ${counted(found.length, words.operator)}` : "Nothing matches.",
      ),
      h(
        "div",
        { class: "controls" },
        limit > FIRST_ROWS && button("rows-fewer", resize(FIRST_ROWS), {}, "Show fewer"),
        found.length > limit && button("rows-more", resize(limit + MORE_ROWS), {}, "Show more"),
      ),
    );
  }

  return () => {
    section.hidden = !app.run.page.operators.length;
    paint();
  };
}
