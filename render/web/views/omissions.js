// What the page leaves out to stay small, and the commands that get it.

import { fill, h } from "#web/dom.js";
import { count, counted } from "#web/format.js";

/** @type {import("#web/app.js").View} */
export const omissions = (section, app) => () => {
  const { run } = app;
  const { page, words } = run;
  const thinned = page.timelines.filter((one) => one.resolution_ns || one.arrows_left_out || one.lanes_left_out);
  const range = page.window_ns === null ? "--epoch-range FIRST..LAST" : "--from TIME --to TIME";
  const [each, json] = [page.series[0]?.count ?? 0, run.command("analyze", "--format json")];
  /** @type {[when: boolean, what: string, command: string | null][]} */
  const all = [
    [
      page.timelines.length < page.windows,
      `Timelines are kept for ${count(page.timelines.length)} of the ${counted(page.windows, words.window)}.`,
      run.command("report", `${range} -o part.html`),
    ],
    [each > 1, `Each bar of the chart stands for ${counted(each, words.window)}.`, run.command("analyze", "--epochs")],
    [
      thinned.length > 0,
      `In ${counted(thinned.length, ["timeline", "timelines"])}, short activities are merged or lesser marks left out.`,
      run.command("export", "--to perfetto -o trace.json"),
    ],
    [
      page.operators_left_out > 0,
      `${counted(page.operators_left_out, words.operator)} with the least time are not listed.`,
      json,
    ],
    [page.channels_left_out > 0, `${count(page.channels_left_out)} channels are not drawn.`, json],
    [
      page.waiters.length < page.worker_count,
      `The waits are those among ${page.waiters.length} of the ${counted(page.worker_count, words.worker)}.`,
      json,
    ],
  ];
  const items = all.map(
    ([when, what, command]) => when && h("li", {}, what, command && [" For more: ", h("code", {}, command)]),
  );
  section.hidden = !items.some(Boolean);
  fill(section, h("h2", {}, "Left out to keep the page small"), h("ul", { class: "note" }, items));
};
