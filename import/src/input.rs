//! The bytes of one file or pipe, decompressed, with their format already known.

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tautline_logformat::{Problem, ProblemKind};

use crate::format::Format;
use crate::{Error, block_codecs};

/// How much of an input decides its format.
const HEAD_BYTES: u64 = 64 << 10;
/// Compressed input may expand to this size, plus `MAX_EXPANSION` times its own.
const FREE_EXPANSION: u64 = 256 << 20;
const MAX_EXPANSION: u64 = 500;

/// The inputs of one run, opened one at a time.
pub type Inputs<'a> = &'a mut dyn Iterator<Item = Result<Input, Error>>;

/// Tells the format of the file at a path from its first bytes, or why it has none.
pub type Detect = fn(&Path, &[u8]) -> Result<Format, &'static str>;

pub struct Input {
    pub path: PathBuf,
    /// What it holds, or why that is no trace.
    pub format: Result<Format, &'static str>,
    /// Whether opening `path` again gives the very bytes of `bytes`.
    pub in_place: bool,
    pub bytes: BufReader<Bytes>,
}

impl Input {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path, detect: Detect) -> Result<Self, Error> {
        let counted = |path: &Path, raw: Box<dyn Read>| {
            let expansion = Expansion::of(0);
            let raw = Counted { inner: raw, expansion: expansion.clone() };
            Self::new(path, Box::new(raw), expansion, detect)
        };
        if path == Path::new("-") {
            let name = Path::new("standard input");
            return counted(name, Box::new(io::stdin())).map_err(Error::at(name));
        }
        let opened = File::open(path).and_then(|file| {
            let regular = file.metadata()?.is_file();
            let input = counted(path, Box::new(file))?;
            Ok(Self { in_place: regular && input.bytes.get_ref().verbatim, ..input })
        });
        opened.map_err(Error::at(path))
    }

    /// Reads `raw`, which `path` only names. The caller counts its stored size in `expansion`.
    pub fn new(
        path: &Path,
        mut raw: Box<dyn Read>,
        expansion: Rc<Expansion>,
        detect: Detect,
    ) -> io::Result<Self> {
        let mut magic = Vec::new();
        raw.by_ref().take(8).read_to_end(&mut magic)?;
        let raw = Cursor::new(magic.clone()).chain(raw);
        let (inner, verbatim): (Box<dyn Read>, _) = match magic[..] {
            [0x1f, 0x8b, ..] => (Box::new(flate2::read::MultiGzDecoder::new(raw)), false),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                (Box::new(zstd::Decoder::new(raw)?), false)
            }
            _ => match block_codecs::recognise(&magic) {
                Some(codec) => (Box::new(block_codecs::Decoder::new(raw, codec)), false),
                None => (Box::new(raw), true),
            },
        };
        let mut bytes = Bytes { head: Cursor::default(), inner, expansion, verbatim, cut: false };
        let mut head = Vec::new();
        bytes.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let marked = head.starts_with("\u{feff}".as_bytes());
        head.drain(..if marked { 3 } else { 0 });
        let format = detect(path, &head);
        (bytes.head, bytes.verbatim) = (Cursor::new(head), verbatim && !marked);
        let bytes = BufReader::with_capacity(256 << 10, bytes);
        Ok(Self { path: path.to_owned(), format, in_place: false, bytes })
    }

    /// Gives `parse` the next line, with its ending. `None` at the end of the input.
    #[inline]
    pub fn parse_line<T>(
        &mut self,
        limit: usize,
        parse: impl FnOnce(&[u8]) -> T,
    ) -> io::Result<Option<T>> {
        // Nearly every line lies within the buffer, and is parsed there.
        let buffered = memchr::memchr(b'\n', self.bytes.fill_buf()?).map(|end| end + 1);
        let mut copy = Vec::new();
        if buffered.is_none() {
            match self.bytes.by_ref().take(limit as u64 + 1).read_until(b'\n', &mut copy)? {
                0 => return Ok(None),
                length if length > limit => return Err(too_long(limit)),
                _ => {}
            }
        }
        let parsed = parse(buffered.map_or(&copy, |length| &self.bytes.buffer()[..length]));
        self.bytes.consume(buffered.unwrap_or(0));
        Ok(Some(parsed))
    }

    /// Whether the compressed stream ended too early.
    pub fn was_cut(&self) -> bool {
        self.bytes.get_ref().cut
    }

    /// How far this input has expanded, for whatever is unpacked from it in turn.
    pub fn expansion(&self) -> Rc<Expansion> {
        self.bytes.get_ref().expansion.clone()
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::new(&self.path, cause)
    }

    /// Says that this input ends too early, with `last` the last thing that was used.
    pub fn truncated(&self, last: impl Display) -> Problem {
        let message = format!(
            "{} is cut short after {last}, and the result covers only that much. If it was still \
             being written or copied, try again with the whole file.",
            self.path.display()
        );
        Problem::new(ProblemKind::Truncated, 1, message)
    }
}

pub fn too_long(limit: usize) -> io::Error {
    io::Error::other(format!("it is longer than the limit of {} MiB", limit >> 20))
}

/// Decompressed bytes. A compressed stream that is cut short just ends, and sets `cut`.
pub struct Bytes {
    head: Cursor<Vec<u8>>,
    inner: Box<dyn Read>,
    expansion: Rc<Expansion>,
    /// Whether they are the stored bytes, with no compression or byte-order mark taken off.
    verbatim: bool,
    cut: bool,
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.head.read(buffer)?;
        if read > 0 || self.cut {
            return Ok(read);
        }
        let read = match self.inner.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.cut = true;
                0
            }
            other => other?,
        };
        self.expansion.allow(read as u64)?;
        Ok(read)
    }
}

/// How many bytes a file takes as stored, and how many it has expanded to so far.
pub struct Expansion {
    stored: Cell<u64>,
    expanded: Cell<u64>,
}

impl Expansion {
    pub fn of(stored: u64) -> Rc<Self> {
        Rc::new(Self { stored: Cell::new(stored), expanded: Cell::new(0) })
    }

    fn allow(&self, bytes: u64) -> io::Result<()> {
        self.expanded.set(self.expanded.get() + bytes);
        if self.expanded.get() > FREE_EXPANSION + MAX_EXPANSION * self.stored.get() {
            return Err(io::Error::other(format!(
                "it expands past the limit of {MAX_EXPANSION} times its compressed size; if it is \
                 a real trace, decompress it first"
            )));
        }
        Ok(())
    }
}

/// Counts the stored bytes as they are read, since a pipe does not tell its size.
struct Counted {
    inner: Box<dyn Read>,
    expansion: Rc<Expansion>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.inner.read(buffer)?;
        self.expansion.stored.set(self.expansion.stored.get() + read as u64);
        Ok(read)
    }
}
