// The page's entry point. It holds what is selected, and draws the views from whatever data it is
// given. It knows nothing of where the data comes from.
//
//     const page = mount(document.body);
//     page.toolbar.append(pauseButton);
//     page.banners.append(h("div", { class: "banner warning" }, "…"));
//     page.update(data); // and again whenever there is more

import { fill, h, keepingFocus } from "#web/dom.js";
import { capitalized } from "#web/format.js";
import { frame } from "#web/frame.js";
import { Run } from "#web/run.js";
import { answer } from "#web/views/answer.js";
import { curves } from "#web/views/curves.js";
import { dataflow } from "#web/views/dataflow.js";
import { epochs } from "#web/views/epochs.js";
import { omissions } from "#web/views/omissions.js";
import { operators } from "#web/views/operators.js";
import { selection } from "#web/views/selection.js";
import { timeline } from "#web/views/timeline.js";
import { waits } from "#web/views/waits.js";

/** @import { Page, Timeline, Window } from "#web/model.js" */

/**
 * What the views share.
 * @typedef {object} App
 * @property {Run} run
 * @property {string | null} operator The selected one.
 * @property {Window | Timeline | null} window The open one, with its timeline if there is one.
 * @property {(operator: string | null) => void} select Selecting the selected one clears it.
 * @property {(window: Window, reveal?: boolean) => void} open
 */

/**
 * A view keeps its own state, such as its zoom, and returns what draws it. It may hide its section.
 * @typedef {(section: HTMLElement, app: App) => () => void} View
 */

/** @type {[id: string, view: View, label?: (run: Run) => string][]} */
const SECTIONS = [
  ["answer", answer, () => "Answer"],
  ["epochs", epochs, (run) => capitalized(run.words.window[1])],
  ["timeline", timeline, () => "Timeline"],
  ["dataflow", dataflow, () => "Dataflow"],
  ["operators", operators, (run) => capitalized(run.words.operator[1])],
  ["waits", waits, () => "Waits"],
  ["what-if", curves, () => "What if"],
  ["omissions", omissions],
  ["selection", selection],
];

/**
 * Takes over `root`. `toolbar` and `banners` are the caller's to fill.
 * @param {HTMLElement} root
 * @returns {{update: (page: Page) => void, toolbar: HTMLElement, banners: HTMLElement}}
 */
export function mount(root) {
  /** @type {App | undefined} */
  let app;
  /** @type {(() => void)[]} */
  let views = [];
  /** Until the reader opens a window, the slowest with a timeline is shown. */
  let opened = false;
  /** @type {Page | undefined} */
  let pending;
  let pressed = false;

  const { title, nav, toolbar, banners, main } = frame(root, draw);
  const sections = SECTIONS.map(([id]) => h("section", { id }));
  const links = SECTIONS.map(([id]) => h("a", { href: `#${id}` }));

  function draw() {
    if (!app) return;
    const { run } = app;
    keepingFocus(() => views.forEach((view) => view()));
    SECTIONS.forEach(([, , label], index) => {
      links[index].textContent = label?.(run) ?? "";
      links[index].hidden = !label || sections[index].hidden;
    });
  }

  /** @param {Run} run */
  function start(run) {
    /** @type {App} */
    const shared = {
      run,
      operator: null,
      window: null,
      select(operator) {
        shared.operator = operator === shared.operator ? null : operator;
        draw();
      },
      open(window, reveal) {
        shared.window = shared.run.timelines.get(window.start_ns) ?? window;
        opened = true;
        draw();
        if (reveal) main.querySelector("#timeline")?.scrollIntoView({ block: "nearest" });
      },
    };
    fill(main, sections);
    fill(nav, links);
    views = SECTIONS.map(([, view], index) => view(sections[index], shared));
    return shared;
  }

  /** @param {Page} page */
  function update(page) {
    // A click would be lost if its target were replaced between press and release.
    pending = pressed ? page : undefined;
    if (pending) return;
    const run = new Run(page, app?.run);
    app ??= start(run);
    app.run = run;
    if (opened && app.window) app.window = run.timelines.get(app.window.start_ns) ?? app.window;
    else app.window = slowestTimeline(run);
    document.title = `${page.title} · Tautline`;
    fill(title, page.index && [h("a", { href: page.index }, "All runs"), " › "], page.title);
    draw();
  }

  const release = () => {
    pressed = false;
    setTimeout(() => pending && update(pending));
  };
  main.addEventListener("pointerdown", (event) => (pressed = event.button === 0));
  for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, release);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && app?.operator) app.select(null);
  });
  return { update, toolbar, banners };
}

/** @param {Run} run */
function slowestTimeline({ page, timelines }) {
  const slowest = page.series.map((bar) => bar.slowest).sort((a, b) => b.ns - a.ns);
  const found = slowest.map((window) => timelines.get(window.start_ns)).find(Boolean);
  return found ?? page.timelines[0] ?? slowest[0] ?? null;
}
