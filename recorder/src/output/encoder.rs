//! Entries as the bytes of one stream, with a count of what did not get there.

use std::io::{self, Write};
use std::sync::Arc;

use tautline_logformat::ActivityType::{ControlMessage, DataMessage};
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::code::Code;
use tautline_logformat::fact::Gap;
use tautline_logformat::recording::{self, Header};
use tautline_logformat::sample::Reading;
use tautline_logformat::{Event, Fact, Problem, ProblemKind, Sample};

use crate::lines::Statements;
use crate::record::{Entry, Loss};

/// Room under a size cap for the frames of the current blocks, and for the closing words.
const RESERVE: u64 = 1536;

/// Why entries were not written.
pub enum Failure {
    Io(io::Error),
    Capped,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

struct Counted<W> {
    out: W,
    bytes: u64,
}

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// How far a worker's records have come. It outlasts a connection.
#[derive(Default)]
pub struct Position {
    seq_no: u64,
    epoch: u64,
    /// The records that are not written, and not yet reported as a gap.
    pub loss: Option<Loss>,
}

pub struct Encoder<W> {
    writer: recording::Writer<Counted<W>>,
    worker: u64,
    cap: Option<u64>,
    /// The bytes that may still be added without looking at the cap.
    room: u64,
    /// The first time and the number of the records in the current block.
    block: (u64, u64),
    last_time: u64,
    statements: Statements,
}

impl<W: Write> Encoder<W> {
    pub fn new(out: W, header: &Header, cap: Option<u64>) -> io::Result<Self> {
        let mut writer = recording::Writer::new(Counted { out, bytes: 0 }, header)?;
        writer.fact(&Fact::Engine(crate::engine::timely()))?;
        let (worker, statements) = (header.worker, Statements::default());
        Ok(Self { writer, worker, cap, room: 0, block: (0, 0), last_time: 0, statements })
    }

    /// Writes the gap so far, if there is one, and then the entries. What fails joins the gap.
    pub fn write(&mut self, entries: &[Entry], position: &mut Position) -> Result<(), Failure> {
        let mut rest = entries;
        let result = self.gap(position).map_err(Failure::Io).and_then(|()| {
            while let [entry, later @ ..] = rest {
                let stated;
                let entry = match entry {
                    Entry::Dataflow(dataflow) => {
                        stated = Entry::Facts(self.statements.state(dataflow));
                        &stated
                    }
                    entry => entry,
                };
                self.make_room(entry)?;
                rest = later;
                self.entry(entry, position)?;
            }
            let located = self.statements.restate();
            self.facts(located, position)
        });
        if result.is_err() {
            self.lose_block(position);
            position.loss = Loss::join(position.loss, Loss::of(rest));
        }
        result
    }

    /// Waits for the lines of the dataflows that were stated without them, and writes those.
    pub fn finish_lines(&mut self, position: &mut Position) -> Result<(), Failure> {
        let located = self.statements.finish();
        self.facts(located, position)
    }

    fn facts(&mut self, groups: Vec<Arc<[Fact]>>, position: &mut Position) -> Result<(), Failure> {
        for entry in groups.into_iter().map(Entry::Facts) {
            self.make_room(&entry)?;
            self.entry(&entry, position)?;
        }
        Ok(())
    }

    /// Writes the current block, and a watermark if there is one.
    pub fn flush(
        &mut self,
        watermark: Option<(u64, u64)>,
        position: &mut Position,
    ) -> Result<(), Failure> {
        self.writer.flush().inspect_err(|_| self.lose_block(position))?;
        (self.block.1, self.room) = (0, 0);
        self.check_cap(0)?;
        Ok(watermark.map_or(Ok(()), |(time, epoch)| self.writer.watermark(time, epoch))?)
    }

    /// Reports the gap so far, if there is one.
    pub fn gap(&mut self, position: &mut Position) -> io::Result<()> {
        let Some(Loss { from, until, records }) = position.loss else { return Ok(()) };
        self.writer.fact(&Fact::Gap(Gap::new(self.worker, from, until, records)))?;
        self.block.1 = 0;
        self.writer.flush()?;
        position.seq_no += records;
        position.loss = None;
        Ok(())
    }

    pub fn goodbye(&mut self) -> io::Result<()> {
        self.writer.goodbye()
    }

    /// Ends a stream that has reached its cap.
    pub fn close_at_cap(&mut self, position: &mut Position) -> io::Result<()> {
        let message = "The recording reached its size cap and stopped, while the program went on. \
                       Raise the cap to record more.";
        self.writer.fact(&Fact::Problem(Problem::new(ProblemKind::DroppedRecords, 1, message)))?;
        // Even an empty gap says that the open activities will not be seen to end.
        position.loss.get_or_insert(Loss {
            from: self.last_time,
            until: self.last_time,
            records: 0,
        });
        self.gap(position)?;
        self.goodbye()
    }

    fn lose_block(&mut self, position: &mut Position) {
        let (from, records) = std::mem::take(&mut self.block);
        let lost = (records > 0).then_some(Loss { from, until: self.last_time, records });
        position.loss = Loss::join(position.loss, lost);
    }

    /// Keeps the current block small enough to fit under the cap, however badly it compresses.
    #[inline]
    fn make_room(&mut self, entry: &Entry) -> Result<(), Failure> {
        if self.cap.is_none() {
            return Ok(());
        }
        let size = size_bound(entry);
        if self.room < size {
            self.writer.flush()?;
            self.block.1 = 0;
            self.room = self.check_cap(size)?;
        }
        self.room -= size;
        Ok(())
    }

    /// The room under the cap, if it is at least `needed`.
    fn check_cap(&mut self, needed: u64) -> Result<u64, Failure> {
        let used = self.writer.get_mut().bytes + RESERVE;
        let room = self.cap.unwrap_or(u64::MAX).checked_sub(used);
        room.filter(|&room| room >= needed).ok_or(Failure::Capped)
    }

    #[inline]
    fn entry(&mut self, entry: &Entry, position: &mut Position) -> io::Result<()> {
        let direction = |send| if send { Sent } else { Received };
        let mut event = match *entry {
            Entry::Activity { time, start, activity, operator } => {
                Event::new(time, activity, if start { Start } else { End })
                    .with_operator_id(operator)
            }
            Entry::Data { time, send, channel, remote, seq_no, length } => {
                Event::new(time, DataMessage, direction(send))
                    .with_remote_worker(u64::from(remote))
                    .with_channel_id(channel)
                    .with_correlator_id(seq_no)
                    .with_length(u64::from(length))
            }
            Entry::Progress { time, send, channel, source, seq_no } => {
                Event::new(time, ControlMessage, direction(send))
                    .with_remote_worker((!send).then_some(u64::from(source)))
                    .with_channel_id(channel)
                    .with_correlator_id(seq_no)
            }
            Entry::Epoch(epoch) => {
                position.epoch = epoch;
                return Ok(());
            }
            Entry::Dataflow(_) => return Ok(()),
            Entry::InputEnded { time, epoch, records } => {
                if records > 0 {
                    self.sample(time, Reading::InputRecords(epoch, records))?;
                }
                return self.sample(time, Reading::InputEnded(epoch));
            }
            Entry::Sample(time, ref reading) => return self.sample(time, Reading::clone(reading)),
            Entry::Facts(ref facts) => {
                return facts.iter().try_for_each(|fact| self.add(|writer| writer.fact(fact)));
            }
        };
        (event.seq_no, event.epoch) = (position.seq_no, position.epoch);
        position.seq_no += 1;
        if self.block.1 == 0 {
            self.block.0 = event.timestamp;
        }
        self.block.1 += 1;
        self.last_time = event.timestamp;
        self.add(|writer| writer.push(&event))
    }

    fn sample(&mut self, time: u64, reading: Reading) -> io::Result<()> {
        let sample = Sample::new(time, self.worker, reading);
        self.add(|writer| writer.sample(&sample))
    }

    /// Adds something to the current block, and notices if that wrote it.
    #[inline]
    fn add(
        &mut self,
        add: impl FnOnce(&mut recording::Writer<Counted<W>>) -> io::Result<()>,
    ) -> io::Result<()> {
        let before = self.writer.get_mut().bytes;
        add(&mut self.writer)?;
        if self.writer.get_mut().bytes != before {
            self.block.1 = 0;
        }
        Ok(())
    }
}

/// The most bytes that an entry can add to a stream.
fn size_bound(entry: &Entry) -> u64 {
    let text = |fact: &Fact| match fact {
        Fact::Operator(operator) => {
            let places = operator.location.iter().chain(&operator.callers);
            let places: usize = places.map(|it| 64 + it.file.len() + it.directory.len()).sum();
            operator.name.len() + operator.call.as_ref().map_or(0, String::len) + places
        }
        Fact::Code(Code::Missing(sentence)) => sentence.len(),
        Fact::Channel(channel) => channel.data_type.as_ref().map_or(0, String::len),
        Fact::Problem(problem) => problem.message.len(),
        _ => 0,
    };
    let bytes = match entry {
        Entry::Facts(facts) => facts.iter().map(|fact| 128 + text(fact) * 9 / 8).sum(),
        Entry::Sample(_, reading) => match &**reading {
            Reading::Frontier(report) => 192 + 10 * (report.holding.len() + report.unread.len()),
            _ => 192,
        },
        Entry::InputEnded { .. } => 192,
        _ => 96,
    };
    bytes as u64
}
