// The selected operator's facts, in a bar that stays in sight.

import { button, facts, fill, h, swatch } from "#web/dom.js";
import { count, duration, percent, share } from "#web/format.js";
import { name } from "#web/names.js";

/** @type {import("#web/app.js").View} */
export const selection = (section, app) => () => {
  const { run } = app;
  const operator = run.operators.get(app.operator ?? "");
  section.hidden = !app.operator;
  section.ariaLabel = `The selected ${run.words.operator[0]}`;
  if (!app.operator) return;
  const busiest = operator?.busiest.map(
    ([worker, ns]) => `${run.worker(worker)} ${percent(share(ns, operator.busy_ns))}`,
  );
  fill(
    section,
    h(
      "div",
      {},
      h(
        "h3",
        { class: "part", title: run.title(app.operator) },
        swatch(run.colour(app.operator, app.operator)),
        name(run.title(app.operator)),
        h("small", {}, run.note(app.operator)),
      ),
      h("p", { class: "note", title: operator?.whereabouts }, operator?.whereabouts),
    ),
    operator &&
      facts(
        [
          [run.measure, percent(run.weight(operator))],
          ["Busy", duration(operator.busy_ns)],
          ["Longest", operator.longest_ns > 0 && duration(operator.longest_ns)],
          [
            "Records in → out",
            operator.records_in + operator.records_out > 0 &&
              `${count(operator.records_in)} → ${count(operator.records_out)}`,
          ],
          ["Busiest on", busiest?.join(", ")],
        ],
        "figures",
      ),
    button("selection-clear", () => app.select(null), { title: "Escape" }, "Clear"),
  );
};
