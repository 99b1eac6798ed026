// The command lines that the page prints. Each reads the same part of the same run as the page does.

import { h } from "#web/dom.js";

/** @import { Page, Rerun, Window } from "#web/model.js" */

/**
 * A command as the page shows it, after `lead`. A live run has no file to read, and so no command.
 * @param {Page} page
 * @param {string} lead
 * @param {string} name The command's name.
 * @param {string} flags
 * @param {Partial<Rerun>} [part] Replaces the page's own choice of a part of the run.
 * @returns {(Node | string)[]}
 */
export function command({ rerun }, lead, name, flags, part) {
  if (!rerun) return [];
  const { inputs, from, to, epoch_range, placeholder } = { ...rerun, ...part };
  const words = [
    `tautline ${name} ${inputs}`,
    rerun.flags,
    name === "report" && rerun.no_source && "--no-source",
    from && `--from ${from}`,
    // For `export`, `--to` names the format.
    to && `${name === "export" ? "--until" : "--to"} ${to}`,
    epoch_range && `--epoch-range ${epoch_range}`,
    flags,
  ];
  const note = placeholder ? ` The run came through a pipe, so save it first as ${placeholder}.` : "";
  return [lead, h("code", {}, words.filter(Boolean).join(" ")), note];
}

/**
 * The command that reports on one window alone.
 * @param {Page} page
 * @param {string} lead
 * @param {Window} window
 */
export function reportOn(page, lead, { epoch, start_ns, end_ns }) {
  const part = epoch === null ? { from: `${start_ns}ns`, to: `${end_ns}ns` } : { epoch_range: `${epoch}..${epoch}` };
  return command(page, lead, "report", "-o part.html", part);
}
