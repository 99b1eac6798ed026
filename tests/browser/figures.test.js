// Every figure on a page agrees with the raw records, and with the command that gives it too.

import assert from "node:assert/strict";
import { copyFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { activations } from "./records.js";
import { clipped, dataOf, oneLine, open, repository, scratch, shell, tautline, text } from "./support.js";
import { relay } from "./traces.js";

const datasets = join(repository, "datasets");
const traces = process.env.TAUTLINE_TRACES;
const withTraces = { skip: !traces && "TAUTLINE_TRACES is not set" };
const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9, min: 60e9 };

/** Whether `shown`, such as `6.63 s`, is `ns` to its last digit. */
function says(shown, ns) {
  const [digits, unit] = shown.split(" ");
  return Math.abs(Number(digits) - ns / UNITS[unit]) <= 0.5001 * 10 ** -(digits.split(".")[1]?.length ?? 0);
}

function openReport(t, input, ...flags) {
  tautline("report", input, "-o", "report.html", ...flags);
  return open(t, "report.html", { viewport: { width: 1024, height: 768 } });
}

/** The different tooltips that the pointer gets all over the timeline, each as its title and its figures. */
const tooltips = (page) =>
  page.locator("#timeline canvas").evaluate((canvas) => {
    const [{ left, top, width, height }, found] = [canvas.getBoundingClientRect(), new Map()];
    for (let y = 40; y < Math.min(height, 280); y += 48) {
      for (let x = 0; x < width; x += 23) {
        canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: left + x, clientY: top + y }));
        const box = document.querySelector(".tooltip:not([hidden])");
        const figures = [...(box?.querySelectorAll("dt") ?? [])].map((it) => [
          it.textContent,
          it.nextSibling.textContent,
        ]);
        if (box) found.set(box.textContent, { title: box.firstChild.textContent, ...Object.fromEntries(figures) });
      }
    }
    return [...found.values()];
  });

/** Checks the tooltips of the open timeline against the records of `input`, and returns them. */
async function checkTooltips(page, input) {
  const [{ operators, workers, timelines }, all] = [await dataOf(page), activations(input)];
  const [{ start_ns, end_ns }] = timelines;
  const tips = (await tooltips(page)).filter((tip) => /processing|serialization/.test(tip.Activity) && !tip.Together);
  assert(tips.length > 0);
  for (const tip of tips) {
    const worker = workers.find(({ name }) => name === tip.On).id;
    const ids = operators.filter(({ title }) => title === tip.title).map(({ id }) => id);
    const own = tip.Duration ?? tip["Own time"];
    const fits = (it) =>
      it.worker === worker &&
      ids.includes(it.operator) &&
      it.start < end_ns &&
      it.end > start_ns &&
      says(own, it.own) &&
      says(tip["With nested activities"] ?? own, it.end - it.start);
    assert(all.some(fits), `no activation fits ${JSON.stringify(tip)}`);
  }
  return tips;
}

/** Runs the command beside each curve, and checks the curve and the headline's gain against it. */
async function checkCurves(page) {
  const { doubling, curves } = await dataOf(page);
  assert(curves.length > 0);
  for (const { operator, points } of curves) {
    await page.locator(`[data-key="curves-${operator}"]`).dispatchEvent("click");
    const command = await text(page, "#what-if code");
    const { predicted_ns } = JSON.parse(shell(`${command} --format json`));
    const shown = await page.locator("#what-if .selected td").nth(1).getAttribute("title");
    assert(says(shown, predicted_ns), `${command} gives ${predicted_ns} ns, and the page ${shown}`);
    assert.deepEqual(points[1], [0.5, predicted_ns]);
    if (operator !== doubling.operator) continue;
    const [, promised] = (await text(page, ".lead")).match(/would take (.*) instead/);
    assert(says(promised, predicted_ns), `${command} gives ${predicted_ns} ns, and the headline ${promised}`);
  }
  assert(curves.some(({ operator }) => operator === doubling.operator));
}

for (const { name } of readdirSync(datasets, { withFileTypes: true }).filter((entry) => entry.isDirectory())) {
  test(`the report of ${name} agrees with its records and with the commands`, async (t) => {
    const input = join(datasets, name);
    const page = await openReport(t, input);
    const analysis = JSON.parse(tautline("analyze", input, "--format", "json"));
    assert.equal(await text(page, "h1"), analysis.headline);
    assert.deepEqual(await clipped(page), []);
    assert.doesNotMatch(await text(page, "main"), /`|\b(null|undefined|NaN)\b/);
    const { operators, findings } = await dataOf(page);
    const gains = (all) => all.map((finding) => finding.gain_ns ?? null);
    assert.deepEqual(gains(findings), gains(analysis.findings));
    for (const { title, longest_ns, busy_ns } of operators) assert(longest_ns <= busy_ns, title);
    await checkTooltips(page, input);
    await checkCurves(page);
  });
}

test("a printed command reads the same part of the run as the page", async (t) => {
  const input = join(datasets, "iterate-reduce");
  await checkCurves(await openReport(t, input, "--epoch-range", "3..7", "--each-dataflow"));
  await checkCurves(await openReport(t, input, "--from", "100ms", "--to", "250500us"));

  relay().save(scratch("piped.jsonl"));
  shell("cat piped.jsonl | tautline report - -o piped.html");
  const page = await open(t, "piped.html");
  assert.match(await text(page, "#what-if"), /came through a pipe, so save it first as TRACE/);
  copyFileSync(scratch("piped.jsonl"), scratch("TRACE"));
  await checkCurves(page);
});

test("a Spark job's straggler has its whole length, and its stage a colour and a parent", async (t) => {
  const page = await openReport(t, join(datasets, "spark-skewed-key"));
  assert.match(await text(page, "#timeline h2"), /^Job 0/);
  assert((await tooltips(page)).some((tip) => (tip.Duration ?? tip["Own time"]) === "6.63 s"));
  assert.deepEqual((await dataOf(page)).channels, [["0", "1"]]);
  const stage = page.locator("#dataflow .node", { has: page.locator("[data-key=box-1]") });
  assert.match(oneLine(await stage.innerText()), /\d+% own$/);
  assert.match(await stage.getAttribute("style"), /--heat-share: 100%/);
});

test("an MPI call that spans many windows has its whole length", withTraces, async (t) => {
  const input = join(traces, "otf2", "casita_4_mpi_ls_barr");
  const tips = await checkTooltips(await openReport(t, input), input);
  assert(tips.some((tip) => tip.Duration === "10.1 s"));
});

test("every job of a Spark log is counted", withTraces, async (t) => {
  const page = await openReport(t, join(traces, "spark", "nds_q72_dataproc_2_2.zstd"));
  assert.match(oneLine(await text(page, "#answer .figures")), /Jobs 49\b/);
  assert.deepEqual(await clipped(page), []);
});
