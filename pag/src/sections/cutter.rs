//! Gathering every thread's parts, and cutting off each section as its windows become known.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::rc::Rc;

use tautline_logformat::sample::Reading;
use tautline_logformat::{ProblemKind, Sample};

use super::closes::{Closes, Reached};
use super::inputs::Inputs;
use super::{Bounds, LaneSection, Section, Totals};
use crate::graph::{Message, Node, StackSample, flag};
use crate::timeline::Part;
use crate::{Config, Placement};

/// The most windows in a section, which bounds the memory that tiny windows take.
const SECTION_WINDOWS: usize = 4096;
/// The most windows times workers, since each window may split an edge of each worker.
const SECTION_SPANS: usize = 1 << 20;

/// How far one analysis thread had come in its latest part.
struct Progress {
    through: Option<u64>,
    last: bool,
    next_epoch: Option<u64>,
    in_flight: Vec<Message>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Cutting,
    /// The rest of the run is outside the chosen range, and only counted.
    PastRange,
    Done,
}

pub(crate) struct Cutter {
    config: Rc<Config>,
    threads: BTreeMap<usize, Progress>,
    lanes: Vec<Backlog>,
    closes: Closes,
    samples: Vec<Sample>,
    /// See [`Section::queued_since`].
    queued_since: Vec<u64>,
    totals: Totals,
    /// Where the next window starts.
    start: u64,
    /// If the next window is a further piece of a long epoch, where the first piece starts.
    goes_on_from: Option<u64>,
    origin: Option<u64>,
    sections: u64,
    stage: Stage,
}

impl Cutter {
    pub fn new(config: Rc<Config>, placement: &Placement) -> Self {
        let silent =
            || Progress { through: None, last: false, next_epoch: Some(0), in_flight: Vec::new() };
        Self {
            threads: placement.used().map(|thread| (thread, silent())).collect(),
            lanes: config.workers().iter().map(|_| Backlog::default()).collect(),
            closes: Closes::new(&config),
            config,
            samples: Vec::new(),
            queued_since: Vec::new(),
            totals: Totals::default(),
            start: 0,
            goes_on_from: None,
            origin: None,
            sections: 0,
            stage: Stage::Cutting,
        }
    }

    pub fn add(&mut self, part: Part) {
        let Part { through, last, next_epoch, in_flight, .. } = part;
        self.threads.insert(part.thread, Progress { through, last, next_epoch, in_flight });
        self.totals.records += part.records;
        self.totals.problems.merge(part.problems);
        self.totals.least_flights.extend(part.least_flights);
        if self.stage != Stage::Cutting {
            return;
        }
        for (lane, nodes, arrivals) in part.lanes {
            let lane = &mut self.lanes[lane as usize];
            lane.nodes.extend(Some(nodes).filter(|nodes| !nodes.is_empty()));
            lane.arrivals.extend(Some(arrivals).filter(|arrivals| !arrivals.is_empty()));
        }
        for (lane, time) in part.queued_since {
            self.queued_since.resize(self.lanes.len(), u64::MAX);
            self.queued_since[lane as usize] = time;
        }
        part.closes.into_iter().for_each(|close| self.closes.add(close));
        for sample in part.samples {
            match (&sample.sample, self.config.lane(sample.local_worker)) {
                (_, Some(_)) if Inputs::concern(&sample) => self.closes.add_input(&sample),
                (&Reading::Stack(stack), Some(lane)) => {
                    let (time, stack_id, ns) = (sample.timestamp, stack.stack_id, stack.ns);
                    self.add_stack(lane, StackSample { time, stack_id, ns });
                }
                _ => self.samples.push(sample),
            }
        }
    }

    fn add_stack(&mut self, lane: u32, sample: StackSample) {
        let backlog = &mut self.lanes[lane as usize];
        if sample.time > backlog.start {
            backlog.stacks.push(Reverse(sample));
        } else if sample.time > 0 {
            // Time zero stands for everything before the run, where a sample is not late.
            self.totals.problems.add(ProblemKind::LateRecord, sample.time, || {
                let worker = self.config.worker(lane);
                format!("a stack sample of worker {worker} came after its time had been analysed")
            });
        }
    }

    /// The next section, if it is ready.
    pub fn next_section(&mut self) -> Option<Section> {
        let threads = self.threads.values();
        let reached = Reached {
            through: threads.clone().map(|thread| thread.through).min()??,
            end: threads.clone().all(|thread| thread.last),
            next_epoch: threads.filter_map(|thread| thread.next_epoch).min(),
        };
        let windows = self.windows(reached);
        let mut section = match windows.last() {
            Some(last) => self.cut(last.end, windows),
            None if reached.end && self.stage != Stage::Done => {
                self.stage = Stage::Done;
                Section::default()
            }
            None => return None,
        };
        (section.index, section.totals) = (self.sections, std::mem::take(&mut self.totals));
        section.origin = *self.origin.get_or_insert(section.start);
        self.sections += 1;
        Some(section)
    }

    /// The windows in the chosen range that can be cut now. Those before it are thrown away.
    fn windows(&mut self, reached: Reached) -> Vec<Bounds> {
        let (times, epochs) = (self.config.times.clone(), self.config.epochs.clone());
        let skip_to = reached.through.min(*times.start());
        if self.start < skip_to {
            self.cut(skip_to, Vec::new());
        }
        let (mut start, mut windows) = (self.start, Vec::new());
        while self.stage == Stage::Cutting
            && windows.len() < SECTION_WINDOWS.min(SECTION_SPANS.div_ceil(self.lanes.len()))
            && let Some(mut window) = self.closes.next(start, reached)
        {
            if window.end > *times.end() || (window.goes_on && window.end == *times.end()) {
                window = Bounds::at(*times.end(), window.epoch);
                self.stage = Stage::PastRange;
            }
            window.goes_on_from = self.goes_on_from;
            self.goes_on_from = window.goes_on.then(|| window.goes_on_from.unwrap_or(start));
            match window.epoch {
                _ if window.end <= start => {}
                Some(epoch) if epoch < *epochs.start() => drop(self.cut(window.end, Vec::new())),
                Some(epoch) if epoch > *epochs.end() => self.stage = Stage::PastRange,
                _ => windows.push(window),
            }
            start = window.end;
            // A long epoch's path is read from the path tree, which has heads only where a section
            // ends. So each piece of such an epoch ends its section.
            if window.is_piece() && !windows.is_empty() {
                break;
            }
        }
        windows
    }

    fn cut(&mut self, end: u64, windows: Vec<Bounds>) -> Section {
        let start = std::mem::replace(&mut self.start, end);
        let lanes = self.lanes.iter_mut().map(|lane| lane.cut(end)).collect();
        let arriving = self.lanes.iter().flat_map(|lane| lane.arrivals.iter().flatten());
        let open = self.threads.values().flat_map(|thread| &thread.in_flight);
        let in_flight =
            arriving.chain(open).filter(|message| message.sent <= end).copied().collect();
        let last_record = self.closes.last_record.filter(|record| record.time == end);
        let closer =
            last_record.map(|record| record.lane).or(windows.last().and_then(|last| last.closer));
        let mut samples: Vec<_> =
            self.samples.extract_if(.., |sample| sample.timestamp <= end).collect();
        samples.sort_by_key(|sample| (sample.timestamp, sample.local_worker));
        let queued_since = self.queued_since.clone();
        Section {
            start,
            windows,
            closer,
            lanes,
            in_flight,
            samples,
            queued_since,
            ..Section::default()
        }
    }
}

/// One worker's edges and arrivals that are in no section yet. No idle run spans two chunks.
#[derive(Default)]
struct Backlog {
    start: u64,
    nodes: VecDeque<Vec<Node>>,
    arrivals: VecDeque<Vec<Message>>,
    stacks: BinaryHeap<Reverse<StackSample>>,
}

impl Backlog {
    fn cut(&mut self, end: u64) -> LaneSection {
        let mut nodes = take_front(&mut self.nodes, |chunk| {
            let due = &chunk[..chunk.partition_point(|node| node.time <= end)];
            due.iter().rposition(|node| !node.is_inside_idle_run()).map_or(0, |last| last + 1)
        });
        let mut last =
            nodes.last().and_then(|chunk| chunk.last()).map_or(self.start, |node| node.time);
        if let Some(next) = self.nodes.front().and_then(|chunk| chunk.first())
            && !next.is(flag::IDLE)
            && last < end
        {
            nodes.push(vec![next.first_part(end)]);
            last = end;
        }
        let arrivals = take_front(&mut self.arrivals, |chunk| {
            chunk.partition_point(|message| message.arrival <= end)
        });
        let mut stacks = Vec::new();
        while let Some(&Reverse(sample)) = self.stacks.peek().filter(|next| next.0.time <= last) {
            stacks.push(sample);
            self.stacks.pop();
        }
        LaneSection { start: std::mem::replace(&mut self.start, last), nodes, arrivals, stacks }
    }
}

/// Takes as many items off the front as `count` says of each chunk, and copies as few as it can.
fn take_front<T>(chunks: &mut VecDeque<Vec<T>>, count: impl Fn(&[T]) -> usize) -> Vec<Vec<T>> {
    let mut taken = Vec::new();
    while let Some(chunk) = chunks.front_mut() {
        match count(chunk) {
            0 => break,
            all if all == chunk.len() => taken.extend(chunks.pop_front()),
            some => {
                let rest = chunk.split_off(some);
                taken.push(std::mem::replace(chunk, rest));
                break;
            }
        }
    }
    taken
}
