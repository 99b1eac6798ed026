//! Sorting the events of one file, as they come, into slices, flows and names.

use std::borrow::Cow;
use std::path::Path;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;
use tautline_logformat::{MAX_WORKERS, ProblemKind};

use super::flows::{Binding, FlowEnd, FlowKey};
use super::gpu::Args;
use super::number;
use super::threads::{File, Interner, Kind, Names, Slice, Thread};
use crate::tally::Tally;

/// Writers disagree about which fields are numbers and which are strings, so all stay as text.
type Raw<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(expecting = "a trace event", bound(deserialize = "'de: 'a"))]
pub struct Event<'a> {
    ph: Raw<'a>,
    name: Raw<'a>,
    cat: Raw<'a>,
    pid: Raw<'a>,
    tid: Raw<'a>,
    ts: Raw<'a>,
    dur: Raw<'a>,
    id: Raw<'a>,
    id2: Raw<'a>,
    bp: Raw<'a>,
    bind_id: Raw<'a>,
    flow_in: Raw<'a>,
    flow_out: Raw<'a>,
    args: Raw<'a>,
}

/// The text of a string or a number.
fn text(raw: Raw<'_>) -> Cow<'_, str> {
    let raw = raw.map_or("", RawValue::get);
    let unescaped = raw.contains('\\').then(|| serde_json::from_str::<String>(raw).ok()).flatten();
    unescaped.map_or(Cow::Borrowed(raw.trim_matches('"')), Cow::Owned)
}

/// The text of an id. Data frames write `1.0` in a column that has nulls.
fn id_text(raw: Raw<'_>) -> Cow<'_, str> {
    raw.and_then(|raw| raw.get().strip_suffix(".0")).map_or_else(|| text(raw), Cow::Borrowed)
}

fn time(raw: Raw<'_>, field: &str) -> Result<i64, String> {
    let raw = raw.ok_or_else(|| format!("the event has no `{field}`"))?.get();
    number::nanoseconds(raw).ok_or_else(|| {
        format!("expected `{field}` in microseconds, below 2^62 nanoseconds, but it is {raw:.60}")
    })
}

pub struct Collector<'a> {
    path: &'a Path,
    names: &'a mut Names,
    tally: &'a mut Tally,
    file: File,
    strings: Interner,
    threads: HashMap<(u32, u32), usize>,
}

impl<'a> Collector<'a> {
    pub fn new(path: &'a Path, names: &'a mut Names, tally: &'a mut Tally) -> Self {
        let (file, strings, threads) = Default::default();
        Self { path, names, tally, file, strings, threads }
    }

    pub fn finish(self) -> File {
        self.file
    }

    pub fn add(&mut self, event: &Event<'_>) -> Result<(), String> {
        match &*text(event.ph) {
            "X" => {
                let duration = event.dur.map(|_| time(event.dur, "dur")).transpose()?;
                self.slice(event, duration.filter(|duration| *duration >= 0), false)
            }
            "B" => self.slice(event, None, true),
            "E" => {
                let (thread, time) = self.place(event)?;
                self.file.threads[thread].brackets.push((time, None));
                Ok(())
            }
            "s" => self.flow(event, Binding::Start),
            "t" => self.flow(event, Binding::Step),
            "f" if text(event.bp) == "e" => self.flow(event, Binding::End),
            "f" => self.flow(event, Binding::EndAtNextSlice),
            "M" => self.metadata(event),
            // Instants, counters, samples, objects, memory dumps and marks take no time.
            "i" | "I" | "C" | "P" | "N" | "O" | "D" | "V" | "v" | "R" | "c" => Ok(()),
            // Some writers end the array with `{}`.
            "" if event.ts.is_none() && event.name.is_none() => Ok(()),
            phase => {
                self.tally.count(ProblemKind::UnknownEvent, || {
                    format!(
                        "{:?} in {} was skipped: events of phase {phase:?} are asynchronous or \
                         unknown, so they are no thread's time.",
                        text(event.name),
                        self.path.display()
                    )
                });
                Ok(())
            }
        }
    }

    fn slice(
        &mut self,
        event: &Event<'_>,
        duration: Option<i64>,
        begins: bool,
    ) -> Result<(), String> {
        let (name, category) = (text(event.name), text(event.cat));
        let kind = Kind::of(&category, &name);
        if kind == Kind::Overlay {
            return Ok(());
        }
        let (thread, start) = self.place(event)?;
        let args = match (kind, event.args) {
            (Kind::Gpu | Kind::GpuSync | Kind::Call(_), Some(args)) => {
                serde_json::from_str(args.get()).unwrap_or_default()
            }
            _ => Args::default(),
        };
        if kind == Kind::GpuSync {
            self.file.syncs.push((id_text(event.pid).into_owned(), args));
            return Ok(());
        }
        let slices = &mut self.file.threads[thread].slices;
        let (index, name) = (slices.len(), self.names.of(kind, &name));
        let end = duration.map(|duration| start + duration);
        slices.push(Slice { start, end, name, kind, correlation: args.correlation.unwrap_or(-1) });
        if begins {
            self.file.threads[thread].brackets.push((start, Some(index)));
        }
        let flags = [(event.flow_in, Binding::In), (event.flow_out, Binding::Out(index))];
        for (flag, binding) in flags {
            if event.bind_id.is_some() && matches!(&*text(flag), "true" | "1") {
                let id = self.id(&id_text(event.bind_id));
                let key = FlowKey { scope: [u32::MAX; 3], id, to_gpu: false };
                self.file.flows.push(FlowEnd { key, time: start, binding, thread });
            }
        }
        Ok(())
    }

    fn flow(&mut self, event: &Event<'_>, binding: Binding) -> Result<(), String> {
        #[derive(Default, Deserialize)]
        #[serde(bound(deserialize = "'de: 'a"))]
        struct Id2<'a> {
            local: Raw<'a>,
            global: Raw<'a>,
        }
        let (thread, time) = self.place(event)?;
        let id2: Id2<'_> =
            event.id2.and_then(|id| serde_json::from_str(id.get()).ok()).unwrap_or_default();
        let scope = [event.cat, event.name, id2.local.and(event.pid)];
        let key = FlowKey {
            scope: scope.map(|part| self.strings.of(&id_text(part))),
            id: self.id(&id_text(event.id.or(id2.local).or(id2.global))),
            to_gpu: matches!(&*text(event.cat), "ac2g" | "async_cpu_to_gpu"),
        };
        self.file.flows.push(FlowEnd { key, time, binding, thread });
        Ok(())
    }

    fn id(&mut self, id: &str) -> Result<u64, u32> {
        let number =
            id.strip_prefix("0x").map_or_else(|| id.parse(), |hex| u64::from_str_radix(hex, 16));
        number.map_err(|_| self.strings.of(id))
    }

    fn metadata(&mut self, event: &Event<'_>) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let named = event.args.and_then(|args| serde_json::from_str::<Named>(args.get()).ok());
        let Some(name) = named.map(|named| named.name.trim().to_owned()) else { return Ok(()) };
        let tid = match &*text(event.name) {
            "process_name" => None,
            "thread_name" => Some(id_text(event.tid).into_owned()),
            _ => return Ok(()),
        };
        self.file.titles.insert((id_text(event.pid).into_owned(), tid), name);
        Ok(())
    }

    /// The event's thread and time.
    fn place(&mut self, event: &Event<'_>) -> Result<(usize, i64), String> {
        let (pid, tid, time) = (id_text(event.pid), id_text(event.tid), time(event.ts, "ts")?);
        self.file.earliest = self.file.earliest.min(time);
        let threads = &mut self.file.threads;
        let key = (self.strings.of(&pid), self.strings.of(&tid));
        let thread = *self.threads.entry(key).or_insert_with(|| {
            threads.push(Thread { pid: pid.into(), tid: tid.into(), ..Thread::default() });
            threads.len() - 1
        });
        match thread {
            MAX_WORKERS.. => Err(format!("it has more than the limit of {MAX_WORKERS} threads")),
            _ => Ok((thread, time)),
        }
    }
}
