// A report, used the way that a reader uses it.

import assert from "node:assert/strict";
import { before, test } from "node:test";

import { isFirefox } from "./launch.js";
import {
  binary,
  clipped,
  dataOf,
  doubleClick,
  oneLine,
  open,
  press,
  report,
  rows,
  shell,
  tautline,
  text,
} from "./support.js";
import { MS, chain, relay } from "./traces.js";

const names = async (page) =>
  (await page.locator("#operators tbody .name").allInnerTexts()).map((name) => name.replace(" in Iterate", ""));
const tip = async (page) => oneLine(await text(page, ".tooltip"));
const keys = async (page, ...all) => {
  for (const key of all) await page.keyboard.press(key);
};
const showing = (page) => text(page, "#timeline .range");

/** Clicks the middle of bar number `index` of `count`. */
async function clickBar(page, index, count) {
  const bars = page.locator("#epochs .u-over").first();
  await bars.click({ position: { x: ((index + 0.5) / count) * (await bars.boundingBox()).width, y: 100 } });
}

before(() => report("relay", relay()));

test("it opens on the answer", async (t) => {
  const page = await open(t, "relay.html");
  assert.equal(await text(page, "h1"), "Join in Iterate on worker 1 is 55% of the critical path.");
  assert.match(await text(page, ".lead"), /twice as fast, the run would take 160 ms instead of 220 ms \(−27%\)/);
  assert.deepEqual(await rows(page, "#path"), [
    "Join in Iterate 55% 50%",
    "Parse 18% 17%",
    "Messages in flight 18%",
    "Write 9% 8%",
    "Log 0% 25%",
    "worker 1 55% 50%",
    "worker 0 27% 50%",
  ]);
  const path = await page.locator("#path").boundingBox();
  assert(path.y + path.height < 768, "the path is on the first screen");
  assert.equal((await rows(page, "#what-if"))[0], "Join in Iterate −14% −27% −41% −45%");
  assert.equal((await rows(page, "#waits .matrix"))[0], "worker 0 – 80.0 ms 20.0 ms");
  assert(await page.locator("#omissions").isHidden());
});

test("a real recording shows the findings that analyze gives", async (t) => {
  const printed = tautline("record", "--format", "json", "-o", "real", "--", binary("skewed-join"), "-w2");
  const { headline, findings, timing } = JSON.parse(printed);
  tautline("report", "real", "-o", "real.html");
  const page = await open(t, "real.html");
  assert.equal(await text(page, "h1"), headline);
  assert.deepEqual(
    await page.locator("#findings h3").allInnerTexts(),
    findings.map((finding) => finding.title),
  );
  assert.equal(await text(page, "#timeline h2"), `Epoch ${timing.slowest[0].epoch}`);
  assert.match(await text(page, "#dataflow"), /SkewedJoin/);

  // Each lane is covered up to its last idle run, and the path to the window's end.
  for (const { lanes, path, start_ns, end_ns } of (await dataOf(page)).timelines) {
    const ends = lanes.map((lane) => lane.spans.reduce((sum, span) => sum + span[0], 0));
    assert(Math.max(...ends) <= end_ns - start_ns);
    assert(Math.max(...ends) >= (path.at(-1)?.[2] ?? 0));
  }
});

test("clicking an epoch opens its timeline, which zooms, pans and explains itself", async (t) => {
  const page = await open(t, "relay.html");
  await clickBar(page, 4, 20);
  assert.equal(await text(page, "#timeline h2"), "Epoch 4");
  await clickBar(page, 13, 20);
  assert.equal(await text(page, "#timeline h2"), "Epoch 13");
  assert.equal(await showing(page), "Showing 30.0 ms of 30.0 ms");

  const canvas = page.locator("#timeline canvas");
  const hover = async (x, y) => {
    await canvas.hover({ position: { x, y } });
    return tip(page);
  };
  assert.equal(
    await hover(600, 96),
    "Join in Iterate On worker 1 Activity processing Duration 25.0 ms Records 100 Slack in the run 0 ns On this epoch's critical path",
  );
  assert.match(await hover(600, 48), /^Waiting for another worker On worker 0 Duration 24.0 ms$/);
  assert.match(await hover(210, 48), /^Log .* Duration 3.00 ms .* Slack in the run 24.0 ms$/);

  await press(page, "#timeline", "Zoom in");
  assert.equal(await showing(page), "Showing 15.0 ms of 30.0 ms");
  assert.match(await hover(100, 48), /^Waiting/);
  await page.mouse.down();
  await page.mouse.move(1200, (await canvas.boundingBox()).y + 48, { steps: 4 });
  await page.mouse.up();
  assert.match(await hover(100, 48), /^Parse/);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -100);
  await page.keyboard.up("Control");
  await page.getByText("Showing 10.1 ms").waitFor();
  await press(page, "#timeline", "Fit");
  assert.equal(await showing(page), "Showing 30.0 ms of 30.0 ms");
});

test("dragging over the epochs zooms in on them", async (t) => {
  const page = await open(t, "relay.html");
  await page.locator("#epochs .u-over").first().scrollIntoViewIfNeeded();
  const { x, y, width } = await page.locator("#epochs .u-over").first().boundingBox();
  await page.mouse.move(x + (2.5 / 20) * width, y + 50);
  await page.mouse.down();
  await page.mouse.move(x + (5.5 / 20) * width, y + 50, { steps: 4 });
  await page.mouse.up();
  assert.equal(await text(page, "#timeline h2"), "Epoch 13");
  await clickBar(page, 1, 4);
  assert.equal(await text(page, "#timeline h2"), "Epoch 3");
  await press(page, "#epochs", "Reset zoom");
  await clickBar(page, 1, 20);
  assert.equal(await text(page, "#timeline h2"), "Epoch 1");
});

test("the table sorts and searches", async (t) => {
  const page = await open(t, "relay.html");
  assert.deepEqual(await names(page), ["Join", "Parse", "Write", "Log", "Iterate"]);
  await press(page, "#operators", "Busy");
  assert.deepEqual(await names(page), ["Join", "Log", "Parse", "Write", "Iterate"]);
  await press(page, "#operators", "Busy");
  assert.deepEqual(await names(page), ["Iterate", "Write", "Parse", "Log", "Join"]);
  assert.equal(await text(page, "[aria-sort=ascending]"), "Busy");
  await press(page, "#operators", "Operator");
  await page.locator("#operators input").fill("ITER");
  assert.deepEqual(await names(page), ["Iterate", "Join"]);
});

test("a scope folds, and selecting an operator selects it everywhere", async (t) => {
  const page = await open(t, "relay.html");
  const join = page.locator("#dataflow").getByRole("button", { name: "Join" });
  assert(await join.isVisible());
  await press(page, "#dataflow", "Fold Iterate");
  assert(await join.isHidden());

  const pictures = () =>
    page.locator("#epochs canvas, #timeline canvas").evaluateAll((all) => all.map((one) => one.toDataURL()));
  const [bars, , lanes] = await pictures();
  await press(page, "#operators", "Join");
  for (const view of ["#path", "#epochs", "#timeline", "#dataflow", "#operators", "#waits", "#what-if"]) {
    assert.equal(await page.locator(view).getByRole("button", { name: "Join", pressed: true }).count(), 1, view);
  }
  assert.match(await text(page, "#selection"), /Join in Iterate/);
  const after = await pictures();
  assert(after[0] !== bars && after[2] !== lanes, "the charts are drawn anew");
  await page.keyboard.press("Escape");
  assert(await page.locator("#selection").isHidden());
});

test("the keyboard reaches the epochs, the timeline and the operators", async (t) => {
  const page = await open(t, "relay.html");
  const tabTo = async (selector) => {
    for (let presses = 0; !(await page.locator(`${selector}:focus`).count()); presses++) {
      assert(presses < 60, `Tab never reaches ${selector}`);
      await page.keyboard.press("Tab");
    }
  };
  await tabTo("#epochs .chart");
  await page.keyboard.press("ArrowRight");
  assert.equal(await text(page, "#timeline h2"), "Epoch 14");
  await tabTo("#timeline canvas");
  await keys(page, "n", "n", "+", "Enter");
  assert.equal(await showing(page), "Showing 5.00 ms of 10.0 ms");
  assert.equal(await text(page, "#selection h3"), "Join in Iterate");
  await tabTo("#operators tbody tr:nth-child(2) button");
  await page.keyboard.press("Enter");
  assert.equal(await text(page, "#selection h3"), "Parse");
  assert.match(await text(page, "#operators :focus"), /^Parse/);
});

test("a name that looks like markup stays text", async (t) => {
  const name = "</script><img src=x onerror=alert(1)><!--";
  const words = { name, worker: "<b>rank", operator: "<i>stage", epoch: "<u>job" };
  const page = await open(t, report("<img src=x>", relay({ name, words })));
  assert.equal(await text(page, "h1"), `${name} in Iterate on <b>rank 1 is 55% of the critical path.`);
  await press(page, "#operators", name);
  await page.locator("#timeline canvas").hover({ position: { x: 600, y: 96 } });
  for (const place of ["#path", "#epochs", "#dataflow", "#operators", "#what-if", "#selection", ".tooltip"]) {
    assert((await text(page, place)).includes("</script><img src"), place);
  }
  assert.equal(await page.locator("img, u").count(), 0);
});

test("it uses the engine's words", async (t) => {
  const words = { name: "spark", worker: "slot", operator: "stage", epoch: "job" };
  const page = await open(t, report("words", relay({ words })));
  assert.equal(await text(page, "#timeline h2"), "Job 13");
  assert.doesNotMatch(await text(page, "body"), /worker|operator|epoch/i);
});

test("problems and clock corrections are on the first screen", async (t) => {
  const trace = relay({ shifts: [0, 7 * MS] });
  trace.record(0, 0, "DataMessage", "Sent", { remote_worker: 1, channel_id: 9, epoch: 0 });
  const page = await open(t, report("flawed", trace));
  const problems = await text(page, "#problems");
  assert.match(problems, /Unmatched send \(1\)/);
  assert.match(problems, /Clock skew \(1\).* worker 1 back by 7\.00 ms/);
  assert.equal((await text(page, "main")).match(/7\.00 ms\b.*clock|clock.*7\.00 ms/gi).length, 1);
  assert.doesNotMatch(await text(page, "main"), /`/);
  assert((await page.locator("#problems").boundingBox()).y < 300);
});

test("a thousand operators fold into a readable graph, and any one can be found", async (t) => {
  const page = await open(t, report("chain", chain()));
  const nodes = page.locator("#dataflow .node");
  assert((await nodes.count()) < 20);
  assert((await nodes.filter({ hasText: "Filter 333" }).boundingBox()).height > 28);
  await page.locator("#operators input").fill("reduce 870");
  await press(page, "#operators", "Reduce 870");
  assert.equal(await text(page, "#dataflow .selected span"), "Reduce 870");
  assert((await nodes.count()) < 40);
});

test("with many epochs it says what is left out, and the command that it gives works", async (t) => {
  const page = await open(t, report("long", relay({ epochs: 3000, slow: [1234] })));
  assert.equal(await text(page, "#timeline h2"), "Epoch 1234");
  const omissions = await text(page, "#omissions");
  assert.match(omissions, /Timelines are kept for \d+ of the 3000 epochs/);
  assert.match(omissions, /Each bar of the chart stands for 8 epochs/);

  const command = omissions.match(/tautline (report .*)/)[1].replace("FIRST..LAST", "77..77");
  shell(`tautline ${command}`);
  const part = await open(t, "part.html");
  assert.equal(await text(part, "#timeline h2"), "Epoch 77");
  assert.match(await text(part, "#timeline"), /Slack here is local/);
});

test("fixed windows, and a run that takes no time", async (t) => {
  const windows = await open(t, report("windows", relay(), "--window", "50ms"));
  assert.match(await text(windows, "#path thead"), /Participation/);
  assert.match(await text(windows, "#timeline h2"), /^The window from/);

  const instant = relay({ epochs: 0 });
  instant.work(0, 1, 0, 0);
  assert.match(await text(await open(t, report("instant", instant)), "h1"), /takes no time/);
});

test("the theme follows the system, and can be switched", async (t) => {
  const page = await open(t, "relay.html", { colorScheme: "dark", viewport: { width: 800, height: 600 } });
  // Firefox cannot be told what the system prefers.
  if (isFirefox) await press(page, ".top", "Dark theme");
  const lightness = () =>
    page.evaluate(() => Number(getComputedStyle(document.documentElement).backgroundColor.match(/\d+/)));
  assert((await lightness()) < 50);
  await press(page, ".top", "Light theme");
  assert((await lightness()) > 200);
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "nothing sticks out");
});

test("new data keeps the selection, the zoom, the sort and the folds", async (t) => {
  const later = await dataOf(await open(t, report("later", relay({ epochs: 40 }))));
  const page = await open(t, "relay.html");
  await page.evaluate(
    async (data) => {
      window.mounted = (await import("#web/app.js")).mount(document.body);
      window.mounted.update(data);
    },
    await dataOf(page),
  );
  await clickBar(page, 4, 20);
  await press(page, "#timeline", "Zoom in");
  await press(page, "#dataflow", "Fold Iterate");
  await press(page, "#operators", "Busy");
  await press(page, "#operators", "Parse");

  await page.evaluate((data) => window.mounted.update(data), later);
  assert.match(await text(page, "h1"), /is 52% of/);
  assert.equal(await text(page, "#timeline h2"), "Epoch 4");
  assert.equal(await showing(page), "Showing 5.00 ms of 10.0 ms");
  assert.equal(await page.locator("#dataflow [aria-expanded=false]").count(), 1);
  assert.deepEqual((await names(page)).slice(0, 2), ["Join", "Log"]);
  assert.equal(await text(page, "#selection h3"), "Parse");
});

test("a scope can be selected in the graph, and a drag on its title does not fold it", async (t) => {
  const page = await open(t, "relay.html");
  const title = page.locator("#dataflow [data-key=box-10]");
  assert.equal(oneLine(await title.innerText()), "Iterate 55%");
  for (const handle of [title, page.locator("#dataflow .fold")]) {
    await handle.hover();
    const { x, y, height } = await handle.boundingBox();
    await page.mouse.move(x + 4, y + height / 2);
    await page.mouse.down();
    await page.mouse.move(x + 16, y + height / 2, { steps: 3 });
    await page.mouse.up();
  }
  assert.equal(await page.locator("#dataflow [aria-expanded=true]").count(), 1);
  assert(await page.locator("#selection").isHidden());
  await title.click();
  assert.equal(oneLine(await text(page, "#selection h3")), "Iterate (own time)");
});

test("a double click keeps the selection", async (t) => {
  const page = await open(t, "relay.html");
  await doubleClick(page.locator("#operators").getByRole("button", { name: "Parse" }));
  assert.equal(await text(page, "#selection h3"), "Parse");
  await doubleClick(page.locator("#timeline canvas"), { position: { x: 600, y: 96 } });
  assert.equal(await showing(page), "Showing 10.0 ms of 30.0 ms");
  assert.equal(await text(page, "#selection h3"), "Parse");
});

test("search finds every label that the page shows", async (t) => {
  const page = await open(t, "relay.html");
  for (const label of ["Join in Iterate #2", "Iterate/Join", "#2", "join IN it"]) {
    await page.locator("#operators input").fill(label);
    assert.deepEqual(await names(page), ["Join"], label);
  }
});

test("keys reach what is off the path, and a zoom keeps the chosen activation", async (t) => {
  const page = await open(t, "relay.html");
  await page.locator("#timeline canvas").focus();
  await keys(page, "n", "Shift+ArrowRight");
  await page.evaluate(
    () => new Promise((done) => (addEventListener("scroll", () => done(), { once: true }), scrollBy(0, -10))),
  );
  assert.match(await tip(page), /^Log On worker 0 .* Duration 3.00 ms/);
  await keys(page, "+", "+", "+");
  assert.match(await tip(page), /^Log /);
  await keys(page, "ArrowDown");
  assert.match(await tip(page), /^Join in Iterate On worker 1/);
  await keys(page, "0", "m");
  assert.match(await tip(page), /^Data message/);

  for (const key of ["fold-10", "dataflow-in", "sort-2", "slowest-1", "row-3", "wait 0 1"]) {
    await page.locator(`[data-key="${key}"]`).focus();
    await keys(page, "Enter");
    assert.equal(await page.evaluate(() => document.activeElement.dataset.key), key);
  }
});

test("every epoch can be reached, even those that share a bar", async (t) => {
  const page = await open(t, report("crowd", relay({ epochs: 1300, slow: [700, 701, 702] })));
  for (const epoch of [700, 701, 702]) {
    await press(page, "#epochs", `#${epoch}`);
    assert.equal(await text(page, "#timeline h2"), `Epoch ${epoch}`);
    assert.equal(await showing(page), "Showing 30.0 ms of 30.0 ms");
  }
  await page.getByPlaceholder("Go to #").fill("41");
  await keys(page, "Enter");
  assert.equal(await text(page, "#timeline h2"), "Epoch 41");
  shell(await text(page, "#timeline code"));
  assert.equal(await text(await open(t, "part.html"), "#timeline h2"), "Epoch 41");
});

test("long names keep what tells them apart, and nothing is clipped at 1,024 pixels", async (t) => {
  const trace = relay();
  const long = (part) =>
    `shop::pipeline::stages::nightly::aggregate::<Vec<String>>::${part}::with_a_long_tail::{closure}`;
  trace.lines = trace.lines.filter((line) => ![1, 3, 4].includes(line.fact?.operator?.operator_id));
  Object.entries({ 1: "parse", 3: "log", 4: "write" }).forEach(([id, part]) => trace.operator(Number(id), long(part)));
  const page = await open(t, report("names", trace), { viewport: { width: 1024, height: 768 } });
  for (const view of ["#path", "#epochs", "#dataflow", "#operators", "#what-if"]) {
    assert.match(await text(page, view), /…[^\n]*parse[^]*…[^\n]*write|…[^\n]*write[^]*…[^\n]*parse/, view);
  }
  assert.deepEqual(await clipped(page), []);
});
