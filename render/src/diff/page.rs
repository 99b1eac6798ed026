//! A comparison in words and tables, which the terminal, Markdown and HTML all show.

use std::cmp::Reverse;
use std::io::{self, Write};

use tautline_analysis::catalog::{Catalog, printable};
use tautline_analysis::diff::comparison::{Change, Comparison, Latency, Operator};
use tautline_analysis::diff::side::Side;
use tautline_analysis::units::{counted, duration, share};
use tautline_logformat::fact::Engine;

use super::row::{Row, Verdict};
use super::sentences::{cause, gate, headline, notes};
use super::verdict;
use crate::text::{self, BOLD};

/// The most rows in a table of the path. The JSON has them all.
const MOST_ROWS: usize = 12;
/// What has less of both runs' paths than this gets no row.
const LEAST_SHARE: f64 = 0.01;

/// All its text is printable, and none of it is markup.
pub struct Page {
    pub(super) headline: String,
    /// The cause, the gate's verdict and the inputs.
    pub(super) lead: Vec<String>,
    pub(super) tables: Vec<Table>,
    pub(super) notes: Vec<String>,
}

pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Row>,
}

impl Table {
    /// `None` if there are no rows.
    fn new(title: &str, rows: Vec<Row>) -> Option<Self> {
        let own_work = rows.first()?.own_work.as_ref().map(|_| "Own work");
        let header = [title, "Before", "After", "Change", "Noise", "Verdict"];
        Some(Self { header: header.into_iter().chain(own_work).map(String::from).collect(), rows })
    }
}

impl Page {
    pub fn new(it: &Comparison, after: &Side) -> Self {
        let (catalog, engine) = (&after.profile.catalog, &after.profile.catalog.engine);
        let workers = it.workers.iter().map(|it| Row::new(it.title.clone(), it.path));
        let (mut path, mut workers) = (path(it, catalog), workers.collect());
        let mut notes = notes(it, engine);
        for (rows, what) in [(&mut path, "part"), (&mut workers, &engine.worker)] {
            if let left_out @ 1.. = keep_largest(rows, &it.duration) {
                let left_out = counted(left_out as u64, &format!("smaller {what}"));
                notes.push(format!("The JSON also has {left_out} of the path."));
            }
        }
        let inputs = verdict::inputs(it);
        let lead = [cause(it, &path), gate(it, engine), Some(printable(&inputs))];
        let tables = [
            Table::new("Overall", overall(it, engine)),
            Table::new("On the critical path", path),
            Table::new(&format!("Path by {}", engine.worker), workers),
        ];
        Self {
            headline: headline(it, engine),
            lead: lead.into_iter().flatten().collect(),
            tables: tables.into_iter().flatten().collect(),
            notes,
        }
    }

    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        text::wrapped(out, "", &format!("{BOLD}{}{BOLD:#}", self.headline))?;
        self.lead.iter().try_for_each(|line| text::wrapped(out, "", line))?;
        for Table { header, rows } in &self.tables {
            writeln!(out)?;
            text::table(out, 1, header, rows.iter().map(Row::cells))?;
        }
        if !self.notes.is_empty() {
            writeln!(out)?;
        }
        self.notes.iter().try_for_each(|note| text::wrapped(out, "- ", note))
    }
}

fn overall(it: &Comparison, engine: &Engine) -> Vec<Row> {
    let mut rows = vec![Row::new("Length of the run".into(), it.duration)];
    if let Some(Latency { from_input, median, p99 }) = it.latency {
        let what = format!("{} {}", engine.epoch, if from_input { "latency" } else { "length" });
        rows.push(Row::new(format!("Median {what}"), median));
        // Among few epochs it is only the slowest one.
        rows.extend(p99.noise_ns.map(|_| Row::new(format!("p99 {what}"), p99)));
    }
    rows
}

/// The operators and the activities outside them, with the largest change first.
fn path(it: &Comparison, catalog: &Catalog) -> Vec<Row> {
    let activities = it.activities.iter().map(|it| Row {
        own_work: Some("-".into()),
        ..Row::new(tautline_analysis::headline::unowned(catalog, it.activity), it.path)
    });
    let mut rows: Vec<_> = it.operators.iter().map(operator_row).chain(activities).collect();
    rows.sort_by_key(|row| Reverse(row.change.change_ns.unsigned_abs()));
    rows
}

fn operator_row(it: &Operator) -> Row {
    let (row, before, after) =
        (Row::new(it.title.clone(), it.path), it.busy_before_ns, it.busy_after_ns);
    let (verdict, own_work) = match (it.before_id, it.after_id) {
        (None, _) => (Verdict::Added, format!("+{}", duration(after))),
        (_, None) => (Verdict::Removed, format!("-{}", duration(before))),
        _ => (row.verdict, text::change(before, after)),
    };
    Row { verdict, own_work: Some(own_work), ..row }
}

/// Keeps the rows that matter to either run, on one scale. Returns how many others had any time.
fn keep_largest(rows: &mut Vec<Row>, whole: &Change) -> usize {
    rows.retain(|row| row.scale_ns > 0);
    let all = rows.len();
    rows.retain(|Row { change, .. }| {
        share(change.before_ns, whole.before_ns).max(share(change.after_ns, whole.after_ns))
            >= LEAST_SHARE
    });
    rows.truncate(MOST_ROWS);
    let longest = rows.iter().map(|row| row.scale_ns).max().unwrap_or(0);
    rows.iter_mut().for_each(|row| row.scale_ns = longest);
    all - rows.len()
}
