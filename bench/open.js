// `node open.js REPORT TIMES` opens a report so many times. It prints, as JSON, the seconds up to the
// first frame with every view drawn, and what the page says that it left out.

import { pathToFileURL } from "node:url";

import { launch } from "../tests/browser/launch.js";

const [file, times] = process.argv.slice(2);
const [browser, seconds] = [await launch(), []];
let leftOut = [];
while (seconds.length < Number(times)) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
  await page.goto(pathToFileURL(file).href);
  await page.locator("h1").waitFor();
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))));
  seconds.push((await page.evaluate(drawn)) / 1000);
  leftOut = await page.locator("#omissions li").evaluateAll((all) => all.map((item) => item.firstChild.textContent));
  await page.close();
}
await browser.close();
console.log(JSON.stringify([seconds, leftOut]));
