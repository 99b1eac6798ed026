// The source of a report: the data is in the file.

import { mount } from "#web/app.js";
import { h } from "#web/dom.js";
import { embeddedData } from "#web/frame.js";
import { notices, stretchOf } from "#web/notices.js";

/** @type {import("#web/model.js").Page} */
const page = embeddedData();
const { banners, update } = mount(document.body);
if (page.notices) {
  banners.append(h("p", { id: "stretch", class: "note" }, `Saved from the dashboard: ${stretchOf(page)}`));
  notices(banners)(page.notices);
}
update(page);
