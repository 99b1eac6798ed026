// What the page leaves out to stay small, and the commands that get it.

import { command } from "#web/commands.js";
import { fill, h } from "#web/dom.js";
import { count, counted } from "#web/format.js";

/** @type {import("#web/app.js").View} */
export const omissions = (section, app) => () => {
  const { run } = app;
  const { page, words } = run;
  const thinned = page.timelines.filter((one) => one.resolution_ns || one.arrows_left_out || one.lanes_left_out);
  const kept = page.timelines.filter((one) => !run.isWhole(one)).length;
  const range = page.window_ns === null ? { epoch_range: "FIRST..LAST" } : { from: "TIME", to: "TIME" };
  const each = page.series[0]?.count ?? 0;
  /** @type {(name: string, flags: string, part?: typeof range) => (Node | string)[]} */
  const more = (name, flags, part) => command(page, " For more: ", name, flags, part);
  /** @type {[when: boolean, what: string, command: (Node | string)[]][]} */
  const all = [
    [
      kept < page.windows,
      `Timelines are kept for ${count(kept)} of the ${counted(page.windows, words.window)}.`,
      more("report", "-o part.html", range),
    ],
    [each > 1, `Each bar of the chart stands for ${counted(each, words.window)}.`, more("analyze", "--epochs")],
    [
      thinned.length > 0,
      `In ${counted(thinned.length, ["timeline", "timelines"])}, short activities are merged or lesser marks left out.`,
      more("export", "--to perfetto -o trace.json"),
    ],
    [
      page.operators_left_out > 0,
      `${counted(page.operators_left_out, words.operator)} with the least time are not listed.`,
      more("analyze", "--format json"),
    ],
    [
      page.channels_left_out > 0,
      `${count(page.channels_left_out)} channels are not drawn.`,
      more("export", "--to dot -o dataflow.dot"),
    ],
    [
      page.waiters.length < page.worker_count,
      `The waits are those among ${page.waiters.length} of the ${counted(page.worker_count, words.worker)}.`,
      more("analyze", "--format json"),
    ],
  ];
  const items = all.map(([when, what, how]) => when && h("li", {}, what, how));
  section.hidden = !items.some(Boolean);
  fill(section, h("h2", {}, "Left out to keep the page small"), h("ul", { class: "note" }, items));
};
