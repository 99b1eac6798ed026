//! The page as one file: its styles, its modules and its data.
//!
//! The modules go in as they are written. An import map gives each a `data:` URL under its name,
//! such as `#web/app.js`, so no bundler is needed.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::{Index, Page};

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../web/", $name)))),*] };
}

const STYLES: &[(&str, &str)] = files!("vendor/uplot.css" "page.css" "views.css" "views/code.css");
const MODULES: &[(&str, &str)] = files!(
    "app.js" "batch.js" "chart.js" "commands.js" "dom.js" "embedded.js" "folding.js" "format.js"
    "frame.js" "names.js" "notices.js" "run.js" "tooltip.js"
    "vendor/dagre.js" "vendor/uplot.js"
    "views/answer.js"
    "views/code.js"
    "views/curves.js"
    "views/dataflow.js"
    "views/epochs.js"
    "views/flame.js"
    "views/lanes.js"
    "views/marks.js"
    "views/omissions.js"
    "views/operators.js"
    "views/path.js"
    "views/selection.js"
    "views/slots.js"
    "views/source.js"
    "views/steps.js"
    "views/timeline.js"
    "views/waits.js"
);
const LICENCES: &[(&str, &str)] = files!("vendor/uplot.LICENSE" "vendor/dagre.LICENSE");

/// Where a page's data comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// It is in the file, which then may load nothing at all.
    Embedded(&'a Page),
    /// It is `null`, for the dashboard to replace with the page that it shows.
    Empty,
    /// The file is the index of a batch.
    Index(&'a Index),
    /// The module at this URL, on the page's own server, calls `mount` of `#web/app.js` and feeds
    /// it. It may load scripts, styles and data from that server.
    Module(&'a str),
}

/// Writes the whole page.
pub fn render(out: &mut dyn Write, source: Source<'_>) -> io::Result<()> {
    let (entry, server) = match source {
        Source::Embedded(_) | Source::Empty => ("#web/embedded.js", ""),
        Source::Index(_) => ("#web/batch.js", ""),
        Source::Module(url) => (url, " 'self'"),
    };
    let policy = format!(
        "default-src{}; script-src 'unsafe-inline' data:{server}; \
         style-src 'unsafe-inline'{server}; img-src data:",
        if server.is_empty() { " 'none'" } else { server }
    );
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="Tautline {}">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>Tautline</title>
<link rel="icon" href="data:image/svg+xml,{}">"#,
        env!("CARGO_PKG_VERSION"),
        percent_encoded(include_str!("../../web/icon.svg"))
    )?;
    for (name, text) in LICENCES {
        writeln!(out, "<!-- {name}\n{text}-->")?;
    }
    for (_, text) in STYLES {
        writeln!(out, "<style>{text}</style>")?;
    }
    let module = |(name, text): &(&str, &str)| {
        (format!("#web/{name}"), format!("data:text/javascript,{}", percent_encoded(text)))
    };
    let imports: BTreeMap<_, _> = MODULES.iter().map(module).collect();
    write!(out, r#"<script type="importmap">"#)?;
    write_json(&mut *out, &BTreeMap::from([("imports", imports)]))?;
    write!(out, "</script>\n<script type=\"application/json\" id=\"data\">")?;
    match source {
        Source::Embedded(page) => write_json(&mut *out, page)?,
        Source::Index(index) => write_json(&mut *out, index)?,
        Source::Empty => write!(out, "null")?,
        Source::Module(_) => {}
    }
    write!(out, "</script>\n<script type=\"module\">import ")?;
    write_json(&mut *out, &entry)?;
    writeln!(out, ";</script>\n<body>\n<noscript>This report needs JavaScript.</noscript>")
}

/// Whether the file at `path` is a page that [`render`] wrote.
pub fn is_page(path: &Path) -> bool {
    let mut head = Vec::new();
    File::open(path).and_then(|file| file.take(256).read_to_end(&mut head)).is_ok()
        && String::from_utf8_lossy(&head).contains(r#"<meta name="generator" content="Tautline "#)
}

/// Writes JSON that cannot end the script element around it.
pub(super) fn write_json(out: impl Write, value: &impl Serialize) -> io::Result<()> {
    struct InScript;
    impl Formatter for InScript {
        fn write_string_fragment<W: ?Sized + Write>(
            &mut self,
            out: &mut W,
            text: &str,
        ) -> io::Result<()> {
            out.write_all(text.replace('<', "\\u003c").as_bytes())
        }
    }
    Ok(value.serialize(&mut Serializer::with_formatter(out, InScript))?)
}

fn percent_encoded(text: &str) -> String {
    let mut encoded = String::new();
    for byte in text.bytes() {
        match byte {
            b'%' | b'#' | b'"' | b'<' | b'?' | ..b' ' | 0x7f.. => {
                let _ = write!(encoded, "%{byte:02x}");
            }
            _ => encoded.push(byte.into()),
        }
    }
    encoded
}
