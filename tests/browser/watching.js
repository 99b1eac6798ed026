// Watching real programs, with the dashboard open in the browser.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { binary, download, open, scratch } from "./support.js";

/** The words that run an example for longer than any test. */
export const endless = (example) => [binary(example), "--epochs", "1000000000"];

/** Starts a process that is ended with test `t`. `exited` resolves when it has. */
export function start(t, [program, ...words], options) {
  const child = spawn(program, words, options);
  const exited = once(child, "exit");
  t.after(() => (child.kill("SIGCONT"), child.kill("SIGTERM"), exited));
  return Object.assign(child, { exited });
}

/** Runs `tautline watch` until test `t` ends, and opens its dashboard. `said` has its messages so far. */
export async function watch(t, ...words) {
  const options = { cwd: scratch(""), stdio: ["ignore", "ignore", "pipe"] };
  // The page must go before the profiler, or its next request would be refused and count as an error.
  const pages = [];
  t.after(() => pages[0]?.close());
  const [profiler, said] = [start(t, [binary("tautline"), "watch", ...words], options), []];
  const url = await new Promise((resolve, reject) => {
    createInterface(profiler.stderr)
      .on("line", (line) => (said.push(line), line.startsWith("Dashboard: ") && resolve(line.split(" ")[1])))
      .on("close", () => reject(new Error(`tautline printed no URL: ${said}`)));
  });
  // Terminals and chats often leave the last slash out of a link.
  pages.push(await open(t, url.replace(/\/$/, "")));
  return { page: pages[0], profiler, said };
}

export const sees = (page, selector, text) =>
  page.locator(selector, { hasText: text }).first().waitFor({ timeout: 60_000 });

export const rewind = (page, ns) =>
  page.getByLabel("Rewind").evaluate((slider, value) => {
    slider.value = value;
    slider.dispatchEvent(new Event("input"));
  }, ns);

/** The start and the end of the stretch on show, as the page writes them. */
export const stretch = async (page) => (await page.locator("#stretch").textContent()).match(/: (.*) of the run/)[1];

/** Saves the page, which must be at rest, and checks that the report shows the same. Returns that. */
export async function saveAndCompare(t, page) {
  await download(page, () => page.getByRole("button", { name: "Save" }).click(), "tautline-report.html");
  const saved = await open(t, "tautline-report.html");
  const shown = async (one) => [await stretch(one), await one.locator("main").innerText()];
  assert.deepEqual(await shown(saved), await shown(page));
  return saved;
}

/** With SCREENSHOTS set to a folder, it saves what the page looks like there. */
export async function screenshot(page, name) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `dashboard-${name}.png`), fullPage: true });
}
