// What-if curves: the replayed run's length as each of the top operators gets faster.

import { axisStyle, timeAxis } from "#web/chart.js";
import { command } from "#web/commands.js";
import { fill, h, heading, palette } from "#web/dom.js";
import { capitalized, change, duration } from "#web/format.js";
import uPlot from "#web/vendor/uplot.js";
import { partButton } from "#web/views/path.js";

/** @param {number} saved The share of an operator's time that is saved. */
const speed = (saved) => (saved === 1 ? "Free" : saved ? `${Number((1 / (1 - saved)).toFixed(2))}×` : "As is");

/** @type {import("#web/app.js").View} */
export function curves(section, app) {
  /** @type {uPlot | undefined} */
  let plot;
  section.className = "card";

  return () => {
    const { run, operator: selected } = app;
    const { curves: all, replayed_ns: now, paced, live } = run.page;
    plot?.destroy();
    plot = undefined;
    section.hidden = !all.length;
    if (section.hidden) return;

    const savings = all[0].points.map(([saved]) => saved);
    const head = ["If this were faster", ...savings.map(speed)].map((text) => h("th", { scope: "col" }, text));
    const rows = all.map(({ operator, points }) =>
      h(
        "tr",
        { class: operator === selected ? "selected" : null },
        h("th", { scope: "row" }, partButton(app, operator, "curves", run.note(operator, "all"))),
        points.map(([, ns]) => h("td", { title: duration(ns) }, change(now, ns))),
      ),
    );
    const argument = selected ?? all[0].operator;
    const subject = live ? "stretch" : "run";
    const explanation =
      `${capitalized(run.replayed)} is replayed with one ${run.words.operator[0]} faster. Where a curve flattens, something else holds the run up.` +
      (paced ? " The input keeps to a schedule, so faster work mostly waits longer." : "");
    const chart = h("div", { class: "chart", role: "img", "aria-label": "The figures of the table, as curves" });
    const table = h("table", { class: "data" }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows));
    const more = h("p", { class: "note" }, command(run.page, "For any factor: ", "what-if", `--speedup ${argument}=2`));
    fill(section, heading("What if", explanation), h("div", { class: "columns" }, chart, h("div", {}, table, more)));

    const colour = palette();
    const anySelected = all.some(({ operator }) => operator === selected);
    const series = all.map(({ operator }) => {
      const stroke = colour(run.colour(operator, selected));
      const alpha = anySelected && operator !== selected ? 0.25 : 1;
      return { stroke, alpha, width: 2.5, points: { show: true, size: 7, fill: stroke } };
    });
    /** @type {uPlot.Options} */
    const options = {
      width: chart.clientWidth,
      height: 260,
      padding: [12, 20, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      series: [{}, ...series],
      scales: { x: { time: false }, y: { range: [0, 1.05 * now] } },
      axes: [
        {
          ...axisStyle(),
          size: 32,
          gap: 12,
          label: `Speed of the ${run.words.operator[0]}`,
          splits: [0, ...savings],
          values: (_, at) => at.map(speed),
        },
        { ...timeAxis(), label: `Length of the ${subject}` },
      ],
    };
    plot = new uPlot(
      options,
      [[0, ...savings], ...all.map(({ points }) => [now, ...points.map(([, ns]) => ns)])],
      chart,
    );
  };
}
