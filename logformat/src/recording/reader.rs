//! Finding the sound blocks of a stream.

use std::io::{self, Read};

use super::decoder::{messages, unpack};
use super::frame::{self, Block, HEAD_BYTES, Head, SYNC};
use super::{Error, Header, MAGIC, VERSION};
use crate::{Fact, MAX_WORKERS, Problem, ProblemKind};

/// The next thing in a stream.
#[derive(Debug)]
#[non_exhaustive]
pub enum Item<'a> {
    /// Facts, in the order of writing. Those that this release cannot read become one problem.
    Facts(Vec<Fact>),
    /// A block for [`Decoder::decode`](super::Decoder::decode).
    Records(Block<'a>),
    /// Every later record has at least this timestamp and this epoch, in that order.
    Watermark(u64, u64),
    /// The worker ended cleanly.
    Goodbye,
    /// Bytes were skipped, or blocks are missing or repeated. Sound blocks may follow.
    Damage,
}

/// Reads a stream block by block, and skips to the next sound block after damage.
///
/// An I/O error, such as a socket's time-out, loses nothing: call again to go on.
pub struct Reader<R> {
    input: R,
    header: Header,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..end]`.
    start: usize,
    end: usize,
    position: u64,
    next_number: u64,
    skipped: bool,
    last_time: u64,
    /// Bytes that were checked as some block's payload, and failed.
    wasted: u64,
}

impl<R: Read> Reader<R> {
    /// Reads the header.
    pub fn new(input: R) -> Result<Self, Error> {
        let mut reader = Self {
            input,
            header: Header::default(),
            buffer: Vec::new(),
            start: 0,
            end: 0,
            position: 0,
            next_number: 1,
            skipped: false,
            last_time: 0,
            wasted: 0,
        };
        let prefix = reader.peek(MAGIC.len() + 4)?;
        if !prefix.iter().zip(MAGIC).all(|(got, expected)| got == expected) {
            return Err(Error::NotARecording);
        }
        match prefix
            .get(MAGIC.len()..)
            .and_then(|rest| rest.try_into().ok())
            .map(u32::from_le_bytes)
        {
            None | Some(0) => return Err(Error::DamagedHeader),
            Some(version) if version > VERSION => return Err(Error::NewerVersion(version)),
            Some(_) => reader.consume(MAGIC.len() + 4),
        }
        let head = reader.sound_block()?.filter(|head| head.kind == frame::HEADER);
        let block = reader.take(head.ok_or(Error::DamagedHeader)?);
        let header: Header = unpack(&block.payload()?)
            .ok_or(Error::Malformed("its header is not a MessagePack map"))?;
        if header.workers > MAX_WORKERS as u64 {
            return Err(Error::Malformed("it has more than the limit of 65,536 workers"));
        }
        if header.worker >= header.workers {
            return Err(Error::Malformed("its worker is not among the run's workers"));
        }
        reader.header = header;
        Ok(reader)
    }

    /// Whose stream this is.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// How many bytes of the stream lie before the next item.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The next item, or `None` at the end of the bytes.
    pub fn next_item(&mut self) -> Result<Option<Item<'_>>, Error> {
        loop {
            if self.peek(1)?.is_empty() {
                return Ok(std::mem::take(&mut self.skipped).then_some(Item::Damage));
            }
            let Some(head) = self.sound_block()? else {
                let rest = &self.buffer[self.start + 1..self.end];
                self.consume(1 + rest.iter().position(|&b| b == SYNC[0]).unwrap_or(rest.len()));
                self.skipped = true;
                continue;
            };
            if head.kind == frame::HEADER {
                return Err(Error::Malformed("a second stream begins inside it"));
            }
            if head.number < self.next_number {
                self.take(head);
                self.skipped = true;
                continue;
            }
            if std::mem::take(&mut self.skipped) || head.number > self.next_number {
                self.next_number = head.number;
                return Ok(Some(Item::Damage));
            }
            self.next_number = head.number.saturating_add(1);
            return self.item(head).map(Some);
        }
    }

    fn item(&mut self, head: Head) -> Result<Item<'_>, Error> {
        if head.kind == frame::RECORDS && head.extent.records > 0 {
            if head.extent.first_time < self.last_time {
                return Err(Error::Malformed("a block begins before the previous one ends"));
            }
            self.last_time = head.extent.last_time;
        }
        let worker = self.header.worker;
        let unknown = |count| {
            let message = format!(
                "Block {} of worker {worker} holds something that a later release added, and that \
                 was skipped. Upgrade Tautline to use it.",
                head.number
            );
            Fact::Problem(Problem::new(ProblemKind::UnknownEvent, count, message))
        };
        let block = self.take(head);
        Ok(match head.kind {
            frame::FACTS => {
                let mut facts = Vec::new();
                let skipped = messages(&block.payload()?, &mut facts)?;
                facts.extend((skipped > 0).then(|| unknown(skipped)));
                Item::Facts(facts)
            }
            frame::RECORDS => Item::Records(block),
            frame::WATERMARK => Item::Watermark(head.extent.last_time, head.extent.min_epoch),
            frame::GOODBYE => Item::Goodbye,
            _ => Item::Facts(vec![unknown(1)]),
        })
    }

    /// The head of the block that comes next, if that block is whole and sound.
    fn sound_block(&mut self) -> Result<Option<Head>, Error> {
        let Some(head) = Head::parse(self.peek(HEAD_BYTES)?) else { return Ok(None) };
        head.check_limits()?;
        let bytes = self.peek(HEAD_BYTES + head.stored_bytes)?;
        if Block::parse(bytes).is_some() {
            return Ok(Some(head));
        }
        // Heads that claim overlapping payloads would otherwise take quadratic time.
        self.wasted += bytes.len() as u64;
        if self.wasted / 16 > self.position + frame::MAX_PAYLOAD as u64 {
            return Err(Error::Malformed("too many of its blocks overlap"));
        }
        Ok(None)
    }

    fn take(&mut self, head: Head) -> Block<'_> {
        let start = self.start;
        self.consume(HEAD_BYTES + head.stored_bytes);
        Block::trusted(head, &self.buffer[start..self.start])
    }

    fn consume(&mut self, bytes: usize) {
        self.start += bytes;
        self.position += bytes as u64;
    }

    /// The next `wanted` bytes, or fewer at the end of the input.
    fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        while self.end - self.start < wanted {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            self.buffer.resize(self.buffer.len().max(wanted).max(64 << 10), 0);
            match self.input.read(&mut self.buffer[self.end..]) {
                Ok(0) => break,
                Ok(read) => self.end += read,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(&self.buffer[self.start..self.end.min(self.start + wanted)])
    }
}
