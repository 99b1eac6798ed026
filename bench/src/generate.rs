//! Seeded recordings of any size, with the mix of records that a timely program logs.
//!
//! In each round a worker waits for its messages, and then runs three of 30 operators inside a
//! scope. One sends to another worker, and the rest to their own. Every so often all broadcast
//! their progress. One operator is skewed, so that there is a finding to replay.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use tautline_logformat::ActivityType::{ControlMessage, DataMessage, Processing, Waiting};
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::fact::{Channel, Operator, Role};
use tautline_logformat::recording::{EXTENSION, Header, Writer};
use tautline_logformat::{ActivityType, Event, EventType, Fact};

const OPERATORS: u64 = 30;
const SKEWED: u64 = 2;
const START_NS: u64 = 1_700_000_000_000_000_000;
const FLIGHT_NS: u64 = 5_000;

/// The size and shape of a generated recording.
#[derive(Args, Clone, Copy, Debug)]
pub struct Shape {
    /// About how many records to write
    #[arg(long, default_value_t = 10_000_000)]
    pub records: u64,
    /// Workers
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u64).range(2..=1000))]
    pub workers: u64,
    /// About how many records an epoch has; 0 for a program with no epochs
    #[arg(long, default_value_t = 50_000)]
    pub epoch_records: u64,
    /// Seeds the durations
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

struct Timeline {
    writer: Writer<File>,
    now: u64,
    records: u64,
    /// Its messages of the round before: when they left, and their receipts.
    inbox: Vec<(u64, Event)>,
}

impl Timeline {
    fn log(&mut self, mut event: Event, epoch: u64, takes_ns: u64) -> Result<()> {
        (event.timestamp, event.epoch, event.seq_no) = (self.now, epoch, self.records);
        (self.now, self.records) = (self.now + takes_ns, self.records + 1);
        Ok(self.writer.push(&event)?)
    }
}

fn event(activity: ActivityType, event: EventType) -> Event {
    Event::new(0, activity, event)
}

/// Writes a recording into `folder`, and returns its number of records.
pub fn recording(folder: &Path, shape: Shape) -> Result<u64> {
    std::fs::create_dir_all(folder)?;
    let mut timelines =
        (0..shape.workers).map(|worker| open(folder, worker, shape)).collect::<Result<Vec<_>>>()?;
    let mut random = fastrand::Rng::with_seed(shape.seed);
    let (mut records, mut last) = (0, false);
    for round in 0.. {
        let epoch = u64::checked_div(records, shape.epoch_records).unwrap_or(0);
        let mut posted = Vec::new();
        for (timeline, worker) in timelines.iter_mut().zip(0..) {
            let mut step = Step { timeline, random: &mut random, shape, worker, round, epoch };
            step.run((!last).then_some(&mut posted))?;
        }
        if last {
            break;
        }
        posted.into_iter().for_each(|(to, message)| timelines[to as usize].inbox.push(message));
        records = timelines.iter().map(|timeline| timeline.records).sum();
        last = records >= shape.records;
    }
    timelines
        .iter_mut()
        .map(|timeline| Ok(timeline.writer.goodbye().map(|()| timeline.records)?))
        .sum()
}

fn open(folder: &Path, worker: u64, shape: Shape) -> Result<Timeline> {
    let path = folder.join(format!("worker-{worker}.{EXTENSION}"));
    let mut header = Header::new(worker, shape.workers);
    (header.run, header.program, header.clock) =
        (format!("{shape:?}"), "generated".into(), "generated".into());
    let file =
        File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
    let mut writer = Writer::new(file, &header)?;
    let mut scope = Operator::new(0, "Dataflow");
    scope.role = Role::Scope;
    writer.fact(&Fact::Operator(scope))?;
    for id in 1..=OPERATORS {
        let mut operator =
            Operator::new(id, if id == SKEWED { "Join".into() } else { format!("Stage{id}") });
        operator.parent = Some(0);
        writer.fact(&Fact::Operator(operator))?;
        if id > 1 {
            writer.fact(&Fact::Channel(Channel::new(id, id - 1, id)))?;
        }
    }
    Ok(Timeline { writer, now: START_NS, records: 0, inbox: Vec::new() })
}

/// One worker's part of one round.
struct Step<'a> {
    timeline: &'a mut Timeline,
    random: &'a mut fastrand::Rng,
    shape: Shape,
    worker: u64,
    round: u64,
    epoch: u64,
}

impl Step<'_> {
    fn log(&mut self, event: Event, takes_ns: u64) -> Result<()> {
        self.timeline.log(event, self.epoch, self.random.u64(takes_ns / 2..=takes_ns * 3 / 2))
    }

    /// Without `posted` it sends nothing, since no round follows.
    fn run(&mut self, mut posted: Option<&mut Vec<(u64, (u64, Event))>>) -> Result<()> {
        let (worker, workers, round) = (self.worker, self.shape.workers, self.round);
        let inbox = std::mem::take(&mut self.timeline.inbox);
        let arrival = inbox.iter().map(|message| message.0 + FLIGHT_NS).max().unwrap_or(0);
        if arrival > self.timeline.now {
            self.log(event(Waiting, Start), 0)?;
            self.timeline.now = arrival;
            self.log(event(Waiting, End), 0)?;
        }
        let message = |activity, kind, channel: u64, remote: Option<u64>| {
            event(activity, kind)
                .with_channel_id(channel)
                .with_correlator_id(round)
                .with_remote_worker(remote)
        };
        self.log(event(Processing, Start).with_operator_id(0), 200)?;
        inbox
            .iter()
            .filter(|(_, receipt)| receipt.activity_type == ControlMessage)
            .try_for_each(|(_, receipt)| self.log(*receipt, 100))?;
        let first = round * 3 % OPERATORS + 1;
        for operator in first..first + 3 {
            let load = if operator == SKEWED && worker == 1 { 40 } else { 1 };
            self.log(event(Processing, Start).with_operator_id(operator), 100)?;
            if operator == first {
                inbox
                    .iter()
                    .filter(|(_, receipt)| receipt.activity_type == DataMessage)
                    .try_for_each(|(_, receipt)| self.log(*receipt, 3_000))?;
            } else {
                self.log(
                    message(DataMessage, Received, operator, Some(worker)).with_length(100 * load),
                    3_000 * load,
                )?;
            }
            if operator < first + 2 {
                self.log(
                    message(DataMessage, Sent, operator + 1, Some(worker)).with_length(100),
                    100,
                )?;
            } else if let Some(posted) = &mut posted {
                let to = (worker + 1 + round % (workers - 1)) % workers;
                let receipt =
                    message(DataMessage, Received, operator + 1, Some(worker)).with_length(100);
                posted.push((to, (self.timeline.now, receipt)));
                self.log(message(DataMessage, Sent, operator + 1, Some(to)).with_length(100), 100)?;
            }
            self.log(event(Processing, End).with_operator_id(operator), 300)?;
        }
        if let Some(posted) = posted.filter(|_| round.is_multiple_of(workers / 2)) {
            let receipt = (self.timeline.now, message(ControlMessage, Received, 0, Some(worker)));
            posted.extend((0..workers).filter(|&to| to != worker).map(|to| (to, receipt)));
            self.log(message(ControlMessage, Sent, 0, None), 200)?;
        }
        self.log(event(Processing, End).with_operator_id(0), 0)
    }
}
