// The one box of details that follows the pointer.

import { clamp, fill, h } from "#web/dom.js";

const box = h("div", { class: "tooltip", role: "status", hidden: "" });
/**
 * What a scroll does to the box. One that the keyboard opened moves with its element, because
 * giving that element the focus can itself scroll the page.
 * @type {() => void}
 */
let onScroll = hide;
addEventListener("scroll", () => onScroll(), { passive: true });
addEventListener("focusout", hide);

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {import("#web/dom.js").Child[]} content
 */
export function show({ clientX, clientY }, content) {
  if (!box.isConnected) document.body.append(box);
  fill(box, content);
  box.hidden = false;
  onScroll = hide;
  const { offsetWidth: width, offsetHeight: height } = box;
  const left = clientX + width + 32 < innerWidth ? clientX + 16 : clientX - width - 16;
  box.style.translate = `${Math.max(4, left)}px ${clamp(clientY + 16, 4, innerHeight - height - 4)}px`;
}

/**
 * Shows the box for the keyboard, at a point counted from the top left corner of `element`.
 * @param {Element} element
 * @param {number} x
 * @param {number} y
 * @param {import("#web/dom.js").Child[]} content
 */
export function showIn(element, x, y, content) {
  const { left, top } = element.getBoundingClientRect();
  show({ clientX: left + x, clientY: top + y }, content);
  onScroll = () => (element.isConnected ? showIn(element, x, y, content) : hide());
}

export function hide() {
  box.hidden = true;
  onScroll = hide;
}
