// Which mark of a timeline a key moves to. Every mark that the pointer can reach, a key reaches too.

import { FLAG } from "#web/run.js";

/** @import { Lanes, Mark, Placed } from "#web/views/lanes.js" */
/** @typedef {(lanes: Lanes, from: Mark | undefined, direction: 1 | -1) => Mark | undefined} Step */

/**
 * When a mark starts and ends, and the worker on which it ends.
 * @param {Mark} mark
 */
export const placeOf = (mark) =>
  Array.isArray(mark)
    ? { start: mark[0], end: mark[1], worker: mark[3] }
    : { start: mark.start, end: mark.start + mark.span[0], worker: mark.worker };

/**
 * The neighbour of `from` among `marks`, which are in the order of time. Without `from`, it is the first in view.
 * @param {Lanes} lanes
 * @param {Mark[]} marks
 * @param {Mark | undefined} from
 * @param {1 | -1} direction
 */
function neighbour(lanes, marks, from, direction) {
  if (from && marks.includes(from)) return marks[marks.indexOf(from) + direction];
  const { start, end } = from ? placeOf(from) : { start: lanes.from, end: lanes.to };
  return direction > 0
    ? marks.find((mark) => placeOf(mark).end > start)
    : marks.findLast((mark) => placeOf(mark).start < end);
}

/**
 * The spans that are wide enough to see at the present zoom.
 * @param {Lanes} lanes
 * @param {Placed[]} spans
 */
const visible = (lanes, spans) => spans.filter(({ span }) => span[0] > (lanes.to - lanes.from) / 2000);

/** @type {Step} */
export function alongPath(lanes, from, direction) {
  const path = visible(lanes, lanes.spans).filter(({ span }) => span[3] & FLAG.ON_PATH);
  path.sort((a, b) => a.start - b.start);
  return neighbour(lanes, path, from, direction);
}

/** @type {Step} */
export function alongLane(lanes, from, direction) {
  const row = (from && lanes.rows.get(placeOf(from).worker)) ?? 0;
  return neighbour(lanes, visible(lanes, lanes.lanes[row] ?? []), from, direction);
}

/** @type {Step} */
export function acrossLanes(lanes, from, direction) {
  const { start, end, worker } = from ? placeOf(from) : { start: lanes.from, end: lanes.from, worker: "" };
  const time = (Math.max(start, lanes.from) + Math.min(end, lanes.to)) / 2;
  const row = from ? (lanes.rows.get(worker) ?? 0) + direction : 0;
  return lanes.lanes[row]?.find((placed) => placeOf(placed).end > time);
}

/** @type {Step} */
export const alongMessages = (lanes, from, direction) => neighbour(lanes, lanes.arrows, from, direction);
