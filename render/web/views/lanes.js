// Drawing one timeline on a canvas, and finding what is under the pointer.

import { FONT, clamp, palette } from "#web/dom.js";
import { tickLabels, ticks } from "#web/format.js";
import { FLAG } from "#web/run.js";

/** @import { App } from "#web/app.js" */
/** @import { Arrow, Span, Timeline } from "#web/model.js" */

/** @typedef {{worker: string, start: number, span: Span}} Placed */
/** @typedef {Placed | Arrow} Mark */

const AXIS = 24;
/** More arrows or hops of the path than this are drawn thinly. */
const CROWD = 150;
const MOST_ARROWS = 1500;
export const ACTIVITY = {
  SPINNING: 1,
  PROCESSING: 2,
  SERIALIZATION: 3,
  DESERIALIZATION: 4,
  DATA: 6,
  WAITING: 8,
  CAPACITY: 10,
};

/** @param {Span} span */
export const isWaiting = (span) => span[1] === ACTIVITY.WAITING;

export class Lanes {
  /** The times at the left and the right edge. */
  from = 0;
  to;
  /** Where the lanes begin and end, in pixels. */
  left = 0;
  right = 1;
  /** @type {Arrow[]} */
  arrows = [];
  /** One arrow in this many was drawn. */
  stride = 1;

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.to = this.length = timeline.end_ns - timeline.start_ns;
    this.pitch = clamp(Math.floor(512 / timeline.lanes.length), 4, 48);
    this.bar = this.pitch - Math.round(this.pitch * 0.3);
    this.rows = new Map(timeline.lanes.map((lane, row) => [lane.worker, row]));
    /** @type {Placed[][]} */
    this.lanes = timeline.lanes.map(({ worker, spans }) => {
      let end = 0;
      return spans.map((span) => ({ worker, start: (end += span[0]) - span[0], span }));
    });
    this.spans = this.lanes.flat();
  }

  /** @param {number} time */
  x = (time) => this.left + ((time - this.from) / (this.to - this.from)) * (this.right - this.left);

  /** @param {number} x */
  time = (x) => this.from + ((x - this.left) / (this.right - this.left)) * (this.to - this.from);

  /**
   * The top of a worker's bars.
   * @param {string} worker
   */
  top = (worker) => AXIS + (this.rows.get(worker) ?? NaN) * this.pitch + (this.pitch - this.bar) / 2;

  /**
   * Shows `width` nanoseconds from `from`, as far as the window allows.
   * @param {number} from
   * @param {number} width
   */
  show(from, width) {
    width = clamp(width, Math.min(50, this.length), this.length);
    this.from = clamp(from, 0, this.length - width);
    this.to = this.from + width;
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {Mark | undefined}
   */
  at(x, y) {
    if (x < this.left || x > this.right) return undefined;
    const isNear = (/** @type {Arrow} */ arrow) => {
      const [x0, y0, x1, y1] = this.#ends(arrow);
      const along = clamp(((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2), 0, 1);
      return Math.hypot(x - x0 - along * (x1 - x0), y - y0 - along * (y1 - y0)) < 3;
    };
    const [lane, time] = [this.lanes[Math.floor((y - AXIS) / this.pitch)], this.time(x)];
    const placed = lane?.find(({ start, span }) => start + span[0] >= time);
    // Where arrows are dense, the work beneath them must still be within reach.
    const onWork =
      placed && placed.span[3] & FLAG.WORK && Math.abs(y - this.top(placed.worker) - this.bar / 2) < this.bar / 2;
    return onWork ? placed : (this.arrows.find(isNear) ?? placed);
  }

  /** @param {Arrow} arrow */
  #ends = ([sent, arrived, from, to]) => [
    this.x(sent),
    this.top(from) + this.bar,
    this.x(arrived),
    this.top(to) + this.bar,
  ];

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {App} app
   * @param {Mark} [outlined]
   */
  draw(canvas, app, outlined) {
    const [width, height] = [canvas.clientWidth, AXIS + this.pitch * this.lanes.length + 6];
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    canvas.style.height = `${height}px`;
    const ctx = canvas.getContext("2d");
    if (!ctx) return;
    const colour = palette();
    ctx.scale(devicePixelRatio, devicePixelRatio);
    ctx.font = `11px ${FONT}`;
    ctx.textBaseline = "middle";

    const names = this.timeline.lanes.map((lane) => app.run.worker(lane.worker));
    this.left = Math.round(clamp(Math.max(...names.map((name) => ctx.measureText(name).width)) + 12, 64, width / 5));
    this.right = width - 8;
    ctx.fillStyle = colour("muted");
    this.timeline.lanes.forEach(({ worker }, row) => {
      if (row % Math.ceil(12 / this.pitch)) return;
      ctx.fillText(fitted(ctx, app.run, names[row], this.left - 8), 0, this.top(worker) + this.bar / 2);
    });
    this.#drawAxis(ctx, colour, height);
    ctx.beginPath();
    ctx.rect(this.left, 0, this.right - this.left, height);
    ctx.clip();
    this.#drawSpans(ctx, colour, app);
    this.#drawArrows(ctx, colour);
    this.#drawPath(ctx, colour);
    ctx.strokeStyle = colour("text");
    if (outlined) this.#outline(ctx, outlined);
  }

  /**
   * Outlines an arrow, or a span and more thinly the whole activation that it is a piece of.
   * @param {CanvasRenderingContext2D} ctx
   * @param {Mark} mark
   */
  #outline(ctx, mark) {
    ctx.lineWidth = 1.5;
    if (Array.isArray(mark)) {
      const [x0, y0, x1, y1] = this.#ends(mark);
      return ctx.stroke(new Path2D(`M${x0} ${y0} L${x1} ${y1}`));
    }
    const box = (/** @type {number} */ start, /** @type {number} */ ns) => {
      const [x0, x1] = this.#edges(start, ns);
      ctx.strokeRect(x0, this.top(mark.worker), x1 - x0, this.bar);
    };
    box(mark.start, mark.span[0]);
    ctx.lineWidth = 0.5;
    if (mark.span[7]) box(mark.span[7][0], mark.span[7][1]);
  }

  /** @type {(start: number, ns: number) => number[]} */
  #edges = (start, ns) => [Math.max(this.left - 2, this.x(start)), Math.min(this.right + 2, this.x(start + ns))];

  /**
   * @param {CanvasRenderingContext2D} ctx
   * @param {(name: string) => string} colour
   * @param {number} height
   */
  #drawAxis(ctx, colour, height) {
    const times = ticks(this.from, this.to, (this.right - this.left) / 100);
    tickLabels(times).forEach((label, index) => {
      const x = Math.round(this.x(times[index]));
      ctx.fillStyle = colour("line");
      ctx.fillRect(x, 4, 1, height);
      ctx.fillStyle = colour("muted");
      if (x + ctx.measureText(label).width < this.right) ctx.fillText(label, x + 4, 10);
    });
  }

  /**
   * @param {CanvasRenderingContext2D} ctx
   * @param {(name: string) => string} colour
   * @param {App} app
   */
  #drawSpans(ctx, colour, { run, operator: selected }) {
    const hatch = hatching(ctx, colour("idle"));
    for (const { worker, start, span } of this.spans) {
      const [ns, , operator, flags] = span;
      if (start > this.to || start + ns < this.from) continue;
      // Each half of a pixel shows the span at its edge, so the work is bounded by the canvas.
      const [x0, x1] = this.#edges(start, ns).map((x) => Math.round(2 * x) / 2);
      if (x0 === x1) continue;
      const top = this.top(worker);
      const isWork = flags & FLAG.WORK;
      const name = isWork ? run.colour(operator ?? "unowned", selected) : "waiting";
      const faded = selected !== null && operator !== selected && isWork;
      ctx.globalAlpha = faded ? 0.25 : 1;
      ctx.fillStyle = isWaiting(span) && !(flags & FLAG.ON_PATH) ? hatch : colour(name);
      ctx.fillRect(x0, top, x1 - x0 - (x1 - x0 > 4 ? 0.5 : 0), this.bar);
      if (x1 - x0 > (isWork ? 48 : 120) && this.bar >= 13 && (isWork || isWaiting(span))) {
        const label = operator ? run.title(operator) : isWork ? "" : "waiting";
        ctx.globalAlpha = 1;
        ctx.fillStyle = colour(!isWork ? "muted" : faded ? "text" : "on-colour");
        ctx.fillText(fitted(ctx, run, label, x1 - x0 - 10), x0 + 5, top + this.bar / 2);
      }
    }
    ctx.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} ctx
   * @param {(name: string) => string} colour
   */
  #drawArrows(ctx, colour) {
    const visible = this.arrows.filter(([sent, arrived]) => sent <= this.to && arrived >= this.from);
    ctx.strokeStyle = ctx.fillStyle = colour("messages");
    ctx.globalAlpha = clamp(6 / Math.sqrt(visible.length), 0.12, 0.9);
    this.stride = Math.ceil(visible.length / MOST_ARROWS);
    for (const arrow of visible.filter((_, index) => index % this.stride === 0)) {
      const [x0, y0, x1, y1] = this.#ends(arrow);
      const angle = Math.atan2(y1 - y0, x1 - x0);
      ctx.setLineDash(arrow[4] === ACTIVITY.DATA || x1 - x0 > 1e4 ? [] : [3, 3]);
      ctx.beginPath();
      ctx.moveTo(x0, y0);
      ctx.lineTo(x1, y1);
      ctx.stroke();
      if (visible.length > CROWD) continue;
      ctx.beginPath();
      ctx.moveTo(x1, y1);
      for (const side of [-0.4, 0.4]) ctx.lineTo(x1 - 8 * Math.cos(angle + side), y1 - 8 * Math.sin(angle + side));
      ctx.fill();
    }
    ctx.setLineDash([]);
    ctx.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} ctx
   * @param {(name: string) => string} colour
   */
  #drawPath(ctx, colour) {
    const visits = this.timeline.path.filter(([worker]) => this.rows.has(worker));
    const line = new Path2D();
    for (const [worker, from, until] of visits) {
      line.lineTo(this.x(from), this.top(worker) + this.bar);
      line.lineTo(this.x(until), this.top(worker) + this.bar);
    }
    const crowded = visits.filter(([, from, until]) => from <= this.to && until >= this.from).length > CROWD;
    ctx.lineJoin = "round";
    [ctx.strokeStyle, ctx.lineWidth] = [colour("surface"), 5];
    if (crowded) ctx.globalAlpha = 0.6;
    else ctx.stroke(line);
    [ctx.strokeStyle, ctx.lineWidth] = [colour("text"), crowded ? 0.75 : 2.5];
    ctx.stroke(line);
    ctx.globalAlpha = 1;
  }
}

/**
 * `text`, shortened to `width` pixels.
 * @param {CanvasRenderingContext2D} ctx
 * @param {App["run"]} run
 * @param {string} text
 * @param {number} width
 */
const fitted = (ctx, run, text, width) =>
  run.names.shortened(text, (shorter) => ctx.measureText(shorter).width <= width);

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {string} colour
 */
function hatching(ctx, colour) {
  const tile = new OffscreenCanvas(6, 6);
  const pen = tile.getContext("2d");
  if (pen) [pen.strokeStyle, pen.globalAlpha] = [colour, 0.85];
  pen?.stroke(new Path2D("M-1 7 L7 -1 M-1 1 L1 -1 M5 7 L7 5"));
  return ctx.createPattern(tile, "repeat") ?? colour;
}
