//! Files to open, and everything that opening them yields.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use tautline_import::{Error, Options, Trace};
use tautline_logformat::recording::{Header, Writer};
use tautline_logformat::{
    ActivityType, Event, EventType, Fact, Problem, ProblemKind, Sample, fact,
};

/// A temporary folder whose path has a space and an accent.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("tracé de ").tempdir().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().to_owned()
    }

    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    pub fn read(&self) -> Result<Contents, Error> {
        read(&[self.path()])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Contents {
    pub records: BTreeMap<u64, Vec<Event>>,
    pub samples: Vec<Sample>,
    pub facts: Vec<Fact>,
    pub problems: Vec<Problem>,
}

impl Contents {
    pub fn of(trace: &Trace) -> Result<Self, Error> {
        let (mut records, mut samples) = (BTreeMap::new(), Vec::new());
        for stream in &trace.streams {
            let (events, own) = stream.cursor().read_through(u64::MAX)?;
            records.insert(stream.worker, events);
            samples.extend(own);
        }
        Ok(Self { records, samples, facts: trace.facts.clone(), problems: trace.problems.clone() })
    }

    pub fn kinds(&self) -> Vec<ProblemKind> {
        self.problems.iter().map(|problem| problem.kind).collect()
    }
}

pub fn read(inputs: &[PathBuf]) -> Result<Contents, Error> {
    Contents::of(&tautline_import::open(inputs, &Options::default())?)
}

/// Opens one file with these bytes, named `input`.
pub fn read_bytes(bytes: impl AsRef<[u8]>) -> Result<Contents, Error> {
    read(&[Folder::new().file("input", bytes)])
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in {text:?}");
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

pub fn header(worker: u64, workers: u64) -> Header {
    let mut header = Header::new(worker, workers);
    (header.run, header.program) = ("run".into(), "program".into());
    (header.host, header.clock, header.pid) = ("host".into(), "clock".into(), 7);
    header
}

/// Millisecond `index` of a worker that alternates the Start and End of operator 1.
pub fn beat(index: u64) -> Event {
    let event_type = [EventType::Start, EventType::End][index as usize % 2];
    let mut event =
        Event::new(index * 1_000_000, ActivityType::Processing, event_type).with_operator_id(1);
    event.seq_no = index;
    event
}

/// A stream of `beats` in blocks of five, and the offset at which each block ends.
pub fn stream(header: &Header, beats: std::ops::Range<u64>) -> (Vec<u8>, Vec<usize>) {
    let mut writer = Writer::new(Vec::new(), header).unwrap();
    let mut borders = vec![writer.get_mut().len()];
    writer.fact(&Fact::Operator(fact::Operator::new(1, "Parse"))).unwrap();
    for (count, index) in beats.enumerate() {
        if count % 5 == 0 {
            writer.flush().unwrap();
            borders.push(writer.get_mut().len());
        }
        writer.push(&beat(index)).unwrap();
    }
    writer.flush().unwrap();
    borders.push(writer.get_mut().len());
    writer.goodbye().unwrap();
    (std::mem::take(writer.get_mut()), borders)
}
