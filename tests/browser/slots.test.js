// The chart of a Spark run's length and cost against its slots.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { dataOf, open, tautline } from "./support.js";

const dataset = (name) => fileURLToPath(new URL(`../../datasets/${name}`, import.meta.url));

test("it gives the lengths that what-if predicts, and their costs", async (t) => {
  const log = dataset("spark-skewed-join");
  tautline("report", log, "-o", "slots.html");
  const page = await open(t, "slots.html");
  const predicted = JSON.parse(tautline("what-if", log, "--workers", "2", "--format", "json"));
  assert.deepEqual((await dataOf(page)).slots.points[1], [2, predicted.predicted_ns]);
  assert.match(await page.locator("#slots tr.selected").innerText(), /^4\s.*as recorded\s+1×$/);
  const cost = Number(((2 * predicted.predicted_ns) / (4 * predicted.duration_ns)).toFixed(2));
  assert.equal(await page.locator("#slots tbody tr:nth-child(2) td:last-child").innerText(), `${cost}×`);
  assert(await page.locator("#slots canvas").isVisible());
});

test("a run without tasks has no such chart", async (t) => {
  tautline("report", dataset("relay"), "-o", "no-slots.html");
  assert(await (await open(t, "no-slots.html")).locator("#slots").isHidden());
});
