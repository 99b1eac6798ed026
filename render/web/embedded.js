// The source of a report: the data is in the file.

import { mount } from "#web/app.js";
import { embeddedData } from "#web/frame.js";

mount(document.body).update(embeddedData());
