//! The released interface of `tautline-import`.

use std::fmt::Debug;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tautline_import::text::{self, Encoding, Line, LineError, WriteError};
use tautline_import::{Cursor, Error, Options, Stream, Trace, open, why_different_runs};
use tautline_logformat::recording::{Extent, Header};
use tautline_logformat::{Event, Fact, Problem, Sample};

use crate::{Plain, has};

const _: fn(&[PathBuf], &Options) -> Result<Trace, Error> = open;
const _: fn(&Header, &Header) -> Option<String> = why_different_runs;
const _: fn(&Error) -> &Path = Error::path;
const _: fn(&[u8]) -> Result<Line, LineError> = Line::parse;
const _: usize = text::MAX_LINE;

fn options(it: Options) -> impl Plain + Default {
    has::<(Option<(usize, usize)>, bool)>((it.share, it.sum_repeated_dataflows));
    it
}

fn trace(it: Trace) -> impl Send + Sync + Debug + Default {
    has::<(&Vec<Stream>, &Vec<Fact>, &Vec<Problem>)>((&it.streams, &it.facts, &it.problems));
    it
}

fn stream(it: &Stream) -> impl DoubleEndedIterator<Item = Extent> + '_ {
    has::<(u64, &Option<Header>)>((it.worker, &it.header));
    let mut cursor: Cursor<'_> = it.cursor();
    has::<()>(cursor.skip_to(0_u64));
    has::<Result<(Vec<Event>, Vec<Sample>), Error>>(cursor.read_through(0_u64));
    has::<(Option<u64>, u64)>((cursor.next_epoch(), cursor.unknown_samples()));
    it.extents()
}

fn line(it: Line) -> impl Plain + Eq {
    match it.clone() {
        Line::Record { worker, event, numbered } => {
            has::<(u64, Event, bool)>((worker, event, numbered))
        }
        Line::Fact(fact) => has::<Fact>(fact),
        Line::Sample(sample) => has::<Sample>(sample),
        Line::Workers(workers) => has::<u64>(workers),
        Line::Blank | Line::Unknown => {}
        _ => {}
    }
    it
}

fn encodings() -> impl Plain + Copy + Eq {
    [Encoding::JsonLines, Encoding::MessagePack]
}

fn write(trace: &Trace, encoding: Encoding, out: impl Write) -> Result<(), WriteError> {
    text::write(trace, encoding, out)
}

fn errors(read: fn() -> Error, io: fn() -> io::Error, line: LineError) {
    has::<[WriteError; 2]>([WriteError::Input(read()), WriteError::Output(io())]);
    has::<[WriteError; 2]>([read().into(), io().into()]);
    type Boxed = Box<dyn std::error::Error + Send + Sync>;
    has::<[Boxed; 3]>([read().into(), WriteError::from(io()).into(), line.into()]);
}
