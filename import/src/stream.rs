//! One worker's stream in the recording format, read in the same way from a file or a socket.
//!
//! A [`StreamReader`] turns blocks into [`Entry`]s, among them every [`Loss`] of records. A loss
//! counts as the same problem wherever the stream came from. Only the advice differs.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use tautline_logformat::fact::{Gap, Worker};
use tautline_logformat::recording::{Block, Error, Header, Item, Reader};
use tautline_logformat::{Fact, Problem, ProblemKind};

pub use crate::facts::Facts;
pub use crate::repeats::{FactGroups, Novelty, Repeats};
pub use crate::tally::Tally;

/// The next thing that a stream says.
pub enum Entry<'a> {
    /// Any fact but a gap, which is a loss.
    Fact(Fact),
    /// A block of records, and how many bytes of the stream lie before it.
    Records(Block<'a>, u64),
    /// Every later record has at least this timestamp and this epoch.
    Watermark(u64, u64),
    /// Records are missing at this point.
    Loss(Loss),
    /// The worker ended cleanly.
    Goodbye,
}

/// Reads a stream entry by entry.
pub struct StreamReader<R> {
    reader: Reader<R>,
    ends_in_damage: bool,
}

impl<R: Read> StreamReader<R> {
    /// Reads the header.
    pub fn new(input: R) -> Result<Self, Error> {
        Ok(Self { reader: Reader::new(input)?, ends_in_damage: false })
    }

    /// Whose stream this is.
    pub fn header(&self) -> &Header {
        self.reader.header()
    }

    /// Hands the entries of the next block to `take`. Returns `false` at the end of the bytes.
    pub fn read_block<E: From<Error>>(
        &mut self,
        mut take: impl FnMut(Entry<'_>) -> Result<(), E>,
    ) -> Result<bool, E> {
        let position = self.reader.position();
        let Some(item) = self.reader.next_item()? else { return Ok(false) };
        // A killed worker's stream usually ends in half a block, which is no second fault. So
        // damage counts only once something follows it.
        if std::mem::replace(&mut self.ends_in_damage, matches!(item, Item::Damage)) {
            take(Entry::Loss(Loss::Damage))?;
        }
        match item {
            Item::Facts(facts) => facts.into_iter().try_for_each(|fact| match fact {
                Fact::Gap(gap) => take(Entry::Loss(Loss::Dropped(gap))),
                fact => take(Entry::Fact(fact)),
            })?,
            Item::Records(block) => take(Entry::Records(block, position))?,
            Item::Watermark(time, epoch) => take(Entry::Watermark(time, epoch))?,
            Item::Goodbye => take(Entry::Goodbye)?,
            _ => {}
        }
        Ok(true)
    }

    /// Whether the latest bytes were damaged, which no entry has said yet.
    pub fn ends_in_damage(&self) -> bool {
        self.ends_in_damage
    }
}

/// What a stream said about its `worker`, completed from its `header`.
pub fn with_header(mut worker: Worker, header: &Header) -> Worker {
    let stated = |text: &String| (!text.is_empty()).then(|| text.clone());
    worker.host = worker.host.or(stated(&header.host));
    worker.clock = worker.clock.or(stated(&header.clock));
    worker
}

/// Why some of a worker's records are missing.
#[derive(Clone, Debug)]
pub enum Loss {
    /// Blocks failed their checksum, or are not there.
    Damage,
    /// The worker could not hand the records on in time.
    Dropped(Gap),
    /// The stream goes on with this part, and what came just before is not there.
    BeforePart(u64),
    /// The stream begins with this part, and all earlier ones are not there.
    BeforeFirstPart(u64),
    /// The stream ends without a goodbye.
    NoGoodbye,
}

/// Where a stream's bytes come from.
#[derive(Clone, Copy)]
pub enum Medium<'a> {
    /// A file of a recording.
    File(&'a Path),
    /// A connection to a running program.
    Socket,
}

impl Loss {
    /// The problem that this loss is. `when` says which records are missing, as [`between`] does.
    pub fn problem(&self, worker: u64, medium: Medium<'_>, when: &str) -> Problem {
        let (kind, count) = match (self, medium) {
            (Self::Dropped(gap), _) => (ProblemKind::DroppedRecords, gap.records.max(1)),
            (Self::Damage, _) | (Self::BeforePart(_), Medium::File(_)) => {
                (ProblemKind::DamagedBlock, 1)
            }
            (Self::BeforePart(_) | Self::BeforeFirstPart(_), _) => (ProblemKind::DroppedRecords, 1),
            (Self::NoGoodbye, _) => (ProblemKind::LostWorker, 1),
        };
        let message = match medium {
            Medium::File(path) => self.in_file(worker, path, when),
            Medium::Socket => self.on_socket(worker, when),
        };
        Problem::new(kind, count, message)
    }

    fn in_file(&self, worker: u64, path: &Path, when: &str) -> String {
        let path = path.display();
        let before_part = |part, advice| {
            format!(
                "Worker {worker}'s records are missing {when}: {path} is part {part} of its \
                 stream, and the part before is not there. {advice}."
            )
        };
        match self {
            Self::Damage => format!(
                "{path} is damaged, and worker {worker}'s records may be missing {when}. Copy the \
                 file again, or record the run again."
            ),
            Self::Dropped(Gap { records, .. }) => format!(
                "Worker {worker} dropped {records} records {when}, since they could not be \
                 written to {path}. Record to a faster disk with more room, or raise the size cap."
            ),
            Self::BeforePart(part) => before_part(part, "Give all of the worker's files"),
            Self::BeforeFirstPart(part) => {
                before_part(part, "If a size cap deleted them, raise it to keep the whole run")
            }
            Self::NoGoodbye => format!(
                "Worker {worker}'s records are missing {when}: {path} ends without a goodbye. Its \
                 process was interrupted or still runs, or the file was cut short."
            ),
        }
    }

    fn on_socket(&self, worker: u64, when: &str) -> String {
        match self {
            Self::Damage => format!(
                "Worker {worker}'s stream is damaged, and its records may be missing {when}. \
                 Check the network."
            ),
            Self::Dropped(Gap { records, .. }) => format!(
                "Worker {worker} dropped {records} records {when}, because they were not read in \
                 time. The program was not slowed. Keep the profiler running, or give it more \
                 --threads."
            ),
            Self::BeforePart(_) | Self::BeforeFirstPart(_) => format!(
                "Worker {worker}'s records are missing {when}: its connection broke, and it came \
                 back."
            ),
            Self::NoGoodbye => format!(
                "Worker {worker}'s stream ended without a goodbye, and its records are missing \
                 {when}: its process died, the connection broke, or another profiler attached."
            ),
        }
    }
}

/// Words for the time between a worker's records `before` a loss and those `after` it. Each is
/// given as the timestamps of the first and the last, if there are any.
pub fn between(before: Option<(u64, u64)>, after: Option<(u64, u64)>) -> String {
    let since = |first: u64, time: u64| Duration::from_nanos(time.saturating_sub(first));
    match (before, after) {
        (Some((first, from)), Some((until, _))) => {
            let (from, until) = (since(first, from), since(first, until));
            format!("from {from:.3?} to {until:.3?} after its first record")
        }
        (Some((first, from)), None) => {
            format!("from {:.3?} after its first record", since(first, from))
        }
        (None, Some((first, last))) => format!("before its last {:.3?}", since(first, last)),
        (None, None) => "from its start".to_owned(),
    }
}

/// The problem of `count` samples whose kind a later release added, if there were any.
pub fn unknown_samples(count: u64) -> Option<Problem> {
    let message = "The recording has measurements of a kind that this Tautline does not know. \
                   Upgrade it to see them.";
    (count > 0).then(|| Problem::new(ProblemKind::UnknownEvent, count, message))
}
