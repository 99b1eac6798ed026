// Shortening long names where they are alike, so that what tells them apart stays in sight.

import { h } from "#web/dom.js";

/** How far before a difference its word may begin, and how much of each part is shown at least. */
const CONTEXT = 6;
const SHORTEST_PART = CONTEXT + 3;
const MOST_DIFFERENCES = 3;

/** The names that a reader must be able to tell apart. */
export class Names {
  /** @type {Map<string, number[]>} */
  #differences = new Map();
  #all;

  /** @param {string[]} all */
  constructor(all) {
    this.#all = [...new Set(all)];
  }

  /**
   * The most of `text` that `fits`. It keeps the beginning, and the places where other names differ.
   * @param {string} text
   * @param {(text: string) => boolean} fits
   */
  shortened(text, fits) {
    if (fits(text)) return text;
    const differences = this.#differences.get(text) ?? this.#find(text);
    for (let skipped = 0; skipped < differences.length; skipped++) {
      const starts = [0, ...differences.slice(skipped)];
      const found = longest(SHORTEST_PART, text.length, (most) => elided(text, starts, most), fits);
      if (found) return found;
    }
    const last = differences.at(-1) ?? 0;
    return longest(1, text.length, (most) => (last ? "…" : "") + elided(text, [last], most), fits) ?? "";
  }

  /**
   * The last few places at which another name begins to differ from `text`, each moved to its word's start.
   * @param {string} text
   */
  #find(text) {
    /** @type {Set<number>} */
    const places = new Set();
    for (const other of this.#all) {
      let at = 0;
      while (at < text.length && text[at] === other[at]) at++;
      // Where one name only goes on after the other has ended, the ellipsis shows that.
      if (at <= CONTEXT || at === text.length || at === other.length) continue;
      const word = text.slice(at - CONTEXT, at).search(/[\p{L}\p{N}#\p{Cs}]*$/u);
      places.add(at - CONTEXT + word);
    }
    const last = [...places].sort((a, b) => a - b).slice(-MOST_DIFFERENCES);
    this.#differences.set(text, last);
    return last;
  }
}

/**
 * The parts of `text` that begin at `starts`, each cut to `most` characters.
 * @param {string} text
 * @param {number[]} starts
 * @param {number} most
 */
function elided(text, starts, most) {
  const parts = starts.map((start, index) => text.slice(start, starts[index + 1]));
  const joined = parts.map((part) => (part.length > most + 1 ? `${part.slice(0, most)}…` : part)).join("");
  // A cut can fall inside a character that takes two code units.
  return joined.replace(/\p{Cs}/gu, "");
}

/**
 * The text that `make` gives for the largest size from `least` to `most` that fits, if any does.
 * @param {number} least
 * @param {number} most
 * @param {(size: number) => string} make
 * @param {(text: string) => boolean} fits
 */
function longest(least, most, make, fits) {
  let best;
  while (least <= most) {
    const size = (least + most) >> 1;
    const text = make(size);
    if (fits(text)) [best, least] = [text, size + 1];
    else most = size - 1;
  }
  return best;
}

/**
 * A name that `fitNames` shortens if it has too little room.
 * @param {string} text
 */
export const name = (text) => h("span", { class: "name" }, text);

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/**
 * Shortens the names under `root` that overflow. It measures all before it changes any, so that the
 * page is laid out once.
 * @param {Element} root
 * @param {Names} names
 */
export function fitNames(root, names) {
  const shortened = [...root.querySelectorAll(".name")].map((element) => {
    const across = element.clientWidth / element.scrollWidth;
    const upright = element.scrollHeight > 2 * element.scrollWidth;
    const room = upright ? element.clientHeight / element.scrollHeight : across;
    if (!ruler || !(room < 1)) return null;
    const { fontWeight, fontSize, fontFamily } = getComputedStyle(element);
    ruler.font = `${fontWeight} ${fontSize} ${fontFamily}`;
    const text = element.textContent ?? "";
    const width = room * ruler.measureText(text).width - 4;
    return { element, text: names.shortened(text, (shorter) => ruler.measureText(shorter).width <= width) };
  });
  for (const { element, text } of shortened.filter((found) => found !== null)) {
    [element.ariaLabel, element.textContent] = [element.ariaLabel ?? element.textContent, text];
  }
}
