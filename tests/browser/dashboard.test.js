// The dashboard, in a real browser, while real programs run. With SCREENSHOTS set to a folder, it
// saves what it sees there.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { writeFileSync } from "node:fs";
import { test } from "node:test";

import { binary, open, scratch } from "./support.js";

/** Watches an example until test `t` ends, and opens its dashboard. */
async function watch(t, example, ...flags) {
  const program = ["--", binary(example), "--epochs", "1000000000"];
  const profiler = spawn(binary("tautline"), ["watch", ...flags, ...program], { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(profiler, "exit");
  const stop = () => (profiler.kill("SIGTERM"), ended);
  try {
    for await (const line of createInterface(profiler.stderr)) {
      const url = line.match(/http:\S+/)?.[0];
      // Terminals and chats often leave the last slash out of a link.
      if (url) return await open(t, url.replace(/\/$/, ""));
    }
    assert.fail("tautline printed no URL");
  } finally {
    profiler.stderr.resume();
    t.after(stop);
  }
}

const sees = (page, selector, text) => page.locator(selector, { hasText: text }).first().waitFor({ timeout: 60_000 });

async function screenshot(page, name) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `dashboard-${name}.png`), fullPage: true });
}

test("it follows the bottleneck as it moves, and an alert fires and resolves", async (t) => {
  const rule = ['name = "<b>Encrypt</b> dominates"', 'measure = "path_share"', 'select = { operator = "Encrypt" }'];
  writeFileSync(scratch("rules.toml"), ["[[rule]]", ...rule, 'above = "40%"', "for = 10"].join("\n"));
  const page = await watch(t, "moving-bottleneck", "--rules", scratch("rules.toml"));
  await page.getByLabel("How much to show").selectOption("Last 2 s");

  await sees(page, "h1", "Compress");
  await sees(page, "h1", "Encrypt");
  await sees(page, ".banner.alert", "<b>Encrypt</b> dominates");
  await screenshot(page, "firing");
  await page.getByRole("button", { name: "Pause" }).click();
  await sees(page, "#stretch", "Paused");

  // Alerts stay live while the page is paused.
  await page.locator(".banner.alert").waitFor({ state: "detached", timeout: 60_000 });
  const paused = await page.locator("#stretch").textContent();
  await page.locator("#alerts summary").click();
  await sees(page, "#alerts li", "resolved at");
  await screenshot(page, "resolved");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Save" }).click(),
  ]);
  await download.saveAs(scratch("saved.html"));
  const saved = await open(t, "saved.html");
  assert.equal(await saved.locator("h1").textContent(), await page.locator("h1").textContent());
  await saved.locator("#timeline canvas").first().waitFor();
  assert.equal(await page.locator("#stretch").textContent(), paused);

  await page.getByLabel("Rewind").evaluate((slider) => {
    slider.value = 2e9;
    slider.dispatchEvent(new Event("input"));
  });
  await sees(page, "#stretch", "Paused: 0 ns to 2.");
  await sees(page, "h1", "Compress");

  await page.getByLabel("How much to show").selectOption("Last 1 min");
  await page.getByRole("button", { name: "Resume" }).click();
  await sees(page, "#stretch", "Live: 0 ns to");
  await screenshot(page, "whole");
  await page.getByRole("button", { name: "Reset" }).click();
  await sees(page, "#stretch", /Live: [1-9]/);
});

test("it names an input that is never advanced", async (t) => {
  const page = await watch(t, "stuck-input");
  await sees(page, ".banner.warning", "held by Input (which feeds Prices) on worker 1");
  await screenshot(page, "stalled");
});
