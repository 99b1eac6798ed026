// The pages that compare runs: a batch's index, and the diff.

import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { clipped, oneLine, open, press, repository, rows, scratch, tautline, text } from "./support.js";
import { relay } from "./traces.js";

const dataset = (name) => join(repository, "datasets", name);

test("a batch's index compares the runs, names the bad one, and leads to each report", async (t) => {
  const batch = ["report", "monday.jsonl", "tuesday.jsonl", "wednesday #1.jsonl", "-o", "week"];
  for (const day of ["monday", "tuesday"]) relay().save(scratch(`${day}.jsonl`));
  relay({ join: 9 }).save(scratch("wednesday #1.jsonl"));
  tautline(...batch);
  relay({ epochs: 0 }).save(scratch("tuesday.jsonl"));
  tautline(...batch);
  assert(!existsSync(scratch("week/tuesday.html")), "the earlier batch's report is gone");

  const page = await open(t, "week/index.html");
  assert.match(await text(page, "h1"), /from 220 ms to 296 ms \(\+35%\)/);
  assert.match(await text(page, ".lead"), /Join in Iterate changed the most: from 120 ms to 196 ms/);
  assert.match((await rows(page, "#runs"))[1], /^tuesday.jsonl No report: .*no records/);

  const bars = page.locator("#trend .u-over");
  const { x, y, width } = await bars.boundingBox();
  const middle = async () => (await bars.hover({ position: { x: 0.55 * width, y: 50 } }), text(page, ".tooltip b"));
  assert.equal(await middle(), "tuesday.jsonl: no result");
  await page.mouse.down();
  await page.mouse.move(x + 0.9 * width, y + 50, { steps: 4 });
  await page.mouse.up();
  assert.equal(await middle(), "wednesday #1.jsonl: 296 ms");
  await press(page, "#trend", "Reset zoom");
  assert.equal(await middle(), "tuesday.jsonl: no result");

  await page.getByRole("link", { name: "wednesday" }).click();
  await page.getByRole("heading", { name: "is 66% of the critical path" }).waitFor();
  await page.getByRole("link", { name: "All runs" }).click();
  await page.getByRole("heading", { name: "Trend" }).waitFor();
});

test("two runs whose folders have the same name are told apart, and one that was killed is not compared", async (t) => {
  for (const day of ["monday", "tuesday"]) {
    mkdirSync(scratch(day));
    cpSync(dataset("relay"), scratch(`${day}/run`), { recursive: true });
  }
  for (const file of ["worker-0.taut", "worker-1.taut"].map((name) => scratch(`tuesday/run/${name}`))) {
    truncateSync(file, statSync(file).size - 3);
  }
  tautline("report", "monday/run", "tuesday/run", "-o", "days");
  const index = await open(t, "days/index.html");
  assert.equal(await text(index, "h1"), "tuesday/run is incomplete, and not compared.");
  const links = await index.locator("#runs a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
  assert.deepEqual(links, ["monday-run.html", "tuesday-run.html"]);

  tautline("diff", "monday/run", "tuesday/run", "-o", "killed.html");
  const headline = await text(await open(t, "killed.html"), "h1");
  assert.match(headline, /incomplete/);
  assert.doesNotMatch(headline, /% shorter/);
});

test("the diff's tables can be read at 820 pixels", async (t) => {
  tautline("diff", dataset("iterate-reduce"), dataset("decoy"), "-o", "diff.htm");
  const page = await open(t, "diff.htm", { viewport: { width: 820, height: 768 } });
  assert.deepEqual(await clipped(page), []);
  const name = page.locator("tr", { hasText: "LeastLabel" }).locator("> :first-child");
  assert.equal(oneLine(await name.innerText()), "LeastLabel in Iterate");
  assert((await name.boundingBox()).height < 60, "a name takes two lines at most");
});
