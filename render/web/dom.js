// Making elements. Text always becomes a text node, so no name from a trace is ever read as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | EventListener>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes `onclick` and the like are listeners. Null leaves one out.
 * @param {(Child | Child[])[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.flat().filter(Boolean)));
}

/**
 * A button that gets the focus back when it is drawn anew, since it has the same `key`.
 * @param {string} key
 * @param {() => void} onclick
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export const button = (key, onclick, attributes, ...children) =>
  h("button", { type: "button", "data-key": key, onclick, ...attributes }, ...children);

/** The key of the element that has the focus. */
export const focusedKey = () => document.activeElement?.getAttribute("data-key") ?? null;

/**
 * Gives the focus to the element with this key, and says whether there is one that takes it.
 * @param {string | null} key
 */
export function focusOn(key) {
  const element = key !== null && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
  return element === document.activeElement && Boolean(document.activeElement?.checkVisibility());
}

/**
 * Runs `redraw`, and puts the focus back on the element with the key that had it. If that element is
 * gone, its section takes the focus, so that Tab goes on from the same part of the page.
 * @param {() => void} redraw
 */
export function keepingFocus(redraw) {
  const [key, section] = [focusedKey(), document.activeElement?.closest("section")];
  redraw();
  if (key !== null && !focusOn(key)) section?.focus({ preventScroll: true });
}

/**
 * Calls the action for a key that is pressed in `element`. Keys with Ctrl, Alt or Meta stay the browser's.
 * @param {HTMLElement} element
 * @param {Record<string, ((event: KeyboardEvent) => void) | undefined>} actions Letters are in lower case.
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    const action = actions[event.key] ?? actions[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
}

/**
 * Sets what stands between backticks as code.
 * @param {string} text
 */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", {}, piece) : piece));

/** @param {string} colour The name of a CSS variable. */
export const swatch = (colour) => h("i", { class: `swatch ${colour}`, style: `--colour: var(--${colour})` });

/**
 * @param {number} share From 0 to 1.
 * @param {string} colour
 */
export const meter = (share, colour) =>
  h("span", { class: "meter" }, h("i", { style: `width: ${100 * share}%; background: var(--${colour})` }));

/**
 * Figures with their labels. Those with no value are left out.
 * @param {[label: string, value: Child][]} figures
 * @param {string} style
 */
export const facts = (figures, style = "facts") =>
  h(
    "dl",
    { class: style },
    figures.map(([label, value]) => value && h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );

/**
 * A section's title, a line on how to read it, and its controls.
 * @param {string} title
 * @param {string} explanation
 * @param {...(Child | Child[])} controls
 */
export const heading = (title, explanation, ...controls) =>
  h(
    "header",
    {},
    h("div", {}, h("h2", {}, title), h("p", { class: "note" }, explanation)),
    h("div", { class: "controls" }, ...controls),
  );

/** The theme's colours by name, for a canvas. Ask again for each drawing. */
export function palette() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => (known[name] ??= style.getPropertyValue(`--${name}`).trim());
}

export const FONT = "system-ui, sans-serif";

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
