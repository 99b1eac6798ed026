// Each way in which a live run can end is an answer on the dashboard, which goes on working.

import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { test } from "node:test";

import { binary, dataOf, scratch, tautline, text } from "./support.js";
import { endless, rewind, saveAndCompare, screenshot, sees, start, stretch, watch } from "./watching.js";

/** Watches a line of shell, which starts once the page is open. `$0` in it is an example. */
async function watchLine(t, line, ...flags) {
  rmSync(scratch("go"), { force: true });
  const script = `until [ -e go ]; do sleep 0.05; done; ${line}`;
  const watched = await watch(t, ...flags, "--", "sh", "-c", script, binary("paced-source"));
  await sees(watched.page, "#stretch", "Waiting");
  return { ...watched, go: () => writeFileSync(scratch("go"), "") };
}

/** Checks the banner once the profiler has gone, on the page and in what it saves. Returns that. */
async function ends(t, { page, profiler }, title, words) {
  await profiler.exited;
  await sees(page, "#stretch", "Ended");
  const saved = await saveAndCompare(t, page);
  for (const one of [page, saved]) {
    assert.match(await text(one, `.banner:has(h2:text-is("${title}")) p`), words);
    assert.doesNotMatch(await text(one, "body"), /Problems\s+none|not answering/i);
  }
  return saved;
}

test("finished: the page has the run's last window and all its records, and can be rewound", async (t) => {
  const watched = await watchLine(t, 'exec "$0" -w2 --epochs 300', "-o", "whole");
  watched.go();
  const shown = await dataOf(await ends(t, watched, "Finished", /ran to its end/));
  const { duration_ns, records } = JSON.parse(tautline("analyze", "whole", "--format", "json"));
  assert.deepEqual([shown.start_ns + shown.duration_ns, shown.records], [duration_ns, records]);

  await rewind(watched.page, 1e9);
  await sees(watched.page, "#stretch", "Paused: 0 ns to");
  await saveAndCompare(t, watched.page);
  await watched.page.getByRole("button", { name: "To end" }).click();
  await watched.page.getByLabel("How much to show").selectOption("Last 1 min");
  await sees(watched.page, "#stretch", "Ended: 0 ns to");
});

test("failed, while the tab is hidden", async (t) => {
  const watched = await watchLine(t, '"$0" --epochs 20; exit 3');
  await watched.page.evaluate(() => Object.defineProperty(document, "hidden", { value: true }));
  watched.go();
  await ends(t, watched, "Failed", /exited with status 3/);
});

test("killed", async (t) => {
  const watched = await watchLine(t, 'echo $$ > pid; exec "$0" --epochs 1000000000');
  watched.go();
  await sees(watched.page, "#stretch", "Live");
  process.kill(Number(readFileSync(scratch("pid"), "utf8")), "SIGKILL");
  await ends(t, watched, "Killed", /was ended by SIGKILL/);
  await screenshot(watched.page, "killed");
});

test("disconnected", async (t) => {
  const watched = await watch(t, "--listen", "127.0.0.1:0");
  const [, address] = watched.said[0].match(/Listening on (.*)\./);
  const env = { ...process.env, TAUTLINE: `connect:${address}` };
  const program = start(t, [...endless("paced-source"), "-w2"], { env, stdio: "ignore" });
  await sees(watched.page, "#stretch", "Live");
  program.kill("SIGKILL");
  await ends(t, watched, "Disconnected", /2 workers left without a goodbye/);
});

test("stopped, while the page is paused", async (t) => {
  const { page, profiler } = await watch(t, "--", ...endless("paced-source"));
  await sees(page, "#stretch", "Live");
  await page.getByRole("button", { name: "Pause" }).click();
  const paused = await stretch(page);
  profiler.kill("SIGHUP");
  await sees(page, ".banner", "Stopped");
  assert.equal(await stretch(page), paused);
  await page.getByRole("button", { name: "To end" }).click();
  await ends(t, { page, profiler }, "Stopped", /asked to end/);
});
