//! Saving the stream as a recording that keeps only its newest part.
//!
//! All workers begin a new file at the same cut, and the oldest files go when the cap is near. Each
//! file restates the names and begins with no activity open, so that it can be the first. The
//! records keep their own timestamps and operator ids, as if the program had written the files.

use std::collections::{BTreeMap, VecDeque};
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tautline_logformat::recording::{EXTENSION, Header, Writer};
use tautline_logformat::{Event, Fact, ProblemKind};

use super::intake::{Delivery, Excerpt, Intake, Segment};
use super::open::OpenActivities;
use crate::folder::Folder;

/// Into how many generations of files the cap is divided.
const GENERATIONS: u64 = 8;
/// How much of the stream a killed profiler may lose.
const FLUSH: Duration = Duration::from_millis(500);

pub struct Saver {
    folder: Folder,
    cap: u64,
    /// The run id that all the saved files have.
    run_id: String,
    /// Each worker's newest file.
    files: BTreeMap<u64, WorkerFile>,
    /// The oldest first.
    finished: VecDeque<Generation>,
    flushed: Instant,
}

/// The files that were finished at one cut.
#[derive(Default)]
struct Generation {
    files: Vec<PathBuf>,
    bytes: u64,
}

struct WorkerFile {
    header: Header,
    path: PathBuf,
    writer: Writer<File>,
    open: OpenActivities,
    last: Option<Event>,
    ended: bool,
}

impl Saver {
    pub fn new(folder: &Path, cap: u64) -> Result<Self> {
        let (files, finished) = Default::default();
        let (folder, run_id) = (Folder::claim(folder)?, format!("{:032x}", fastrand::u128(..)));
        Ok(Self { folder, cap, run_id, files, finished, flushed: Instant::now() })
    }

    pub fn save(&mut self, delivery: &Delivery, intake: &Intake) -> Result<()> {
        let written = self.write(delivery, intake);
        written.with_context(|| format!("cannot write in {}", self.folder.path.display()))
    }

    fn write(&mut self, delivery: &Delivery, intake: &Intake) -> io::Result<()> {
        let mut unseen = if delivery.last { unseen_problems(intake) } else { Vec::new() };
        let rotate = !delivery.last && self.size(|file| !file.ended)? >= self.cap / GENERATIONS;
        let flush = delivery.last || self.flushed.elapsed() >= FLUSH;
        let (folder, mut generation) = (&self.folder.path, Generation::default());
        for excerpt in &delivery.excerpts {
            if let Some(mut header) = excerpt.header.clone() {
                // The intake has taken the streams as one run, so a reader of the files must too.
                (header.run, header.part) = (self.run_id.clone(), 0);
                self.files.insert(
                    excerpt.worker,
                    WorkerFile::new(folder, header, &intake.stated_facts())?,
                );
            }
            let Some(file) = self.files.get_mut(&excerpt.worker).filter(|s| !s.ended) else {
                continue;
            };
            delivery.facts.iter().try_for_each(|fact| file.writer.fact(fact))?;
            unseen.drain(..).try_for_each(|problem| file.writer.fact(&problem))?;
            excerpt.samples.iter().try_for_each(|sample| file.writer.sample(sample))?;
            let mut items = items(excerpt);
            if rotate {
                while !file.open.is_empty()
                    && let Some(item) = items.next()
                {
                    file.add(item)?;
                }
                file.rotate(folder, &intake.stated_facts(), &mut generation)?;
            }
            items.try_for_each(|item| file.add(item))?;
            if excerpt.ended {
                file.ended = true;
                file.writer.goodbye()?;
            } else if flush {
                file.writer.flush()?;
            }
        }
        if flush {
            self.flushed = Instant::now();
        }
        self.finished.extend(rotate.then_some(generation));
        self.prune()
    }

    /// Leaves room for one more generation, so that the cap holds between two cuts too.
    fn prune(&mut self) -> io::Result<()> {
        let mut size = self.size(|_| true)? + self.finished.iter().map(|it| it.bytes).sum::<u64>();
        while size > self.cap - self.cap / GENERATIONS
            && let Some(Generation { files, bytes }) = self.finished.pop_front()
        {
            files.iter().try_for_each(fs::remove_file)?;
            size -= bytes;
        }
        Ok(())
    }

    /// The size of those of the workers' newest files for which `counts` holds.
    fn size(&mut self, counts: impl Fn(&WorkerFile) -> bool) -> io::Result<u64> {
        let files = self.files.values_mut().filter(|file| counts(file));
        files.map(|file| file.writer.get_mut().stream_position()).sum()
    }
}

enum Item<'a> {
    Record(&'a Event),
    Gap(Box<Fact>),
}

fn items(excerpt: &Excerpt) -> impl Iterator<Item = Item<'_>> {
    excerpt.segments.iter().flat_map(|segment| {
        let (events, gap) = match segment {
            Segment::Records(events) => (&events[..], None),
            Segment::Break(gap) => (&[][..], gap.clone()),
        };
        events.iter().map(Item::Record).chain(gap.map(|gap| Item::Gap(Fact::Gap(gap).into())))
    })
}

impl WorkerFile {
    fn new(folder: &Path, header: Header, facts: &[Fact]) -> io::Result<Self> {
        let path = folder.join(format!("worker-{}.{:06}.{EXTENSION}", header.worker, header.part));
        let mut writer = Writer::new(File::create_new(&path)?, &header)?;
        facts.iter().try_for_each(|fact| writer.fact(fact))?;
        Ok(Self { header, path, writer, open: OpenActivities::default(), last: None, ended: false })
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

    /// Goes on in the next file, and adds the finished one to `generation`. An activity that is still
    /// open is split in two.
    fn rotate(
        &mut self,
        folder: &Path,
        facts: &[Fact],
        generation: &mut Generation,
    ) -> io::Result<()> {
        let split = self.last.map(|last| (self.open.ends(&last), self.open.starts(&last)));
        let (ends, starts) = split.unwrap_or_default();
        ends.iter().try_for_each(|end| self.writer.push(end))?;
        self.writer.flush()?;
        let mut header = self.header.clone();
        header.part += 1;
        let mut old = std::mem::replace(self, Self::new(folder, header, facts)?);
        starts.iter().try_for_each(|start| self.add(Item::Record(start)))?;
        generation.bytes += old.writer.get_mut().stream_position()?;
        generation.files.push(old.path);
        Ok(())
    }
}

/// The problems that the saved records would not show, and that no stream has stated.
fn unseen_problems(intake: &Intake) -> Vec<Fact> {
    let kinds = [ProblemKind::LateRecord, ProblemKind::UnknownEvent, ProblemKind::Unobserved];
    let unseen = intake.problems().into_iter().filter(|problem| kinds.contains(&problem.kind));
    let stated = intake.stated_facts();
    unseen.map(Fact::Problem).filter(|fact| !stated.contains(fact)).collect()
}
