// The page's entry point. It holds what is selected, and draws the views from whatever data it is
// given. It knows nothing of where the data comes from.
//
//     const page = mount(document.body);
//     page.toolbar.append(pauseButton);
//     page.banners.append(h("div", { class: "banner warning" }, "…"));
//     page.update(data); // and again whenever there is more

import { fill, focusOn, focusedKey, h, keepingFocus } from "#web/dom.js";
import { capitalized } from "#web/format.js";
import { frame } from "#web/frame.js";
import { fitNames } from "#web/names.js";
import { Run } from "#web/run.js";
import { answer } from "#web/views/answer.js";
import { code } from "#web/views/code.js";
import { curves } from "#web/views/curves.js";
import { dataflow } from "#web/views/dataflow.js";
import { epochs } from "#web/views/epochs.js";
import { omissions } from "#web/views/omissions.js";
import { operators } from "#web/views/operators.js";
import { selection } from "#web/views/selection.js";
import { slots } from "#web/views/slots.js";
import { timeline } from "#web/views/timeline.js";
import { waits } from "#web/views/waits.js";

/** @import { Page, Timeline, Window } from "#web/model.js" */

/**
 * What the views share.
 * @typedef {object} App
 * @property {Run} run
 * @property {string | null} operator The selected one.
 * @property {Window | null} window The open one.
 * @property {Timeline | undefined} timeline That of the open window, if the page has or had it.
 * @property {(operator: string | null) => void} select Selecting the selected one clears it.
 * @property {(window: Window, reveal?: boolean) => void} open
 * @property {(paint: () => void) => void} repaint For a view that draws itself again. It keeps the focus.
 */

/**
 * A view keeps its own state, such as its zoom, and returns what draws it. It may hide its section.
 * @typedef {(section: HTMLElement, app: App) => () => void} View
 */

/** @type {[id: string, view: View, label?: (run: Run) => string][]} */
const SECTIONS = [
  ["answer", answer, () => "Answer"],
  ["code", code, () => "Code"],
  ["epochs", epochs, (run) => capitalized(run.words.window[1])],
  ["timeline", timeline, () => "Timeline"],
  ["dataflow", dataflow, () => "Dataflow"],
  ["operators", operators, (run) => capitalized(run.words.operator[1])],
  ["waits", waits, () => "Waits"],
  ["what-if", curves, () => "What if"],
  ["slots", slots, (run) => capitalized(run.words.worker[1])],
  ["omissions", omissions],
  ["selection", selection],
];

/**
 * Takes over `root`. `toolbar` and `banners` are the caller's to fill.
 * @param {HTMLElement} root
 */
export function mount(root) {
  /** @type {App | undefined} */
  let app;
  /** @type {(() => void)[]} */
  let views = [];
  /** @type {HTMLElement[]} */
  let sections = [];
  /** Until the reader opens a window, the slowest with a timeline is shown. */
  let opened = false;
  /** @type {Page | undefined} */
  let pending;
  let pressed = false;
  /** Whether the press is the second of a double click, which must not undo what the first selected. */
  let repeated = false;

  const { title, nav, toolbar, banners, main } = frame(root, draw);
  const links = SECTIONS.map(([id]) => h("a", { href: `#${id}` }));

  function draw() {
    if (!app) return;
    const { run } = app;
    app.repaint(() => views.forEach((view) => view()));
    SECTIONS.forEach(([, , label], index) => {
      links[index].textContent = label?.(run) ?? "";
      links[index].hidden = !label || sections[index].hidden;
    });
  }

  /** @param {Run} run */
  function start(run) {
    /** @type {string | null} The key of the element with which the operator was selected. */
    let selectedAt = null;
    const { operator = null, window = null } = run.page.chosen ?? {};
    /** @type {App} */
    const shared = {
      run,
      operator,
      window,
      timeline: undefined,
      select(chosen) {
        const closesBar = Boolean(document.activeElement?.closest("#selection"));
        shared.operator = chosen === shared.operator && !repeated ? null : chosen;
        draw();
        if (closesBar) focusOn(selectedAt);
        selectedAt = focusedKey();
      },
      open(chosen, reveal) {
        [shared.window, shared.timeline, opened] = [chosen, shared.run.timelineOf(chosen), true];
        draw();
        if (reveal) main.querySelector("#timeline")?.scrollIntoView({ block: "nearest" });
      },
      repaint(paint) {
        keepingFocus(paint);
        fitNames(main, shared.run.names);
      },
    };
    opened = window !== null;
    sections = SECTIONS.map(([id]) => h("section", { id, tabindex: -1 }));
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
    if (!opened) [app.window, app.timeline] = [firstWindow(run), undefined];
    app.timeline = (app.window && run.timelineOf(app.window)) ?? app.timeline;
    document.title = `${page.title} · Tautline`;
    fill(title, page.index && [h("a", { href: page.index }, "All runs"), " › "], page.title);
    draw();
  }

  /** Forgets the page, and all that the reader chose in it. */
  function clear() {
    [app, pending] = [undefined, undefined];
    fill(main);
    fill(nav);
  }

  /**
   * The data of a page that opens as this one looks now.
   * @returns {Page | undefined}
   */
  function snapshot() {
    if (!app) return undefined;
    const { run, operator, window, timeline } = app;
    const timelines = [...new Set([...run.page.timelines, ...(timeline ? [timeline] : [])])];
    return { ...run.page, timelines, chosen: { operator, window } };
  }

  const release = () => {
    pressed = false;
    setTimeout(() => {
      repeated &&= pressed;
      if (pending) update(pending);
    });
  };
  main.addEventListener("pointerdown", (event) => (pressed = event.button === 0));
  main.addEventListener("click", (event) => (repeated = event.detail > 1), { capture: true });
  for (const name of ["pointerup", "pointercancel", "blur"]) addEventListener(name, release);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && app?.operator) app.select(null);
  });
  return { update, clear, snapshot, toolbar, banners };
}

/**
 * The window that is open at first: the whole of a run with one epoch, or else the slowest with a timeline.
 * @param {Run} run
 */
function firstWindow(run) {
  const { slowest, timelines } = run.page;
  const whole = timelines.find((timeline) => run.isWhole(timeline));
  return whole ?? slowest.find((window) => run.timelineOf(window)) ?? timelines[0] ?? slowest[0] ?? null;
}
