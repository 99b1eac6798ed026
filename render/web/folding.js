// The dataflow as a tree of boxes that fold, and the layout of those that are open.
//
// A scope with many members would be a tangle. Those that matter stay single, and each run of the
// others between them becomes a group, which folds like a scope. So no box holds more than about a
// dozen others, whatever the dataflow's size, and each is laid out by itself.

import { clamp } from "#web/dom.js";
import { counted, sum } from "#web/format.js";
import { Graph, layout } from "#web/vendor/dagre.js";

/** @import { Run } from "#web/run.js" */

/**
 * @typedef {object} Box
 * @property {string} key
 * @property {string} name
 * @property {string | null} operator A group has none.
 * @property {Box[]} members
 * @property {number} weight Its share of the path, with all that is in it.
 * @property {number} ownWeight The same without its members.
 * @property {number} size How many operators are in it.
 * @property {Map<string, [string, string]>} links The channels between its members and its ports.
 * @property {Box} [parent]
 */

/**
 * @typedef {object} Layout
 * @property {number} width
 * @property {number} height
 * @property {{key: string, x: number, y: number, width: number, height: number, inner?: Layout}[]} places
 * @property {{x: number, y: number}[][]} lines
 */

const MOST_MEMBERS = 12;
const MOST_SINGLES = 5;
/** The room for an open box's title, and around its members. */
export const TITLE = 26;
const MARGIN = 12;
export const PORTS = ["in", "out"];

/**
 * @param {string} key
 * @param {string} name
 * @param {Box[]} members
 * @param {{id: string, weight: number}} [operator]
 */
function box(key, name, members, operator) {
  /** @type {Box} */
  const made = {
    key,
    name,
    members,
    operator: operator?.id ?? null,
    weight: (operator?.weight ?? 0) + sum(members.map((member) => member.weight)),
    ownWeight: operator?.weight ?? 0,
    size: sum(members.map((member) => member.size)) || 1,
    links: new Map(),
  };
  for (const member of members) member.parent = made;
  return made;
}

/**
 * @param {Run} run
 * @param {Box[]} members
 * @returns {Box[]}
 */
function grouped(run, members) {
  if (members.length <= MOST_MEMBERS) return members;
  const heavy = members.filter((member) => member.weight >= 0.01).sort((a, b) => b.weight - a.weight);
  const singles = new Set(heavy.slice(0, MOST_SINGLES));
  const longest = singles.size ? Infinity : Math.ceil(members.length / Math.min(8, Math.ceil(members.length / 8)));
  /** @type {Box[][]} */
  const runs = [];
  for (const member of members) {
    const last = runs.at(-1);
    if (!last || singles.has(member) || singles.has(last[0]) || last.length >= longest) runs.push([member]);
    else last.push(member);
  }
  return runs.map((part) => {
    if (part.length === 1) return part[0];
    const name = counted(sum(part.map((member) => member.size)), run.words.operator);
    return box(`${part[0].key}..${part.at(-1)?.key}`, name, grouped(run, part));
  });
}

/**
 * The outermost box, and every box by its key. An operator's key is its id.
 * @param {Run} run
 */
export function tree(run) {
  // Ids follow the order of construction, which mostly follows the data.
  const byId = run.ranked.toSorted((a, b) => a.id.length - b.id.length || (a.id < b.id ? -1 : 1));
  /** @type {Map<string | null, import("#web/model.js").Operator[]>} */
  const scopes = new Map();
  for (const operator of run.page.channels.length ? byId : run.ranked) {
    const scope = run.operators.has(operator.parent ?? "") ? operator.parent : null;
    if (!scopes.get(scope)?.push(operator)) scopes.set(scope, [operator]);
  }
  /** @type {(scope: string | null, depth: number) => Box[]} */
  const inside = (scope, depth) => {
    const members = (depth < 64 && scopes.get(scope)) || [];
    return grouped(
      run,
      members.map((o) => box(o.id, o.name, inside(o.id, depth + 1), { id: o.id, weight: run.weight(o) })),
    );
  };
  const root = box("", "", inside(null, 0));
  /** @type {Map<string, Box>} */
  const boxes = new Map();
  const note = (/** @type {Box} */ found) => {
    boxes.set(found.key, found);
    found.members.forEach(note);
  };
  note(root);
  for (const [from, to] of run.page.channels) connect(lineage(boxes.get(from)), lineage(boxes.get(to)));
  return { root, boxes };
}

/**
 * A box and those around it, outermost first.
 * @param {Box | undefined} inner
 * @returns {Box[]}
 */
export const lineage = (inner) => (inner ? [...lineage(inner.parent), inner] : []);

/**
 * Adds a channel to each box that it passes through. It leaves and enters them by their ports.
 * @param {Box[]} from
 * @param {Box[]} to
 */
function connect(from, to) {
  if (!from.length || !to.length || from.at(-1) === to.at(-1)) return;
  let fork = 0;
  while (from[fork] === to[fork]) fork++;
  const link = (/** @type {Box} */ around, a = "in", b = "out") => around.links.set(`${a} ${b}`, [a, b]);
  link(from[fork - 1], from[fork]?.key, to[fork]?.key);
  for (let depth = fork + 1; depth < from.length; depth++) link(from[depth - 1], from[depth].key, "out");
  for (let depth = fork + 1; depth < to.length; depth++) link(to[depth - 1], "in", to[depth].key);
}

/**
 * Lays out an open box.
 * @param {Box} around
 * @param {(box: Box) => boolean} isOpen
 * @param {string[]} directions In which way the data flows in it, in the boxes in it, and so on.
 * @returns {Layout}
 */
export function arrange(around, isOpen, directions) {
  const graph = new Graph();
  graph.setGraph({ rankdir: directions[0], nodesep: 12, edgesep: 8, ranksep: 22 });
  /** @type {Map<string, Layout>} */
  const inner = new Map();
  for (const member of around.members) {
    const label =
      clamp(7.2 * member.name.length + 24, member.ownWeight && member.members.length ? 112 : 0, 200) +
      (member.members.length ? 22 : 0);
    const open = isOpen(member) && arrange(member, isOpen, [...directions.slice(1), directions[0]]);
    if (open) inner.set(member.key, open);
    const size = open
      ? { width: Math.max(open.width, label + 110), height: open.height + TITLE }
      : { width: Math.max(72, label), height: 38 };
    graph.setNode(member.key, size);
  }
  for (const [from, to] of around.links.values()) {
    for (const end of [from, to]) if (PORTS.includes(end)) graph.setNode(end, { width: 6, height: 6 });
    graph.setEdge(from, to, {});
  }
  layout(graph);
  /** @type {Layout["lines"]} */
  const lines = graph.edges().map((edge) => graph.edge(edge).points);
  const places = graph.nodes().map((key) => {
    const { x, y, width, height } = graph.node(key);
    return { key, x: x - width / 2, y: y - height / 2, width, height, inner: inner.get(key) };
  });
  // Dagre's own size leaves out the lines that go around the outside.
  const points = [...places, ...lines.flat()];
  const [left, top] = [Math.min(...points.map(({ x }) => x)), Math.min(...points.map(({ y }) => y))];
  for (const point of points) [point.x, point.y] = [point.x - left + MARGIN, point.y - top + MARGIN];
  const corners = [...places.map(({ x, y, width, height }) => ({ x: x + width, y: y + height })), ...lines.flat()];
  const [right, bottom] = [Math.max(...corners.map(({ x }) => x)), Math.max(...corners.map(({ y }) => y))];
  return { width: right + MARGIN, height: bottom + MARGIN, places, lines };
}
