//! Saving the stream as a recording that keeps only its newest part.
//!
//! All workers begin a new file at the same cut, and the oldest files go when the cap is near. Each
//! file restates the names and begins with no activity open, so that it can be the first.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tautline_logformat::fact::Epoch;
use tautline_logformat::recording::{EXTENSION, Header, Writer};
use tautline_logformat::{Event, Fact, ProblemKind};

use super::intake::{Cut, Intake, Piece, Share};
use super::open::Open;
use crate::catalog::Catalog;
use crate::folder::Folder;

/// Into how many rounds of files the cap is divided.
const ROUNDS: u64 = 8;
/// How much of the stream a killed profiler may lose.
const FLUSH: Duration = Duration::from_millis(500);

pub struct Saver {
    folder: Folder,
    cap: u64,
    streams: BTreeMap<u64, Stream>,
    /// The problems that the streams have stated.
    problems: Vec<Fact>,
    /// The oldest first.
    finished: VecDeque<Round>,
    flushed: Instant,
}

/// The files that were finished at one cut.
#[derive(Default)]
struct Round {
    files: Vec<PathBuf>,
    bytes: u64,
}

struct Stream {
    header: Header,
    path: PathBuf,
    writer: Writer<File>,
    open: Open,
    last: Option<Event>,
    ended: bool,
}

impl Saver {
    pub fn new(folder: &Path, cap: u64) -> Result<Self> {
        let (streams, problems, finished) = Default::default();
        let folder = Folder::claim(folder)?;
        Ok(Self { folder, cap, streams, problems, finished, flushed: Instant::now() })
    }

    pub fn save(&mut self, cut: &Cut, intake: &Intake) -> Result<()> {
        let written = self.write(cut, intake);
        written.with_context(|| format!("cannot write in {}", self.folder.path.display()))
    }

    fn write(&mut self, cut: &Cut, intake: &Intake) -> io::Result<()> {
        self.problems.extend(cut.facts.iter().filter(|f| matches!(f, Fact::Problem(_))).cloned());
        let mut unseen = if cut.last { self.unseen_problems(intake) } else { Vec::new() };
        let rotate = !cut.last && self.size(|stream| !stream.ended)? >= self.cap / ROUNDS;
        let all_facts = || [names(&intake.catalog()), self.problems.clone()].concat();
        let flush = cut.last || self.flushed.elapsed() >= FLUSH;
        let (folder, mut round) = (&self.folder.path, Round::default());
        for share in &cut.shares {
            if let Some(mut header) = share.header.clone() {
                header.part = 0;
                self.streams.insert(share.worker, Stream::new(folder, header, &all_facts())?);
            }
            let Some(stream) = self.streams.get_mut(&share.worker).filter(|s| !s.ended) else {
                continue;
            };
            cut.facts.iter().try_for_each(|fact| stream.writer.fact(fact))?;
            unseen.drain(..).try_for_each(|problem| stream.writer.fact(&problem))?;
            share.samples.iter().try_for_each(|sample| stream.writer.sample(sample))?;
            let mut items = items(share);
            if rotate {
                while !stream.open.is_empty()
                    && let Some(item) = items.next()
                {
                    stream.add(item)?;
                }
                stream.rotate(folder, &all_facts(), &mut round)?;
            }
            items.try_for_each(|item| stream.add(item))?;
            if share.ended {
                stream.ended = true;
                stream.writer.goodbye()?;
            } else if flush {
                stream.writer.flush()?;
            }
        }
        if flush {
            self.flushed = Instant::now();
        }
        self.finished.extend(rotate.then_some(round));
        self.prune()
    }

    /// The problems that the saved records would not show, and that no stream has stated.
    fn unseen_problems(&self, intake: &Intake) -> Vec<Fact> {
        let kinds = [ProblemKind::LateRecord, ProblemKind::UnknownEvent, ProblemKind::Unobserved];
        let unseen = intake.problems().into_iter().filter(|it| kinds.contains(&it.kind));
        unseen.map(Fact::Problem).filter(|fact| !self.problems.contains(fact)).collect()
    }

    /// Leaves room for one more round, so that the cap holds between two cuts too.
    fn prune(&mut self) -> io::Result<()> {
        let mut size = self.size(|_| true)? + self.finished.iter().map(|it| it.bytes).sum::<u64>();
        while size > self.cap - self.cap / ROUNDS
            && let Some(Round { files, bytes }) = self.finished.pop_front()
        {
            files.iter().try_for_each(fs::remove_file)?;
            size -= bytes;
        }
        Ok(())
    }

    /// Of the workers' newest files.
    fn size(&mut self, counts: impl Fn(&Stream) -> bool) -> io::Result<u64> {
        let streams = self.streams.values_mut().filter(|stream| counts(stream));
        streams.map(|stream| stream.writer.get_mut().stream_position()).sum()
    }
}

enum Item<'a> {
    Record(&'a Event),
    Gap(Box<Fact>),
}

fn items(share: &Share) -> impl Iterator<Item = Item<'_>> {
    share.pieces.iter().flat_map(|piece| {
        let (events, gap) = match piece {
            Piece::Records(events) => (&events[..], None),
            Piece::Break(gap) => (&[][..], gap.clone()),
        };
        events.iter().map(Item::Record).chain(gap.map(|gap| Item::Gap(Fact::Gap(gap).into())))
    })
}

impl Stream {
    fn new(folder: &Path, header: Header, facts: &[Fact]) -> io::Result<Self> {
        let path = folder.join(format!("worker-{}.{:06}.{EXTENSION}", header.worker, header.part));
        let mut writer = Writer::new(File::create_new(&path)?, &header)?;
        facts.iter().try_for_each(|fact| writer.fact(fact))?;
        Ok(Self { header, path, writer, open: Open::default(), last: None, ended: false })
    }

    fn add(&mut self, item: Item<'_>) -> io::Result<()> {
        match item {
            Item::Record(event) => {
                self.open.follow(event);
                self.last = Some(*event);
                self.writer.push(event)
            }
            Item::Gap(fact) => self.writer.fact(&fact),
        }
    }

    /// Goes on in the next file, and adds the finished one to `round`. An activity that is still
    /// open is split in two.
    fn rotate(&mut self, folder: &Path, facts: &[Fact], round: &mut Round) -> io::Result<()> {
        let split = self.last.map(|last| (self.open.ends(&last), self.open.starts(&last)));
        let (ends, starts) = split.unwrap_or_default();
        ends.iter().try_for_each(|end| self.writer.push(end))?;
        self.writer.flush()?;
        let mut header = self.header.clone();
        header.part += 1;
        let mut old = std::mem::replace(self, Self::new(folder, header, facts)?);
        starts.iter().try_for_each(|start| self.add(Item::Record(start)))?;
        round.bytes += old.writer.get_mut().stream_position()?;
        round.files.push(old.path);
        Ok(())
    }
}

fn names(catalog: &Catalog) -> Vec<Fact> {
    let mut facts = vec![Fact::Engine(catalog.engine.clone())];
    facts.extend(catalog.workers.values().cloned().map(Fact::Worker));
    facts.extend(catalog.operators.values().cloned().map(Fact::Operator));
    facts.extend(catalog.channels.values().cloned().map(Fact::Channel));
    facts.extend(catalog.epochs.iter().map(|(&epoch, name)| Fact::Epoch(Epoch::new(epoch, name))));
    facts
}
