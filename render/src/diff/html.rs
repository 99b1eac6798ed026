//! A comparison as one HTML file with no script, which loads nothing.

use std::io::{Result, Write};

use tautline_analysis::units::share;

use super::page::{Page, Table};
use super::row::Row;

const STYLE: &str = include_str!("page.css");

impl Page {
    pub fn html(&self, out: &mut dyn Write) -> Result<()> {
        let headline = escape(&self.headline);
        writeln!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tautline: {headline}</title>
<style>{STYLE}</style>
<main>
<h1>{headline}</h1>"#
        )?;
        self.lead.iter().try_for_each(|line| writeln!(out, "<p>{}</p>", escape(line)))?;
        for Table { header, rows } in &self.tables {
            let heads: String =
                header.iter().map(|it| format!("<th>{}</th>", escape(it))).collect();
            writeln!(
                out,
                "<section><table><thead><tr>{heads}<th>Before / after</th></tr></thead><tbody>"
            )?;
            rows.iter().try_for_each(|row| write_row(row, out))?;
            writeln!(out, "</tbody></table></section>")?;
        }
        let notes: String =
            self.notes.iter().map(|it| format!("<li>{}</li>", escape(it))).collect();
        writeln!(out, "<ul>{notes}</ul>\n</main>\n</html>")
    }
}

fn write_row(row: &Row, out: &mut dyn Write) -> Result<()> {
    let class = match row.verdict.direction() {
        0 => "noise",
        1.. => "more",
        _ => "less",
    };
    let cells: String = row.cells().iter().map(|it| format!("<td>{}</td>", escape(it))).collect();
    let [before, after] =
        [row.change.before_ns, row.change.after_ns].map(|ns| 100.0 * share(ns, row.scale_ns));
    writeln!(
        out,
        r#"<tr class="{class}">{cells}<td><i style="width:{before:.1}%"></i><i style="width:{after:.1}%"></i></td></tr>"#
    )
}

/// For the text of an element. No attribute holds a trace's text.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
