// What the browser tests share: the real binaries, and a real browser that notes every complaint.
// That is Chromium, or Firefox if TEST_BROWSER is `firefox`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

import { isFirefox, launch } from "./launch.js";

export const repository = fileURLToPath(new URL("../..", import.meta.url));

/** `tautline`, or one of the examples. */
export function binary(name) {
  const path = resolve(repository, process.env.CARGO_TARGET_DIR ?? "target", "debug", name);
  assert(existsSync(path), `${name} is not built: run \`cargo build --workspace\` first`);
  return path;
}

const folder = mkdtempSync(join(tmpdir(), "tautline-browser-"));
/** A path in a folder that is removed when the tests end. */
export const scratch = (name) => join(folder, name);

/** Runs `tautline` in that folder, and returns what it printed. */
export const tautline = (...args) =>
  execFileSync(binary("tautline"), args, { cwd: folder, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 28 });

/** Runs a line as a page prints it, in a shell in that folder, and returns what it printed. */
export function shell(line) {
  const env = { ...process.env, PATH: dirname(binary("tautline")) + delimiter + process.env.PATH };
  return execFileSync("sh", ["-c", line], { cwd: folder, env, encoding: "utf8", stdio: "pipe" });
}

/** Saves `trace`, and writes its report under the same name. */
export function report(name, trace, ...flags) {
  trace.save(scratch(`${name}.jsonl`));
  tautline("report", `${name}.jsonl`, "-o", `${name}.html`, ...flags);
  return `${name}.html`;
}

let browser;
after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/**
 * Opens a file of the scratch folder, or a URL, on a laptop's screen. When test `t` ends, it fails
 * if the page logged an error, or if a file asked for anything but other files that it links to.
 */
export async function open(t, place, options = {}) {
  browser ??= await launch(folder);
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
  const url = place.startsWith("http:") ? place : pathToFileURL(scratch(place)).href;
  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && complaints.push(message.text()));
  page.on("request", (request) => {
    const own = url.startsWith("file:")
      ? request.url().startsWith("file:") && request.isNavigationRequest()
      : new URL(request.url()).origin === new URL(url).origin;
    if (!own && !request.url().startsWith("data:")) complaints.push(`asked for ${request.url()}`);
  });
  t.after(async () => {
    await page.close();
    assert.deepEqual(complaints, []);
  });
  await page.goto(url);
  await page.locator("main").waitFor({ state: "attached" });
  return page;
}

/** Waits until `click` has made the browser save the page `name` in the scratch folder. */
export async function download(page, click, name) {
  const path = scratch(name);
  if (!isFirefox) return (await Promise.all([page.waitForEvent("download"), click()]))[0].saveAs(path);
  // Playwright does not hear of Firefox's downloads, so the file is the only sign. It is empty until it is whole.
  rmSync(path, { force: true });
  await click();
  for (let tries = 0; !statSync(path, { throwIfNoEntry: false })?.size; tries++) {
    assert(tries < 300, `${name} was not saved`);
    await setTimeout(100);
  }
}

/** Double-clicks an element. Firefox counts each of Playwright's clicks as a first, so there the second is made up. */
export async function doubleClick(locator, options) {
  if (!isFirefox) return locator.dblclick(options);
  const page = locator.page();
  await page.evaluate(() => addEventListener("click", (event) => (window.firstClick = event), true));
  await locator.click(options);
  await page.evaluate(() => {
    const { clientX, clientY } = window.firstClick;
    for (const type of ["click", "dblclick"]) {
      const event = new MouseEvent(type, { clientX, clientY, detail: 2, bubbles: true });
      document.elementFromPoint(clientX, clientY).dispatchEvent(event);
    }
  });
}

/** The data that a report holds. */
export const dataOf = (page) => page.evaluate(() => JSON.parse(document.getElementById("data").textContent));

export const text = (page, selector) => page.locator(selector).first().innerText();
export const press = (page, scope, name) => page.locator(scope).getByRole("button", { name }).first().click();
export const oneLine = (words) => words.replace(/\s+/g, " ").trim();
export const rows = async (page, selector) => (await page.locator(`${selector} tbody tr`).allInnerTexts()).map(oneLine);

/** The elements that scroll sideways, or stick out of the page. */
export const clipped = (page) =>
  page.evaluate(() =>
    [...document.querySelectorAll("html, section, .scrolls, .card, th, td")]
      .filter((element) => element.clientWidth > 0 && element.scrollWidth > element.clientWidth + 1)
      .map((element) => `${element.tagName} ${element.closest("[id]")?.id}: ${element.textContent.slice(0, 40)}`),
  );
