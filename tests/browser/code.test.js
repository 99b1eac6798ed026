// The flame graph and the source, used the way that a reader uses them.

import assert from "node:assert/strict";
import { before, test } from "node:test";
import { writeFileSync } from "node:fs";

import { open, rows, scratch, tautline } from "./support.js";

const MS = 1_000_000;
const MARKUP = `name.clone() // </script><img src=x onerror="console.error('ran')">`;
const place = (line) => ({ file: "src/main.rs", line, column: 0 });

/**
 * Worker 0 reduces for 100 ms: 60 in `String::clone` and 40 in `rank`. Beside it, workers 1 and 2
 * each audit for 75 ms. Every millisecond has a sample.
 */
function trace() {
  const code = (kind, fields) => ({ fact: { code: { [kind]: fields } } });
  const frames = [
    ["shop::top::{closure}", 12],
    ["<alloc::string::String as core::clone::Clone>::clone"],
    ["alloc::slice::to_vec"],
    ["malloc"],
    ["shop::rank", 30],
    ["shop::audit", 50],
  ];
  const source = { 10: "rows.reduce(|_, input, output| {", 12: MARKUP, 30: "score * 2", 50: "log.push(row)" };
  const lines = [
    { fact: { operator: { operator_id: 1, name: "Reduce", call: "reduce", location: place(10) } } },
    { fact: { operator: { operator_id: 2, name: "Inspect", call: "inspect", location: place(49) } } },
    ...frames.map(([name, line], frame_id) =>
      code("frame", { frame_id, function: name, own: Boolean(line), location: line && place(line) }),
    ),
    ...[[0, 1, 2, 3], [0, 4], [5]].map((ids, stack_id) => code("stack", { stack_id, frames: ids })),
    ...Object.entries(source).map(([line, text]) => code("source", { file: "src/main.rs", line: Number(line), text })),
  ];
  for (const [local_worker, length] of [100, 75, 75].entries()) {
    const record = { local_worker, epoch: 0, activity_type: "Processing", operator_id: local_worker ? 2 : 1 };
    lines.push({ ...record, timestamp: 0, event_type: "Start" });
    for (let ms = 0; ms < length; ms++) {
      const stack = { stack_id: local_worker ? 2 : Number(ms >= 60), ns: MS };
      lines.push({ timestamp: (ms + 0.5) * MS, local_worker, sample: { stack } });
    }
    lines.push({ ...record, timestamp: length * MS, event_type: "End" });
  }
  return lines.map((line) => `${JSON.stringify(line)}\n`).join("");
}

before(() => {
  writeFileSync(scratch("code.jsonl"), trace());
  tautline("report", "code.jsonl", "-o", "code.html");
});

const boxes = (page) => page.locator(".flame button").allInnerTexts();
const box = (page, name) => page.locator(".flame").getByRole("button", { name });
const press = (page, name) => page.locator("#code").getByRole("button", { name, exact: true }).click();
const status = (page) => page.locator("#code [role=status]").innerText();
const listing = (page) => rows(page, ".source");
const width = async (page, name) =>
  Math.round((100 * (await box(page, name).boundingBox()).width) / (await page.locator(".flame").boundingBox()).width);

test("it shows the path, and on request all busy time", async (t) => {
  const page = await open(t, "code.html");
  assert.match(await page.locator("h1").innerText(), /Over half of that is String::clone, under main.rs:12\.$/);
  const reduce = ["reduce at src/main.rs:10", "top::{closure} main.rs:12"];
  assert.deepEqual(await boxes(page), ["All samples", ...reduce, "String::clone", "malloc", "shop::rank main.rs:30"]);
  assert.equal(await width(page, "String::clone"), 60);
  assert.deepEqual((await listing(page)).slice(0, 2), [`60% 12 ${MARKUP}`, "40% 30 score * 2"]);
  await press(page, "All frames");
  assert.equal(await width(page, "slice::to_vec"), 60);

  await press(page, "All busy time");
  assert.deepEqual([await width(page, "shop::audit"), await width(page, "String::clone")], [60, 24]);
  assert.deepEqual((await listing(page)).slice(0, 2), ["49", "60% 50 log.push(row)"]);
});

test("it zooms, searches and follows the selection", async (t) => {
  const page = await open(t, "code.html");
  await box(page, "shop::rank").click();
  assert.equal(await width(page, "shop::rank"), 100);
  assert.equal(await status(page), "shop::rank main.rs:30: 40% of the path, 40.0 ms, 40 samples.");
  assert.match(await page.locator("#selection h3").textContent(), /reduce at src\/main.rs:10/);
  assert.match(await page.locator(".source .chosen").innerText(), /score \* 2/);
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("Enter");
  assert.equal(await width(page, "shop::rank"), 40);

  await page.locator("#code input").fill("TO_VEC");
  assert.deepEqual(await page.locator(".flame .match").allInnerTexts(), ["slice::to_vec"]);
  assert.equal(await status(page), "Matches: 60% of the path, 60.0 ms, 60 samples.");
  await page.locator("#code input").fill("");

  await press(page, "All busy time");
  await page.locator("#operators").getByRole("button", { name: "inspect" }).click();
  assert.deepEqual(await boxes(page), ["All samples", "inspect at src/main.rs:49", "shop::audit main.rs:50"]);
  assert(!(await listing(page)).some((row) => row.includes("score")));
});

test("a flag leaves the source out, and the lines' shares in", async (t) => {
  tautline("report", "code.jsonl", "--no-source", "-o", "bare.html");
  const page = await open(t, "bare.html");
  assert(!(await page.content()).includes("score * 2"));
  assert.deepEqual((await listing(page)).slice(0, 2), ["60% 12", "40% 30"]);
});
