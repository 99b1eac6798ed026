// What the browser tests share: the real binaries, and a real Chromium that notes every complaint.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const repository = fileURLToPath(new URL("../..", import.meta.url));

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

let browser;
after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

function launch() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const onPath = process.env.PATH.split(delimiter).flatMap((path) => names.map((name) => join(path, name)));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert(executablePath, "put chromium on PATH, or name it in CHROMIUM");
  const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({ executablePath, args: ["--no-first-run", ...quiet.map((name) => `--disable-${name}`)] });
}

/**
 * Opens a file of the scratch folder, or a URL, on a laptop's screen. When test `t` ends, it fails
 * if the page logged an error, or if a file asked for anything but other files that it links to.
 */
export async function open(t, place, options = {}) {
  browser ??= await launch();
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
  return page;
}

/** The data that a report holds. */
export const dataOf = (page) => page.evaluate(() => JSON.parse(document.getElementById("data").textContent));
