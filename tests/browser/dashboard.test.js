// The dashboard, in a real browser, while real programs run.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { binary, oneLine, press, rows, scratch, text } from "./support.js";
import { endless, rewind, saveAndCompare, screenshot, sees, stretch, watch } from "./watching.js";

test("it follows the bottleneck as it moves, and an alert fires and resolves", async (t) => {
  const rule = ['name = "<b>Encrypt</b> dominates"', 'measure = "path_share"', 'select = { operator = "Encrypt" }'];
  writeFileSync(scratch("rules.toml"), ["[[rule]]", ...rule, 'above = "40%"', "for = 10"].join("\n"));
  const { page } = await watch(t, "--rules", "rules.toml", "--", ...endless("moving-bottleneck"));

  await sees(page, "h1", "Compress");
  await sees(page, "h1", "Encrypt");
  await sees(page, ".lead", /With Encrypt.* twice as fast, this stretch would take/);
  await sees(page, ".banner.alert", "<b>Encrypt</b> dominates");
  await press(page, ".top", "Pause");
  await sees(page, "#stretch", "Paused");
  const paused = await text(page, "main");
  await screenshot(page, "firing");

  // Alerts stay live while the page is paused.
  await page.locator(".banner.alert:visible").waitFor({ state: "detached", timeout: 60_000 });
  await page.locator("#alerts summary").click();
  await sees(page, "#alerts li", "resolved at");
  assert.equal(await text(page, "main"), paused);
  const saved = await saveAndCompare(t, page);
  assert.match(await saved.locator("#alerts").textContent(), /<b>Encrypt<\/b> dominates: at .*, resolved at/);

  for (const seconds of [2, 3]) {
    await rewind(page, seconds * 1e9);
    await sees(page, "#stretch", ` to ${seconds}.`);
    await saveAndCompare(t, page);
  }
  const before = await stretch(page);
  await page.getByRole("button", { name: "Rewind to it" }).last().click();
  await page.locator("#stretch", { hasNotText: before }).waitFor();
  await saveAndCompare(t, page);

  await page.getByLabel("How much to show").selectOption("Last 1 min");
  await press(page, ".top", "Resume");
  await sees(page, "#stretch", "Live: 0 ns to");
  await page.locator("#operators tbody button").first().dispatchEvent("click");
  await press(page, ".top", "Reset");
  await sees(page, "#stretch", /Live: [1-9]/);
  assert(await page.locator("#selection").isHidden());
});

test("a stall is named, gets no advice, and outlasts the run", async (t) => {
  const { page, profiler } = await watch(t, "--max-stall", "1s", "--", ...endless("stuck-input"));
  await sees(page, ".banner.warning", /held by Input.* \(which feeds Prices.*\) on worker 1/);
  await sees(page, "#findings", "The run stalled");
  await page.locator("#alerts summary").click();
  await press(page, "#alerts", "Rewind to it");
  await sees(page, "#stretch", "Paused");
  await screenshot(page, "stalled");
  assert.doesNotMatch(await text(page, "body"), /null|twice as fast|Epoch 0 closed/);
  await press(page, ".top", "Resume");

  profiler.kill("SIGINT");
  await sees(page, ".banner.warning", "Stalled when it ended");
  await profiler.exited;
  await sees(page, "#findings", "The run stalled");
  assert.doesNotMatch(await text(page, "main"), /null|twice as fast|Epoch 0/);
  await sees(await saveAndCompare(t, page), ".banner.warning", "held by Input");
});

test("a profiler that does not answer is not shown as live", async (t) => {
  const { page, profiler } = await watch(t, "--", ...endless("paced-source"));
  await sees(page, "#stretch", "Live");
  profiler.kill("SIGSTOP");
  await sees(page, "#stretch", "Not answering");
  await saveAndCompare(t, page);
  profiler.kill("SIGCONT");
  await sees(page, "#stretch", "Live");
});

test("the list of alerts holds still under the pointer, and says what it leaves out", async (t) => {
  // One more of these rules fires in every fourth epoch.
  const rule = (_, index) =>
    `[[rule]]\nname = "${index}"\nmeasure = "epoch_latency"\nabove = "1ns"\nfor = ${1 + 4 * index}\n`;
  writeFileSync(scratch("many.toml"), Array.from({ length: 1000 }, rule).join(""));
  const { page } = await watch(t, "--rules", scratch("many.toml"), "--", ...endless("relay"), "-w2");
  await page.locator("#alerts summary").click();
  await page.locator("#alerts li").first().hover();
  const [list, summary] = [await text(page, "#alerts ul"), await text(page, "#alerts summary")];
  await page.locator("#alerts summary", { hasNotText: summary }).waitFor({ timeout: 60_000 });
  await sees(page, "#alerts summary", "Older ones that are left out");
  assert.equal(await text(page, "#alerts ul"), list);
});

test("it has the flame graph and the source of a running program", async (t) => {
  const { page } = await watch(t, "--", binary("sampled"), "1000000", "0", "15000", "5000", "0", "0");
  await sees(page, ".flame button", "sampled::parse");
  await sees(page, ".source", "spend!(microseconds, 4)");
  await press(page, ".top", "Pause");
  await screenshot(page, "code");
  assert.match(oneLine((await rows(page, ".source")).join(" ")), /\d+% \d+ spend!\(microseconds, 4\)/);
  await saveAndCompare(t, page);
});
