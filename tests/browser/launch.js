// Starting a browser that is installed on this machine.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium, firefox } from "playwright-core";

export const isFirefox = process.env.TEST_BROWSER === "firefox";

/** The program that `variable` names, or else the first of `names` on PATH. */
function find(variable, names) {
  const onPath = process.env.PATH.split(delimiter).flatMap((path) => names.map((name) => join(path, name)));
  const found = process.env[variable] ?? onPath.find(existsSync);
  assert(found, `put ${names[0]} on PATH, or name it in ${variable}`);
  return found;
}

/** Firefox saves its downloads in `folder` by itself. */
export function launch(folder) {
  if (isFirefox) {
    // This channel speaks WebDriver BiDi, which an ordinary Firefox understands.
    const executablePath = find("FIREFOX", ["firefox", "firefox-esr"]);
    // Without names to look up, Firefox reaches none of its own services.
    const firefoxUserPrefs = { "network.dns.disabled": true, "network.proxy.type": 0 };
    return firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs, downloadsPath: folder });
  }
  const executablePath = find("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);
  const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"];
  return chromium.launch({ executablePath, args: ["--no-first-run", ...quiet.map((name) => `--disable-${name}`)] });
}
