// The run's length and its cost as the number of slots changes.

import { axisStyle, timeAxis } from "#web/chart.js";
import { command } from "#web/commands.js";
import { fill, h, heading, palette, swatch } from "#web/dom.js";
import { capitalized, change, count, duration } from "#web/format.js";
import uPlot from "#web/vendor/uplot.js";

/**
 * @typedef {object} Slots
 * @property {number} recorded The most that the run had at once.
 * @property {[slots: number, ns: number][]} points
 * @property {string[]} assumptions
 */

const [LENGTH, COST] = ["first", "second"];

/** @param {number} factor */
const times = (factor) => `${Number(factor.toFixed(2))}×`;

/** @type {import("#web/app.js").View} */
export function slots(section, app) {
  /** @type {uPlot | undefined} */
  let plot;
  section.className = "card";

  return () => {
    const { page, words } = app.run;
    plot?.destroy();
    plot = undefined;
    section.hidden = !page.slots;
    if (!page.slots) return;

    const [{ recorded, points, assumptions }, now, title] = [
      page.slots,
      page.duration_ns,
      capitalized(words.worker[1]),
    ];
    const costs = points.map(([number, ns]) => (number * ns) / (recorded * now || 1));
    const head = [[title], [swatch(LENGTH), " Length"], ["Change"], [swatch(COST), " Cost"]];
    const rows = points.map(([number, ns], index) =>
      h(
        "tr",
        { class: number === recorded ? "selected" : null },
        h("th", { scope: "row" }, count(number)),
        [duration(ns), number === recorded ? "as recorded" : change(now, ns), times(costs[index])].map((text) =>
          h("td", {}, text),
        ),
      ),
    );
    const header = h(
      "tr",
      {},
      head.map((parts) => h("th", { scope: "col" }, parts)),
    );
    const table = h("table", { class: "data" }, h("thead", {}, header), h("tbody", {}, rows));
    const chart = h("div", { class: "chart", role: "img", "aria-label": "The figures of the table, as curves" });
    const more = h("p", { class: "note" }, command(page, "For any number: ", "what-if", `--workers ${2 * recorded}`));
    const explanation = `The tasks are scheduled afresh on each number of ${words.worker[1]}. Cost is their number times the length, relative to this run.`;
    fill(
      section,
      heading(title, [explanation, ...assumptions].join(" ")),
      h("div", { class: "columns" }, chart, h("div", {}, table, more)),
    );

    const colour = palette();
    const line = (/** @type {string} */ name) => ({
      stroke: colour(name),
      width: 2.5,
      points: { show: true, size: 7, fill: colour(name) },
    });
    const [numbers, lengths] = [points.map(([number]) => number), points.map(([, ns]) => ns)];
    /** @type {uPlot.Options} */
    const options = {
      width: chart.clientWidth,
      height: 300,
      padding: [12, 0, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      series: [{}, line(LENGTH), { ...line(COST), scale: "cost", dash: [6, 4] }],
      scales: {
        x: { time: false },
        y: { range: [0, 1.05 * Math.max(...lengths)] },
        cost: { range: [0, 1.05 * Math.max(...costs)] },
      },
      axes: [
        { ...axisStyle(), size: 32, label: title, splits: numbers.map(Math.log2), values: numbers.map(count) },
        { ...timeAxis(), label: "Length of the run" },
        {
          ...axisStyle(),
          scale: "cost",
          side: 1,
          label: "Cost",
          grid: { show: false },
          values: (_, at) => at.map(times),
        },
      ],
    };
    plot = new uPlot(options, [numbers.map(Math.log2), lengths, costs], chart);
  };
}
