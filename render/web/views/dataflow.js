// The dataflow's graph, with scopes that fold and operators coloured by their share of the path.

import { button, clamp, fill, h, heading, svg } from "#web/dom.js";
import { PORTS, TITLE, arrange, lineage, tree } from "#web/folding.js";
import { counted, percent } from "#web/format.js";
import { name } from "#web/names.js";

/** @import { View } from "#web/app.js" */
/** @import { Box, Layout } from "#web/folding.js" */

const DIRECTIONS = [["LR"], ["LR", "TB"], ["TB", "LR"], ["TB"]];
const HEIGHT = 560;
/** The least zoom at which names can be read. */
const LEGIBLE = 0.8;
/** A dataflow of no more operators than this starts unfolded. */
const SMALL = 20;

/** @type {View} */
export function dataflow(section, app) {
  /** @type {Map<string, boolean>} What the reader has opened or folded. */
  const choices = new Map();
  let [run, { root, boxes }] = [app.run, tree(app.run)];
  /** @type {Set<Box>} The boxes around the operators that matter most. */
  let around = new Set();
  /** @type {{shape: string, directions: string[], layout: Layout} | undefined} */
  let current;
  /** @type {number | undefined} The reader's own zoom. */
  let zoom;
  /** @type {string | null} */
  let revealed = null;
  let scale = 1;

  const [top, canvas] = [h("div"), h("div", { class: "canvas" })];
  const sheet = h("div", { class: "sheet" }, canvas);
  const viewport = h(
    "div",
    {
      class: "viewport",
      tabindex: 0,
      "aria-label": "The graph. The arrow keys pan it.",
      style: `max-height: ${HEIGHT + 20}px`,
    },
    sheet,
  );
  const legend = h("div", { class: "legend" });
  section.className = "card";
  fill(section, top, viewport, h("footer", {}, legend));
  panOnDrag(viewport);

  /** @param {Box} box */
  const isOpen = (box) => box.members.length > 0 && (choices.get(box.key) ?? (root.size <= SMALL || around.has(box)));
  /** @type {(box: Box) => string} */
  const shapeOf = (box) =>
    box === root || isOpen(box) ? `${box.key}:${box.links.size}(${box.members.map(shapeOf)})` : box.key;
  /** @param {Layout} layout */
  const fitting = ({ width, height }) => Math.min(1, (viewport.offsetWidth - 20) / width, HEIGHT / height);

  function layOut() {
    const shape = shapeOf(root);
    if (current?.shape === shape) return current.layout;
    // The directions are chosen once, so that folding a box does not turn the others.
    const tried = (current ? [current.directions] : DIRECTIONS).map((directions) => ({
      shape,
      directions,
      layout: arrange(root, isOpen, directions),
    }));
    current = tried.reduce((best, next) => (fitting(next.layout) > 1.1 * fitting(best.layout) ? next : best));
    return current.layout;
  }

  /**
   * Scrolls a box to the middle.
   * @param {string | undefined} key
   */
  function centre(key) {
    const found = canvas.querySelector(`[data-key="box-${key}"]`)?.getBoundingClientRect();
    const view = viewport.getBoundingClientRect();
    if (found)
      viewport.scrollBy(
        found.x + Math.min(found.width, 200) / 2 - view.x - view.width / 2,
        found.y - view.y - view.height / 2,
      );
  }

  /** @param {Box} box */
  function toggle(box) {
    choices.set(box.key, !isOpen(box));
    app.repaint(paint);
    centre(box.key);
  }

  /** @param {number} to */
  function zoomTo(to) {
    const [before, x, y] = [scale, viewport.clientWidth / 2, viewport.clientHeight / 2];
    const [left, top] = [viewport.scrollLeft + x, viewport.scrollTop + y];
    zoom = clamp(to, 0.05, 2);
    app.repaint(paint);
    viewport.scrollTo((left * scale) / before - x, (top * scale) / before - y);
  }

  /**
   * @param {Layout} layout
   * @returns {Element[]}
   */
  function draw({ width, height, places, lines }) {
    const strokes = lines.map((points) => svg("path", { d: curve(points), "marker-end": "url(#head)" }));
    const members = places.map((place) => {
      const style = `left: ${place.x}px; top: ${place.y}px; width: ${place.width}px; height: ${place.height}px;`;
      const box = boxes.get(place.key);
      if (!box || PORTS.includes(place.key)) return h("i", { class: "port", style });
      if (!place.inner) return node(box, style);
      const content = h(
        "div",
        { style: `top: ${TITLE}px; left: ${(place.width - place.inner.width) / 2}px` },
        draw(place.inner),
      );
      return h("div", { class: "scope", style }, node(box, `height: ${TITLE}px;`), content);
    });
    return [svg("svg", { width, height, "aria-hidden": true }, strokes), ...members];
  }

  /**
   * @param {Box} box
   * @param {string} style
   */
  function node(box, style) {
    const { key, operator, members, weight, ownWeight } = box;
    const [folds, open] = [members.length > 0, isOpen(box)];
    const heat = Math.sqrt(Math.min(1, (open ? ownWeight : weight) / hottest()));
    const isSelected = operator !== null && operator === app.operator;
    const holdsSelected = !open && lineage(boxes.get(app.operator ?? "none")).includes(box);
    const own = folds && ownWeight > 0 && `${percent(ownWeight)} own`;
    const shares =
      weight > 0 && h("small", {}, own && ownWeight === weight ? own : [percent(weight), own && `, ${own}`]);
    const label = [name(box.name), shares];
    const folding = {
      "aria-expanded": open,
      "aria-label": `${open ? "Fold" : "Unfold"} ${box.name}`,
      title: operator ? counted(box.size, run.words.operator) : `${members[0]?.name} … ${members.at(-1)?.name}`,
    };
    const select = () => app.select((revealed = operator));
    const kinds = [folds && "folds", open && "open", (isSelected || holdsSelected) && "selected"].filter(Boolean);
    return h(
      "div",
      { class: `node ${kinds.join(" ")}`, style: `${style} --heat-share: ${Math.round(100 * heat)}%` },
      folds && button(`fold-${key}`, () => toggle(box), { class: "fold", ...folding }, open ? "▾" : "▸"),
      operator === null
        ? button(`box-${key}`, () => toggle(box), { title: folding.title, tabindex: -1 }, label)
        : button(`box-${key}`, select, { title: run.title(operator), "aria-pressed": isSelected }, label),
    );
  }

  const hottest = () => Math.max(0.01, run.weight(run.ranked[0]));

  function paint() {
    const layout = layOut();
    scale = zoom ?? Math.max(LEGIBLE, fitting(layout));
    const head = svg("marker", {
      id: "head",
      viewBox: "0 0 6 6",
      refX: 6,
      refY: 3,
      markerWidth: 5,
      markerHeight: 5,
      orient: "auto",
    });
    head.append(svg("path", { d: "M0 0 L6 3 L0 6 z" }));
    fill(canvas, svg("svg", { width: 0, height: 0 }, head), draw(layout));
    canvas.style.scale = String(scale);
    sheet.style.cssText = `width: ${layout.width * scale}px; height: ${layout.height * scale}px`;
  }

  return () => {
    if (run !== app.run) [run, { root, boxes }] = [app.run, tree(app.run)];
    section.hidden = !root.members.length;
    if (section.hidden) return;
    const heavy = run.ranked.filter((operator, rank) => rank === 0 || (rank < 3 && run.weight(operator) >= 0.1));
    around = new Set(heavy.flatMap(({ id }) => lineage(boxes.get(id)?.parent)));
    const reveal = app.operator !== revealed ? app.operator : null;
    for (const box of lineage(boxes.get(reveal ?? "none")?.parent)) choices.set(box.key, true);
    revealed = app.operator;

    const explanation = run.page.channels.length
      ? `Click a name to select it, and ▸ to unfold a scope or a group of lesser ${run.words.operator[1]}. Drag to pan.`
      : `The trace does not say how its ${run.words.operator[1]} are connected.`;
    const controls = [
      button("dataflow-out", () => zoomTo(scale / 1.25), { "aria-label": "Zoom out" }, "−"),
      button("dataflow-in", () => zoomTo(scale * 1.25), { "aria-label": "Zoom in" }, "+"),
      button("dataflow-fit", () => zoomTo(fitting(layOut())), {}, "Fit"),
    ];
    fill(top, heading("Dataflow", explanation, controls));
    fill(legend, h("span", { class: "part" }, `${run.measure}: 0%`, h("i", { class: "ramp" }), percent(hottest())));
    const first = !current;
    paint();
    if (reveal || first) centre(reveal ?? heavy[0].id);
  };
}

/**
 * Lets the mouse drag what is in `viewport`. The click that ends a drag presses nothing.
 * @param {HTMLElement} viewport
 */
function panOnDrag(viewport) {
  let [x, y, dragged] = [0, 0, 0];
  viewport.addEventListener("pointerdown", (event) => ([x, y, dragged] = [event.clientX, event.clientY, 0]));
  viewport.addEventListener("pointermove", ({ buttons, pointerType, clientX, clientY }) => {
    if (buttons !== 1 || pointerType !== "mouse") return;
    viewport.scrollBy(x - clientX, y - clientY);
    [x, y, dragged] = [clientX, clientY, dragged + Math.hypot(x - clientX, y - clientY)];
  });
  viewport.addEventListener("click", (event) => event.detail > 0 && dragged >= 4 && event.stopPropagation(), true);
}

/**
 * A smooth line from the first point to the last, guided by those between.
 * @param {{x: number, y: number}[]} points
 */
function curve([first, ...rest]) {
  const bends = rest.slice(0, -1).map(({ x, y }, index) => {
    const next = rest[index + 1];
    return index === rest.length - 2
      ? `Q${x} ${y} ${next.x} ${next.y}`
      : `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  return `M${first.x} ${first.y} ${bends.join(" ") || `L${rest[0].x} ${rest[0].y}`}`;
}
