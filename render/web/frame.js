// What is around the views: the bar at the top, the theme, and the place for banners.

import { button, fill, h } from "#web/dom.js";

/**
 * @param {HTMLElement} root
 * @param {() => void} redraw Called when the theme or the page's width changes.
 */
export function frame(root, redraw) {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const theme = button("theme", () => setTheme(document.documentElement.dataset.theme !== "dark", redraw), {});
  /**
   * @param {boolean} isDark
   * @param {() => void} [then]
   */
  function setTheme(isDark, then) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    theme.textContent = isDark ? "Light" : "Dark";
    theme.ariaLabel = `${theme.textContent} theme`;
    then?.();
  }
  setTheme(dark.matches);
  dark.addEventListener("change", () => setTheme(dark.matches, redraw));

  const parts = {
    title: h("span", { class: "title" }),
    nav: h("nav", { "aria-label": "Sections" }),
    toolbar: h("div", { class: "controls" }),
    banners: h("div", { class: "banners", "aria-live": "polite" }),
    main: h("main"),
  };
  const bar = h("div", {}, h("strong", { class: "brand" }, "Tautline"), parts.title, parts.nav, parts.toolbar, theme);
  fill(root, h("header", { class: "top" }, bar), parts.banners, parts.main);

  let width = parts.main.clientWidth;
  new ResizeObserver(() => {
    if (parts.main.clientWidth && width !== parts.main.clientWidth) requestAnimationFrame(redraw);
    width = parts.main.clientWidth;
  }).observe(parts.main);
  return parts;
}

/** The data that the file holds. */
export const embeddedData = () => JSON.parse(document.getElementById("data")?.textContent ?? "");
