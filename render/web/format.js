// Numbers as people read them, the same way as in the terminal.

/**
 * Like `toFixed`, but an exact half goes to the even digit, as it does in the commands' output.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
  const tie = value.toFixed(decimals + 30).match(/^(.*[02468])\.?50{29}$/);
  return tie ? tie[1] : value.toFixed(decimals);
}

/** @param {number} value */
const threeDigits = (value) => fixed(value, Number(value < 99.95) + Number(value < 9.995));

/** @type {[below: number, size: number, name: string][]} */
const UNITS = [
  [999.5, 1, "ns"],
  [999.5e3, 1e3, "µs"],
  [999.5e6, 1e6, "ms"],
  [600e9, 1e9, "s"],
  [36e12, 60e9, "min"],
  [Infinity, 3600e9, "h"],
];

/** @param {number} ns */
const unitOf = (ns) => UNITS.find(([below]) => ns < below) ?? UNITS[0];

/** @param {number} ns */
export function duration(ns) {
  const [, size, name] = unitOf(ns);
  return `${size === 1 ? Math.round(ns) : threeDigits(ns / size)} ${name}`;
}

/**
 * Round times between two others, at most about `most` of them.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 */
export function ticks(from, to, most) {
  const size = unitOf(to)[1];
  const least = Math.max(1, (to - from) / Math.max(1, most)) / size;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = ([1, 2, 5].find((factor) => factor * power >= least) ?? 10) * power * size;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

/**
 * The times of an axis, all in one unit.
 * @param {number[]} times
 */
export function tickLabels(times) {
  const [, size, name] = unitOf(times.at(-1) ?? 0);
  return times.map((ns) => (ns ? `${Number((ns / size).toPrecision(12))} ${name}` : "0"));
}

/**
 * A whole percentage, without rounding something to nothing or to all.
 * @param {number} share
 */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 - 1e-9 ? ">99%" : `${fixed(share * 100, 0)}%`;
}

/**
 * @param {number} before
 * @param {number} after
 */
export function change(before, after) {
  const part = share(Math.abs(after - before), before);
  if (part < 0.005) return "±0%";
  if (after < before && part >= 0.995 && part < 1) return `−${(Math.floor(part * 1000) / 10).toFixed(1)}%`;
  return `${after < before ? "−" : "+"}${percent(part)}`;
}

/** @param {number} number */
export function count(number) {
  if (number < 1e4) return String(number);
  if (number < 999.5e3) return `${threeDigits(number / 1e3)}k`;
  return number < 999.5e6 ? `${threeDigits(number / 1e6)}M` : `${threeDigits(number / 1e9)}G`;
}

/**
 * @param {number} number
 * @param {import("#web/model.js").Word} word
 */
export const counted = (number, word) => `${count(number)} ${word[number === 1 ? 0 : 1]}`;

/**
 * An epoch's latency, or its length where that is not known.
 * @param {import("#web/model.js").Window} window
 */
export const slowness = (window) => window.latency_ns ?? window.end_ns - window.start_ns;

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * @param {number} part
 * @param {number} whole
 */
export const share = (part, whole) => (whole ? part / whole : 0);

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
