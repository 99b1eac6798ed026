//! Saving the stream as a recording that keeps only its newest part.
//!
//! All workers begin a new file at the same cut, and the oldest files go when the cap is near. Each
//! file restates the names and begins with no activity open, so that it can be the first.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tautline_logformat::fact::Epoch;
use tautline_logformat::recording::{EXTENSION, Header, Writer};
use tautline_logformat::{Event, Fact};
use tautline_logformat::{Problem, ProblemKind};

use super::intake::{Cut, Intake, Piece, Share};
use super::open::Open;
use crate::catalog::Catalog;

/// Into how many rounds of files the cap is divided.
const ROUNDS: u64 = 8;
/// How much of the stream a killed profiler may lose.
const FLUSH: Duration = Duration::from_millis(500);

pub struct Saver {
    folder: PathBuf,
    cap: u64,
    streams: BTreeMap<u64, Stream>,
    /// The problems that the streams have stated.
    problems: Vec<Fact>,
    /// The files of each finished round, and their size.
    finished: VecDeque<(Vec<PathBuf>, u64)>,
    flushed: Instant,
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
        let unusable = || format!("cannot save in {}", folder.display());
        fs::create_dir_all(folder).with_context(unusable)?;
        ensure!(
            !crate::commands::holds_recording(folder).with_context(unusable)?,
            "{} already holds a recording: choose another folder, or remove that one",
            folder.display()
        );
        tempfile::tempfile_in(folder).with_context(unusable)?;
        let (streams, problems, finished) = Default::default();
        Ok(Self {
            folder: folder.into(),
            cap,
            streams,
            problems,
            finished,
            flushed: Instant::now(),
        })
    }

    pub fn save(&mut self, cut: &Cut, intake: &Intake) -> Result<()> {
        self.write(cut, intake)
            .with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    fn write(&mut self, cut: &Cut, intake: &Intake) -> io::Result<()> {
        self.problems.extend(cut.facts.iter().filter(|f| matches!(f, Fact::Problem(_))).cloned());
        // The other losses show in the streams themselves.
        let is_unseen = |it: &Problem| {
            matches!(
                it.kind,
                ProblemKind::LateRecord | ProblemKind::UnknownEvent | ProblemKind::Unobserved
            )
        };
        let mut unseen = if cut.last { intake.problems() } else { Vec::new() };
        unseen.retain(|it| is_unseen(it) && !self.problems.contains(&Fact::Problem(it.clone())));
        let rotate = !cut.last && self.size(|stream| !stream.ended)? >= self.cap / ROUNDS;
        let all_facts = || [names(&intake.catalog()), self.problems.clone()].concat();
        let flush = cut.last || self.flushed.elapsed() >= FLUSH;
        let mut round = (Vec::new(), 0);
        for share in &cut.shares {
            if let Some(mut header) = share.header.clone() {
                header.part = 0;
                self.streams.insert(share.worker, Stream::new(&self.folder, header, &all_facts())?);
            }
            let Some(stream) = self.streams.get_mut(&share.worker).filter(|s| !s.ended) else {
                continue;
            };
            cut.facts.iter().try_for_each(|fact| stream.writer.fact(fact))?;
            unseen.drain(..).try_for_each(|problem| stream.writer.fact(&Fact::Problem(problem)))?;
            share.samples.iter().try_for_each(|sample| stream.writer.sample(sample))?;
            let mut items = items(share);
            if rotate {
                while !stream.open.is_empty()
                    && let Some(item) = items.next()
                {
                    stream.add(item)?;
                }
                let (path, bytes) = stream.rotate(&self.folder, &all_facts())?;
                round.0.push(path);
                round.1 += bytes;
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

    /// Leaves room for one more round, so that the cap holds between two cuts too.
    fn prune(&mut self) -> io::Result<()> {
        let mut size = self.size(|_| true)? + self.finished.iter().map(|r| r.1).sum::<u64>();
        while size > self.cap - self.cap / ROUNDS
            && let Some((files, bytes)) = self.finished.pop_front()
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

    /// Goes on in the next file, and returns the finished one with its size. An activity that is
    /// still open is split in two.
    fn rotate(&mut self, folder: &Path, facts: &[Fact]) -> io::Result<(PathBuf, u64)> {
        let split = self.last.map(|last| (self.open.ends(&last), self.open.starts(&last)));
        let (ends, starts) = split.unwrap_or_default();
        ends.iter().try_for_each(|end| self.writer.push(end))?;
        self.writer.flush()?;
        let mut header = self.header.clone();
        header.part += 1;
        let mut old = std::mem::replace(self, Self::new(folder, header, facts)?);
        starts.iter().try_for_each(|start| self.add(Item::Record(start)))?;
        Ok((old.path, old.writer.get_mut().stream_position()?))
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
