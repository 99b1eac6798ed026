//! Sorting the events of one file, as they come, into slices, flows and names.

use std::path::Path;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;
use tautline_logformat::{ActivityType, ProblemKind};

use super::args::{self, Args, Raw, id_text, text};
use super::file::{Binding, File, FlowEnd, FlowKey, Group, Slice, Step, Sync, Thread};
use super::kinds::{self, GpuWork, Kind};
use super::names::{Interner, Names};
use super::number;
use crate::tally::Tally;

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

impl Event<'_> {
    pub fn has_phase(&self) -> bool {
        self.ph.is_some()
    }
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
    /// The time from which the file counts, in nanoseconds since 1970.
    base: i64,
}

impl<'a> Collector<'a> {
    pub fn new(path: &'a Path, names: &'a mut Names, tally: &'a mut Tally) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (file, (strings, threads)) = (File { name, ..File::default() }, Default::default());
        Self { path, names, tally, file, strings, threads, base: 0 }
    }

    pub fn finish(mut self) -> File {
        // Some versions of PyTorch state a base although their times count from 1970.
        if self.file.slices().all(|slice| slice.start < self.base) {
            self.file.offset = self.base;
        }
        self.file
    }

    pub fn threads(&self) -> usize {
        self.file.threads.len()
    }

    /// Whether [`describe`](Self::describe) has a use for the value of `key`.
    pub fn reads(key: &str) -> bool {
        matches!(key, "baseTimeNanoseconds" | "distributedInfo" | "WARNING" | "ERROR")
    }

    /// Takes in a value that stands beside the events.
    pub fn describe(&mut self, key: &str, json: &str) {
        let value: Value = serde_json::from_str(json).unwrap_or_default();
        match key {
            "baseTimeNanoseconds" => {
                self.base = value.as_i64().filter(|base| (0..1 << 62).contains(base)).unwrap_or(0);
            }
            "distributedInfo" => {
                self.file.rank = value["rank"].as_u64();
                self.file.ranks = value["world_size"].as_u64().unwrap_or(0);
            }
            // PyTorch copies its profiler's log into the trace.
            "WARNING" | "ERROR" => {
                let lines = value.as_array().into_iter().flatten().filter_map(Value::as_str);
                let tells_of_loss = |line: &&str| {
                    line.contains("Exceeded max GPU buffer") || line.contains("Dropped ")
                };
                lines.filter(tells_of_loss).for_each(|line| self.count_loss(line));
            }
            _ => {}
        }
    }

    fn count_loss(&mut self, notice: &str) {
        self.tally.count(ProblemKind::DroppedRecords, || {
            format!(
                "The profiler that wrote {} ran out of room and dropped events ({notice:.200}). \
                 Trace a shorter time, or give it a larger buffer.",
                self.path.display()
            )
        });
    }

    /// An error says why the event was skipped.
    pub fn add(&mut self, event: &Event<'_>) -> Result<(), String> {
        match &*text(event.ph) {
            "X" => {
                let duration = event.dur.map(|_| time(event.dur, "dur")).transpose()?;
                self.slice(event, duration, false)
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
        let (kind, args) = classify(event, &category, &name);
        if kind == Kind::Overlay {
            return Ok(());
        }
        let (thread, start) = self.place(event)?;
        let end = match (duration, kind) {
            (Some(duration @ 0..), _) => start + duration,
            (Some(_), Kind::Gpu(_) | Kind::Call(_)) => {
                return Err(format!("{name:?} ends before it starts"));
            }
            // Chrome gives a slice that has not ended a duration of -1.
            _ => Slice::OPEN,
        };
        let correlation = args::id(args.correlation);
        match (kind, correlation) {
            (Kind::GpuSync, _) => {
                self.file.syncs.extend(correlation.map(|id| (id, sync(event, &args))));
                return Ok(());
            }
            (Kind::Gpu(GpuWork::Collective), Some(id)) if args.collective.is_some() => {
                self.file.groups.insert(id, group(&args));
            }
            // A step only marks time: what it spends outside other slices is the program's own.
            (Kind::Step, _) if end != Slice::OPEN => {
                let step = |number| Step { number, thread, start, end };
                self.file.steps.extend(kinds::step_number(&name).map(step));
                return Ok(());
            }
            _ => {}
        }
        let own = &mut self.file.threads[thread];
        if begins {
            own.brackets.push((start, Some(own.slices.len())));
        }
        let name = self.names.of(kind, &name);
        own.slices.push(Slice::new(start, end, name, kind, correlation));
        own.is_gpu |= kind.is_gpu();
        let flags = [(event.flow_in, Binding::In), (event.flow_out, Binding::Out(name))];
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
            to_gpu: match &*text(event.cat) {
                "async" => text(event.name) == "launch",
                category => matches!(category, "ac2g" | "async_cpu_to_gpu" | "async_gpu"),
            },
        };
        self.file.flows.push(FlowEnd { key, time, binding, thread });
        Ok(())
    }

    fn id(&mut self, id: &str) -> Result<u64, u32> {
        args::number(id).ok_or_else(|| self.strings.of(id))
    }

    fn metadata(&mut self, event: &Event<'_>) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        if text(event.name) == "trace_buffer_overflowed" {
            self.count_loss("trace_buffer_overflowed");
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
        let threads = &mut self.file.threads;
        let key = (self.strings.of(&pid), self.strings.of(&tid));
        let thread = *self.threads.entry(key).or_insert_with(|| {
            threads.push(Thread { pid: pid.into(), tid: tid.into(), ..Thread::default() });
            threads.len() - 1
        });
        Ok((thread, time))
    }
}

/// The slice's kind, and its arguments if that kind needs them.
fn classify<'a>(event: &Event<'a>, category: &str, name: &str) -> (Kind, Args<'a>) {
    const WORK: Kind = Kind::Plain(ActivityType::Processing);
    let kind = Kind::of(category, name);
    let may_be_correlated =
        || event.args.is_some_and(|args| args.get().contains("\"correlation\""));
    let kind = match (kind, category) {
        (Kind::Gpu(_) | Kind::GpuSync | Kind::Call(_), _) => kind,
        (WORK, "user_annotation") if kinds::names_a_loader(name) => Kind::Loader,
        (WORK, _) if name.starts_with("enumerate(DataLoader)") => Kind::Loader,
        // The profiler's own spans and costs have processes of their own.
        (WORK, "Trace") if text(event.pid) == "Spans" => Kind::Overlay,
        (WORK, "overhead") if text(event.pid) == "-1" => Kind::Overlay,
        // Whatever an accelerator is called, its work names a stream and the call that launched it.
        (WORK, _) if category != "cpu_op" && may_be_correlated() => {
            if Args::of(event.args).stream.is_some() { Kind::Gpu(GpuWork::of(name)) } else { kind }
        }
        _ => kind,
    };
    match kind {
        Kind::Gpu(_) | Kind::GpuSync | Kind::Call(_) => {
            let args = Args::of(event.args);
            let is_collective = kind == Kind::Gpu(GpuWork::Kernel) && args.collective.is_some();
            (if is_collective { Kind::Gpu(GpuWork::Collective) } else { kind }, args)
        }
        _ => (kind, Args::default()),
    }
}

fn sync(event: &Event<'_>, args: &Args<'_>) -> Sync {
    Sync {
        device: id_text(event.pid).into_owned(),
        stream: args::id(args.stream),
        wait_on_stream: args::id(args.wait_on_stream),
        recorded_by: args::id(args.recorded_by),
    }
}

fn group(args: &Args<'_>) -> Group {
    Group {
        operation: text(args.collective).into_owned(),
        name: [text(args.group_name), text(args.group_ranks)].concat(),
        size: args::id(args.group_size),
    }
}
