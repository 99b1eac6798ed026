// Stacked bars of durations, for epochs and for runs. uPlot gives the axes, the cursor and the zoom.

import { FONT, button, clamp, h, onKeys, palette } from "#web/dom.js";
import { sum, tickLabels, ticks } from "#web/format.js";
import * as tooltip from "#web/tooltip.js";
import uPlot from "#web/vendor/uplot.js";

/**
 * @typedef {object} Bars
 * @property {{colour: string, ns: number, faded?: boolean}[][]} stacks
 * @property {(number | null)[]} [marks] A level drawn across each bar.
 * @property {number} [chosen]
 * @property {(index: number) => void} [enter] What Enter does with the chosen bar.
 * @property {string} label What the chart shows, for those who cannot see it.
 * @property {(index: number) => string} name
 * @property {(index: number) => import("#web/dom.js").Child[]} describe
 * @property {(index: number, byPointer: boolean) => void} pick
 */

/** What the axes of all charts have in common. */
export const axisStyle = () => ({
  stroke: () => palette()("muted"),
  font: `11px ${FONT}`,
  labelFont: `12px ${FONT}`,
  grid: { stroke: () => palette()("line"), width: 1 },
  ticks: { show: false },
});

/** @returns {uPlot.Axis} */
export const timeAxis = () => ({
  ...axisStyle(),
  size: 64,
  splits: (plot, _, least, most) => ticks(least, most, Math.max(2, plot.height / 45)),
  values: (_, times) => tickLabels(times),
});

export class BarChart {
  element = h("div", { class: "chart", tabindex: 0, role: "application" });
  /** The button that undoes the zoom, for the caller to place. It shows only while there is one. */
  reset = button(
    "reset-zoom",
    () => (this.zoomTo(null), this.element.focus({ preventScroll: true })),
    {},
    "Reset zoom",
  );
  /** Whether a few tall bars may be cut off, so that the others can be read. */
  mayClip = true;
  /** @type {() => void} Called after each drawing. */
  onDraw = () => {};
  /** @type {[number, number] | null} */
  zoom = null;
  /** How many of the bars in view are cut off. */
  clipped = 0;
  /** @type {Bars} */
  #bars = { stacks: [], label: "", name: String, describe: () => [], pick() {} };
  #plot;

  /** @param {number} height */
  constructor(height) {
    this.#plot = new uPlot(this.#options(height), [[], []], this.element);
    const { over } = this.#plot;
    const at = (/** @type {MouseEvent} */ event) => {
      const index = Math.round(this.#plot.posToVal(event.clientX - over.getBoundingClientRect().left, "x"));
      return clamp(index, 0, this.#bars.stacks.length - 1);
    };
    over.addEventListener("mousemove", (event) => tooltip.show(event, this.#bars.describe(at(event))));
    over.addEventListener("mouseleave", tooltip.hide);
    over.addEventListener("click", (event) => this.#bars.pick(at(event), true));
    onKeys(this.element, {
      ArrowLeft: () => this.#step((this.#bars.chosen ?? -1) - 1),
      ArrowRight: () => this.#step((this.#bars.chosen ?? -1) + 1),
      Home: () => this.#step(0),
      End: () => this.#step(Infinity),
      "+": () => this.#zoomBy(0.5),
      "=": () => this.#zoomBy(0.5),
      "-": () => this.#zoomBy(2),
      0: () => this.zoomTo(null),
      Enter: () => this.#bars.enter?.(this.#bars.chosen ?? 0),
    });
  }

  /** @param {[number, number] | null} range The first and the last bar to show, or null for all. */
  zoomTo(range) {
    this.zoom = range && range[1] - range[0] < this.#bars.stacks.length - 1 ? range : null;
    this.show();
  }

  /**
   * Makes the range `factor` times as wide, around the chosen bar.
   * @param {number} factor
   */
  #zoomBy(factor) {
    const [[first, last], { chosen = -1, stacks }] = [this.#range(), this.#bars];
    const bars = clamp(Math.round((last - first + 1) * factor), 1, stacks.length);
    const middle = chosen < 0 ? (first + last) / 2 : chosen;
    const from = clamp(Math.round(middle - (bars - 1) / 2), 0, stacks.length - bars);
    this.zoomTo([from, from + bars - 1]);
  }

  /**
   * Picks a bar for the keyboard, brings it into view, and describes it.
   * @param {number} wanted
   */
  #step(wanted) {
    const index = clamp(wanted, 0, this.#bars.stacks.length - 1);
    this.#bars.pick(index, false);
    const [first, last] = this.#range();
    if (index < first || index > last) this.#zoomBy(1);
    tooltip.showIn(this.#plot.over, this.#plot.valToPos(index, "x"), 0, this.#bars.describe(index));
  }

  /** @param {Bars} bars */
  show(bars = this.#bars) {
    this.#bars = bars;
    this.element.ariaLabel = bars.label;
    this.reset.hidden = !this.zoom;
    const heights = bars.stacks.map((stack, i) => Math.max(sum(stack.map((part) => part.ns)), bars.marks?.[i] ?? 0));
    const plot = this.#plot;
    plot.batch(() => {
      plot.setSize({ width: this.element.clientWidth, height: plot.height });
      plot.setData([heights.map((_, index) => index), heights]);
    });
  }

  /** The first and the last bar in view. */
  #range() {
    const last = Math.max(0, this.#bars.stacks.length - 1);
    return (this.zoom ?? [0, last]).map((index) => Math.min(index, last));
  }

  /**
   * @param {number} height
   * @returns {uPlot.Options}
   */
  #options(height) {
    /** @type {uPlot.Axis} */
    const names = {
      ...axisStyle(),
      grid: { show: false },
      size: 26,
      splits: (plot) => {
        const [first, last] = this.#range();
        const letters = Math.max(this.#bars.name(first).length, this.#bars.name(last).length);
        return ticks(first, last, plot.width / (40 + 8 * letters)).map(Math.round);
      },
      values: (_, indexes) => indexes.map((index) => this.#bars.name(index)),
    };
    return {
      width: 600,
      height,
      padding: [14, 8, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: true, setScale: false, dist: 6 } },
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [names, timeAxis()],
      scales: {
        x: { time: false, range: () => [this.#range()[0] - 0.5, this.#range()[1] + 0.5] },
        y: { range: (plot) => [0, this.#top(plot)] },
      },
      hooks: { draw: [(plot) => this.#draw(plot)], setSelect: [(plot) => this.#zoomToSelection(plot)] },
    };
  }

  /** @param {uPlot} plot */
  #zoomToSelection(plot) {
    const { left, width } = plot.select;
    const at = (/** @type {number} */ x) => Math.max(0, Math.round(plot.posToVal(x, "x")));
    /** @type {[number, number] | null} */
    const range = width > 0 ? [at(left), at(left + width)] : this.zoom;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    queueMicrotask(() => this.zoomTo(range));
  }

  /** @param {uPlot} plot */
  #top(plot) {
    const [first, last] = this.#range();
    const heights = /** @type {number[]} */ (plot.data[1]).slice(first, last + 1).sort((a, b) => a - b);
    const [usual, most] = [heights[Math.floor(0.9 * (heights.length - 1))], heights.at(-1) || 1];
    const top = this.mayClip && heights.length >= 8 && most > 5 * usual ? 2.5 * usual : 1.02 * most;
    this.clipped = heights.filter((height) => height > top).length;
    return top;
  }

  /** @param {uPlot} plot */
  #draw(plot) {
    const { ctx, bbox } = plot;
    const { stacks, marks, chosen } = this.#bars;
    const [colour, [first, last], dot] = [palette(), this.#range(), devicePixelRatio];
    const y = (/** @type {number} */ ns) => Math.max(bbox.top, plot.valToPos(ns, "y", true));
    // uPlot remembers the styles that it last set.
    ctx.save();
    const pitch = bbox.width / (last - first + 1);
    const half = Math.min(40 * dot, pitch > 5 * dot ? 0.42 * pitch : pitch / 2);
    for (let index = first; index <= last && stacks.length; index++) {
      const middle = plot.valToPos(index, "x", true);
      const left = Math.round(middle - half);
      const width = Math.max(1, Math.round(middle + half) - left);
      let level = 0;
      for (const part of stacks[index]) {
        ctx.globalAlpha = part.faded ? 0.25 : 1;
        ctx.fillStyle = colour(part.colour);
        ctx.fillRect(left, y(level + part.ns), width, y(level) - y(level + part.ns));
        level += part.ns;
      }
      ctx.globalAlpha = 1;
      ctx.fillStyle = colour("text");
      const mark = marks?.[index];
      if (mark != null) ctx.fillRect(left, y(mark) - dot, width, 2 * dot);
      if ((plot.data[1][index] ?? 0) > (plot.scales.y.max ?? 0)) triangle(ctx, middle, bbox.top - 9 * dot);
    }
    if (chosen !== undefined && first <= chosen && chosen <= last) {
      const reach = half + 2 * dot;
      [ctx.strokeStyle, ctx.lineWidth] = [colour("accent"), 1.5 * dot];
      ctx.beginPath();
      ctx.roundRect(plot.valToPos(chosen, "x", true) - reach, dot, 2 * reach, bbox.top + bbox.height + dot, 3 * dot);
      ctx.stroke();
    }
    ctx.restore();
    this.onDraw();
  }
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {number} x
 * @param {number} top
 */
function triangle(ctx, x, top) {
  const size = 4 * devicePixelRatio;
  ctx.fill(new Path2D(`M${x} ${top} l${size} ${1.6 * size} h${-2 * size} z`));
}
