//! Chrome trace JSON for Perfetto: a track for each worker, one for the critical path and one for
//! the epochs.
//!
//! A slice is an operator's own time, so slices never nest. Perfetto ties a flow to slices and not
//! to times, so each end of a message gets a slice of no length.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use tautline_analysis::catalog::{Catalog, printable};
use tautline_analysis::units::{capitalized, plural};
use tautline_logformat::ActivityType;
use tautline_pag::Charge;

use super::run::{Judged, Run, Sheet};

/// The category of slices that only label other time. Read back, they are not counted as work.
const LABEL: &str = "tautline.label";

/// A process and a thread. Perfetto treats 0 as the idle task.
#[derive(Clone, Copy)]
struct Track(u32, usize);

const PATH: Track = Track(1, 1);
const EPOCHS: Track = Track(1, 2);
const WORKERS: u32 = 2;
/// Thread ids are unique in the whole trace.
const FIRST_WORKER: usize = 10;

/// Nanoseconds, shown exactly as microseconds.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

pub fn write(run: Run, out: &mut dyn Write) -> Result<()> {
    let (catalog, workers) = (run.profile.catalog.clone(), run.profile.workers.clone());
    write!(
        out,
        "{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}",
        metadata("process_name", PATH, "name", "Tautline")
    )?;
    let mut writer =
        Writer { out, catalog: &catalog, workers, captions: BTreeMap::new(), flows: 0 };
    writer.name_tracks()?;
    run.sheets(|sheet| writer.sheet(sheet))?;
    Ok(writeln!(out, "\n]}}")?)
}

fn metadata(what: &str, Track(pid, tid): Track, key: &str, value: impl Into<Value>) -> Value {
    json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {key: value.into()}})
}

struct Writer<'a> {
    out: &'a mut dyn Write,
    catalog: &'a Catalog,
    workers: Vec<u64>,
    captions: BTreeMap<Charge, Caption>,
    flows: u64,
}

/// What all slices of one charge have in common, as JSON.
struct Caption {
    name: String,
    /// Members of `args`, each followed by a comma.
    place: String,
}

impl Caption {
    fn new(charge: &Charge, catalog: &Catalog) -> Self {
        let label = |id| catalog.located(id).unwrap_or_else(|| catalog.name(id));
        let name = charge.operator().map_or(charge.activity().to_string(), label);
        let members = [
            ("worker", charge.worker().map(Value::from)),
            ("from", charge.link().map(|link| link.0.into())),
            ("to", charge.link().map(|link| link.1.into())),
            ("operator_id", charge.operator().map(Value::from)),
            ("scopes", charge.operator().map(|id| catalog.scopes(id).join("/").into())),
        ];
        let place =
            members.into_iter().filter_map(|(key, value)| Some(format!("\"{key}\":{},", value?)));
        Self { name: Value::from(name).to_string(), place: place.collect() }
    }
}

impl Writer<'_> {
    fn track(&self, worker: u64) -> Track {
        Track(WORKERS, FIRST_WORKER + self.workers.partition_point(|&other| other < worker))
    }

    fn name_tracks(&mut self) -> Result<()> {
        let (engine, first) = (&self.catalog.engine, Track(WORKERS, FIRST_WORKER));
        let mut events = vec![
            metadata("process_sort_index", PATH, "sort_index", 0),
            metadata("process_name", first, "name", capitalized(&plural(&engine.worker))),
            metadata("process_sort_index", first, "sort_index", 1),
        ];
        let own = [(PATH, "Critical path".into()), (EPOCHS, capitalized(&plural(&engine.epoch)))];
        let workers = self.workers.iter().map(|&id| {
            let given = self.catalog.workers.get(&id).and_then(|worker| worker.name.as_deref());
            (self.track(id), given.map_or_else(|| self.catalog.worker(id), printable))
        });
        for (track, name) in own.into_iter().chain(workers) {
            events.push(metadata("thread_name", track, "name", name));
            events.push(metadata("thread_sort_index", track, "sort_index", track.1));
        }
        Ok(events.iter().try_for_each(|event| write!(self.out, ",\n{event}"))?)
    }

    fn sheet(&mut self, sheet: &Sheet) -> Result<()> {
        let window = &sheet.window;
        let name = window
            .epoch
            .map_or_else(|| format!("window {}", sheet.index), |id| self.catalog.epoch(id));
        let (name, args) = (Value::from(name), json!({"latency_ns": window.latency_ns}));
        if sheet.is_last {
            slice(self.out, EPOCHS, (window.start_ns, window.end_ns), &name, &LABEL, &args)?;
        }
        sheet.edges.iter().try_for_each(|edge| self.edge(edge))
    }

    fn edge(&mut self, judged: &Judged) -> Result<()> {
        let Judged { edge, on_path, .. } = judged;
        let (times, activity) = ((edge.start_ns, edge.end_ns), edge.charge.activity());
        let worker = edge.charge.worker().map(|id| self.track(id));
        let link = edge.charge.link().map(|(from, to)| (self.track(from), self.track(to)));
        let caption = self
            .captions
            .entry(edge.charge)
            .or_insert_with(|| Caption::new(&edge.charge, self.catalog));
        let (out, name) = (&mut *self.out, &caption.name);
        let args = format!(
            r#"{{{}"records":{},"participation":{:?},"slack_ns":{},"on_path":{on_path}}}"#,
            caption.place,
            edge.records,
            edge.participation as f32,
            Value::from(judged.slack_ns),
        );
        if *on_path && judged.duration_ns() > 0 {
            slice(out, PATH, times, name, &LABEL, &args)?;
        }
        // A gap stays a gap.
        let is_gap = activity == ActivityType::Busy && !edge.work;
        if let Some(track) = worker.filter(|_| judged.duration_ns() > 0 && !is_gap) {
            slice(out, track, times, name, &activity, &args)?;
        }
        if let Some((from, to)) = link {
            self.flows += 1;
            let ends = [
                (from, times.0, r#""send""#, r#""s""#),
                (to, times.1, r#""receive""#, r#""f","bp":"e""#),
            ];
            for (track @ Track(pid, tid), time, end, phase) in ends {
                slice(out, track, (time, time), &end, &LABEL, &args)?;
                let (ts, id) = (Micros(time), self.flows);
                write!(
                    out,
                    ",\n{{\"ph\":{phase},\"pid\":{pid},\"tid\":{tid},\"ts\":{ts},\"name\":{name},\"cat\":\"message\",\"id\":{id}}}"
                )?;
            }
        }
        Ok(())
    }
}

/// `name` and `args` are JSON.
fn slice(
    out: &mut dyn Write,
    Track(pid, tid): Track,
    (start, end): (u64, u64),
    name: &dyn Display,
    category: &dyn Display,
    args: &dyn Display,
) -> std::io::Result<()> {
    let (ts, dur) = (Micros(start), Micros(end - start));
    write!(out, ",\n{{\"ph\":\"X\",\"pid\":{pid},\"tid\":{tid},\"ts\":{ts},\"dur\":{dur},")?;
    write!(out, "\"name\":{name},\"cat\":\"{category}\",\"args\":{args}}}")
}
