//! A comparison in words and tables, which the terminal, Markdown and HTML all show.

use std::io::{self, Write};

use tautline_logformat::ActivityType;
use tautline_logformat::fact::Engine;

use super::comparison::{Change, Comparison, Operator};
use super::noise::LEAST_EPOCHS;
use super::side::Side;
use crate::catalog::printable;
use crate::text::{self, BOLD};
use crate::units::{capitalized, counted, duration, percent, plural, share};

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

pub struct Row {
    pub cells: Vec<String>,
    pub change: Change,
    /// The time that a full bar stands for.
    pub scale_ns: u64,
}

impl Row {
    fn new(title: String, change: Change, more: Option<String>) -> Self {
        let Change { before_ns, after_ns, change_ns, .. } = change;
        let noise = change.noise_ns.map(|ns| ns + change.machine_ns);
        let verdict = match change_ns {
            0 => "same",
            _ if change.within_noise => "within noise",
            1.. => "more",
            _ => "less",
        };
        let relative =
            change.change.filter(|_| change_ns != 0).map(|it| format!(" ({:+.0}%)", it * 100.0));
        let cells = [
            title,
            duration(before_ns),
            duration(after_ns),
            signed(change_ns) + &relative.unwrap_or_default(),
            noise.map_or("unknown".into(), |ns| format!("±{}", duration(ns))),
            verdict.into(),
        ];
        Self {
            cells: cells.into_iter().chain(more).collect(),
            change,
            scale_ns: before_ns.max(after_ns),
        }
    }
}

fn signed(ns: i64) -> String {
    format!("{}{}", ["-", "", "+"][(ns.signum() + 1) as usize], duration(ns.unsigned_abs()))
}

fn table(title: &str, more: Option<&str>, rows: Vec<Row>) -> Table {
    let header = [title, "Before", "After", "Change", "Noise", "Verdict"].into_iter().chain(more);
    Table { header: header.map(String::from).collect(), rows }
}

impl Page {
    pub fn new(it: &Comparison, after: &Side) -> Self {
        let engine = &after.profile.catalog.engine;
        let mut overall = vec![Row::new("Length of the run".into(), it.duration, None)];
        if let Some(latency) = &it.latency {
            let what = format!(
                "{} {}",
                engine.epoch,
                if latency.from_input { "latency" } else { "length" }
            );
            overall.push(Row::new(format!("Median {what}"), latency.median, None));
            // Among few epochs it is only the slowest one.
            overall.extend(
                latency.p99.noise_ns.map(|_| Row::new(format!("p99 {what}"), latency.p99, None)),
            );
        }
        let activities = it
            .activities
            .iter()
            .map(|it| Row::new(unowned(it.activity), it.path, Some("-".into())));
        let mut path: Vec<_> = it.operators.iter().map(operator_row).chain(activities).collect();
        path.sort_by_key(|row| std::cmp::Reverse(row.change.change_ns.unsigned_abs()));
        let workers = it.workers.iter().map(|it| Row::new(it.title.clone(), it.path, None));

        let mut notes = notes(it, engine);
        let mut largest = |mut rows: Vec<Row>, what: &str| {
            rows.retain(|row| row.change.before_ns + row.change.after_ns > 0);
            let all = rows.len();
            rows.retain(|Row { change, .. }| {
                share(change.before_ns, it.duration.before_ns) >= LEAST_SHARE
                    || share(change.after_ns, it.duration.after_ns) >= LEAST_SHARE
            });
            rows.truncate(MOST_ROWS);
            let longest = rows.iter().map(|row| row.scale_ns).max().unwrap_or(0);
            rows.iter_mut().for_each(|row| row.scale_ns = longest);
            let left_out = counted((all - rows.len()) as u64, &format!("smaller {what}"));
            notes.extend(
                (all > rows.len()).then(|| format!("The JSON also has {left_out} of the path.")),
            );
            rows
        };
        let (path, workers) = (largest(path, "part"), largest(workers.collect(), &engine.worker));
        let inputs = format!("From {} to {}.", it.before.input, it.after.input);
        let lead = [cause(it, &path), gate(it, engine), Some(printable(&inputs))];
        let mut tables = vec![
            table("Overall", None, overall),
            table("On the critical path", Some("Own work"), path),
            table(&format!("Path by {}", engine.worker), None, workers),
        ];
        tables.retain(|table| !table.rows.is_empty());
        Self {
            headline: headline(it, engine),
            lead: lead.into_iter().flatten().collect(),
            tables,
            notes,
        }
    }

    pub fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        text::wrapped(out, "", &format!("{BOLD}{}{BOLD:#}", self.headline))?;
        self.lead.iter().try_for_each(|line| text::wrapped(out, "", line))?;
        for Table { header, rows } in &self.tables {
            writeln!(out)?;
            text::table(out, 1, header.clone(), rows.iter().map(|row| row.cells.clone()))?;
        }
        if !self.notes.is_empty() {
            writeln!(out)?;
        }
        self.notes.iter().try_for_each(|note| text::wrapped(out, "- ", note))
    }
}

fn operator_row(it: &Operator) -> Row {
    let work = match (it.before_id, it.after_id) {
        (None, _) => "added".into(),
        (_, None) => "removed".into(),
        _ => text::change(it.busy_before_ns, it.busy_after_ns),
    };
    Row::new(it.title.clone(), it.path, Some(work))
}

fn unowned(activity: ActivityType) -> String {
    match activity {
        ActivityType::Waiting => "Waiting for input".into(),
        ActivityType::DataMessage => "Data in flight".into(),
        ActivityType::ControlMessage => "Control messages in flight".into(),
        ActivityType::Busy => "Time outside any activity".into(),
        activity => format!("Other {}", activity.to_string().to_lowercase()),
    }
}

/// Such as `42% longer, from 452 ms to 640 ms`.
fn movement(change: &Change) -> String {
    let size = change.change.map(|change| percent(change.abs()) + " ").unwrap_or_default();
    let direction = if change.change_ns > 0 { "longer" } else { "shorter" };
    format!(
        "{size}{direction}, from {} to {}",
        duration(change.before_ns),
        duration(change.after_ns)
    )
}

fn headline(it: &Comparison, engine: &Engine) -> String {
    let median = it
        .latency
        .as_ref()
        .map(|latency| latency.median)
        .filter(|it| !it.within_noise && it.change_ns.unsigned_abs() > it.before_ns / 200);
    match (it.duration, median) {
        (length, _) if !length.within_noise => format!("The run is {}.", movement(&length)),
        (_, Some(median)) => format!(
            "The run's length is within the noise, but the median {} is {}.",
            engine.epoch,
            movement(&median)
        ),
        (Change { change_ns: 0, after_ns, .. }, _) => {
            format!("Both runs take {}.", duration(after_ns))
        }
        (length, _) => format!("The change is within the noise: the run is {}.", movement(&length)),
    }
}

/// What moved the path furthest in the direction of the run's change.
fn cause(it: &Comparison, path: &[Row]) -> Option<String> {
    let changes = [Some(it.duration), it.latency.as_ref().map(|latency| latency.median)];
    let direction = changes.into_iter().flatten().find(|it| !it.within_noise)?.change_ns.signum();
    let row = path
        .iter()
        .find(|row| row.change.change_ns.signum() == direction && !row.change.within_noise)?;
    let verb = if direction > 0 { "adds the most to" } else { "takes the most off" };
    Some(format!("{} {verb} the critical path: {}.", row.cells[0], signed(row.change.change_ns)))
}

fn gate(it: &Comparison, engine: &Engine) -> Option<String> {
    let flawed = (!it.passed).then(|| "Failed: a trace has problems.".to_owned());
    let Some(limit) = it.fail_above else { return flawed };
    let shown = format!("{}%", (limit * 1e6).round() / 1e4);
    let median = it.latency.as_ref().map(|it| (format!("the median {}", engine.epoch), it.median));
    let gated: Vec<_> = [("the run".to_owned(), it.duration)].into_iter().chain(median).collect();
    let failed = gated.iter().find(|(_, change)| change.exceeds(limit));
    let excused = gated.iter().find(|(_, change)| change.change > Some(limit));
    Some(match (failed, excused) {
        (Some((what, _)), _) => format!("Failed: {what} grew by more than the limit of {shown}."),
        _ if flawed.is_some() => return flawed,
        (_, Some((what, _))) => format!(
            "Passed: {what} grew by more than the limit of {shown}, but noise can explain that."
        ),
        _ => format!("Passed: the limit is {shown}."),
    })
}

fn notes(it: &Comparison, engine: &Engine) -> Vec<String> {
    let (before, after, epochs) = (&it.before, &it.after, plural(&engine.epoch));
    let mut notes = Vec::new();
    if before.epochs.min(after.epochs) < LEAST_EPOCHS {
        notes.push(format!("Noise cannot be judged with fewer than {LEAST_EPOCHS} {epochs} in a run, so every change counts."));
    }
    if before.epochs != after.epochs {
        notes.push(format!(
            "The runs have {} and {} {epochs}. To compare the same ones, use --epoch-range.",
            before.epochs, after.epochs
        ));
    }
    if before.workers != after.workers {
        notes.push(format!(
            "The runs have {} and {} {}.",
            before.workers,
            after.workers,
            plural(&engine.worker)
        ));
    }
    if let (Some(old), Some(new)) = (before.starved, after.starved)
        && old.max(new) >= 0.03
    {
        let (workers, old, new) =
            (capitalized(&plural(&engine.worker)), percent(old), percent(new));
        notes.push(format!("{workers} waited for a processor for {old} of their time before and {new} after. What that explains counts as noise."));
    }
    for (when, run) in [("Before", before), ("After", after)] {
        let state = if run.complete { "" } else { " is incomplete" };
        notes.extend(run.problems.iter().map(|it| {
            format!("{when}{state}: {} ({}). {}", it.kind, it.count, printable(&it.message))
        }));
    }
    notes
}
