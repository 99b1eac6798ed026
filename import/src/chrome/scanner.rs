//! Finding the events in a file of any size, which need not be valid JSON at its end.

use std::io::{self, Read};
use std::path::Path;

use memchr::memmem;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;
use serde_json::value::RawValue;
use tautline_logformat::{MAX_WORKERS, ProblemKind};

use super::events::{Collector, Event};
use super::mend::{self, PHASE_KEY};
use crate::json;
use crate::tally::Tally;

const CHUNK: usize = 1 << 20;
/// The most bytes in one event, or in any other value beside the events.
const MAX_VALUE: usize = 256 << 20;
/// How far ahead to look for the end of a value that is not valid JSON.
const MAX_MENDED: usize = 16 << 20;

pub struct Ending {
    pub events: u64,
    /// False if the file stops where it may not.
    pub whole: bool,
}

/// The events that could not be read as they stand. Each kind has an example of its own.
#[derive(Default)]
pub struct BadEvents {
    pub skipped: Tally,
    pub repaired: Tally,
}

pub fn scan(
    input: &mut impl Read,
    path: &Path,
    collector: &mut Collector<'_>,
    bad: &mut BadEvents,
) -> io::Result<Ending> {
    let unread = Unread { input, buffer: Vec::new(), start: 0, usable: 0, lines: 1 };
    let mut scanner = Scanner { unread, path, events: 0, bad };
    match scanner.file(collector) {
        Ok(()) => Ok(Ending { events: scanner.events, whole: true }),
        Err(Stop::Cut) => Ok(Ending { events: scanner.events, whole: false }),
        Err(Stop::Failed(cause) | Stop::Invalid(cause)) => {
            let (line, event) = (scanner.unread.line(), scanner.events + 1);
            Err(io::Error::other(format!("line {line}, event {event}: {cause}")))
        }
    }
}

enum Stop {
    Cut,
    /// The next value is not JSON of the expected shape.
    Invalid(String),
    Failed(String),
}

struct Scanner<'a, R> {
    unread: Unread<R>,
    path: &'a Path,
    events: u64,
    bad: &'a mut BadEvents,
}

impl<R: Read> Scanner<'_, R> {
    fn file(&mut self, collector: &mut Collector<'_>) -> Result<(), Stop> {
        if self.unread.eat(b'[')? {
            // The format lets a program that may crash leave a bare array open.
            self.events(collector)?;
        } else {
            self.unread.expect(b'{')?;
            while !self.unread.eat(b'}')? {
                let key: String = self.unread.value()?;
                self.unread.expect(b':')?;
                if key == "traceEvents" {
                    self.unread.expect(b'[')?;
                    self.events(collector)?;
                } else {
                    self.beside_events(&key, collector)?;
                }
                self.unread.eat(b',')?;
            }
        }
        match self.unread.peek()? {
            Some(_) => Err(Stop::Failed("something follows the end of the trace".to_owned())),
            None => Ok(()),
        }
    }

    fn beside_events(&mut self, key: &str, collector: &mut Collector<'_>) -> Result<(), Stop> {
        let read = if Collector::reads(key) {
            self.unread.value::<Box<RawValue>>().map(|value| collector.describe(key, value.get()))
        } else {
            self.unread.value::<IgnoredAny>().map(drop)
        };
        let Err(Stop::Invalid(cause)) = read else { return read };
        let Some((json, length)) = self.unread.mended(0)? else { return Err(Stop::Failed(cause)) };
        self.bad.repaired.count(ProblemKind::BadEvent, || {
            let (path, line) = (self.path.display(), self.unread.line());
            format!(
                "{key:?} in {path}, line {line}, is not valid JSON ({cause}), and was repaired."
            )
        });
        collector.describe(key, &json);
        self.unread.start += length;
        Ok(())
    }

    fn events(&mut self, collector: &mut Collector<'_>) -> Result<(), Stop> {
        while self.unread.peek()?.is_some() && !self.unread.eat(b']')? {
            let mut values = Deserializer::from_slice(self.unread.bytes()).into_iter::<Event<'_>>();
            match values.next() {
                Some(Ok(event)) => {
                    let (added, length) = (collector.add(&event), values.byte_offset());
                    added.unwrap_or_else(|cause| self.count_skipped(&cause));
                    self.unread.start += length;
                }
                failure => match self.unread.retry(failure.and_then(Result::err)) {
                    Ok(()) => continue,
                    Err(Stop::Invalid(cause)) => self.bad_event(&cause, collector)?,
                    Err(stop) => return Err(stop),
                },
            }
            if collector.threads() > MAX_WORKERS {
                let cause = format!("it has more than the limit of {MAX_WORKERS} threads");
                return Err(Stop::Failed(cause));
            }
            self.events += 1;
            self.unread.eat(b',')?;
        }
        Ok(())
    }

    /// Repairs the event that comes next, or else skips it.
    fn bad_event(&mut self, cause: &str, collector: &mut Collector<'_>) -> Result<(), Stop> {
        if let Some((json, length)) = self.unread.mended(1)?
            && let Ok(event) = serde_json::from_str::<Event<'_>>(&json)
            && event.has_phase()
        {
            match collector.add(&event) {
                Ok(()) => self.bad.repaired.count(ProblemKind::BadEvent, || {
                    let place = place(self.path, self.unread.line(), self.events);
                    format!("{place} is not valid JSON ({cause}), and was repaired.")
                }),
                Err(cause) => self.count_skipped(&cause),
            }
            self.unread.start += length;
            return Ok(());
        }
        self.count_skipped(cause);
        self.unread.skip_event()
    }

    fn count_skipped(&mut self, cause: &str) {
        self.bad.skipped.count(ProblemKind::BadEvent, || {
            format!("{} was skipped: {cause}.", place(self.path, self.unread.line(), self.events))
        });
    }
}

fn place(path: &Path, line: usize, earlier_events: u64) -> String {
    format!("In {}, line {line}, event {}", path.display(), earlier_events + 1)
}

/// The part of the input that has not been scanned yet.
struct Unread<R> {
    input: R,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..usable]`, which never end inside a number.
    start: usize,
    usable: usize,
    /// The line on which `buffer` begins.
    lines: usize,
}

impl<R: Read> Unread<R> {
    fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.usable]
    }

    fn line(&self) -> usize {
        self.lines + newlines(&self.buffer[..self.start])
    }

    /// The next value as valid JSON, and its length. It holds `events` events, and must end before
    /// the phase of the one after them.
    fn mended(&mut self, events: usize) -> Result<Option<(String, usize)>, Stop> {
        loop {
            let end = memmem::find_iter(self.bytes(), PHASE_KEY).nth(events);
            if end.is_some() || self.bytes().len() >= MAX_MENDED || !self.refill()? {
                return Ok(mend::value(&self.bytes()[..end.unwrap_or(self.bytes().len())]));
            }
        }
    }

    /// Moves to the next event, or to the end of the events.
    fn skip_event(&mut self) -> Result<(), Stop> {
        loop {
            if let Some(next) = mend::next_event(self.bytes()) {
                self.start += next;
                return Ok(());
            } else if !self.refill()? {
                break;
            }
        }
        // No event follows, so the array ends at a `]` after which the outer object goes on or ends.
        let bytes = self.bytes().trim_ascii_end();
        let ends_array = |&at: &usize| {
            let after = bytes[at + 1..].trim_ascii_start();
            matches!(after, [] | [b'}'])
                || after.starts_with(b",") && bytes[..at].trim_ascii_end().ends_with(b"}")
        };
        self.start += memchr::memchr_iter(b']', bytes).find(ends_array).ok_or(Stop::Cut)?;
        Ok(())
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T, Stop> {
        loop {
            let mut values = Deserializer::from_slice(self.bytes()).into_iter();
            match values.next() {
                Some(Ok(value)) => {
                    self.start += values.byte_offset();
                    return Ok(value);
                }
                failure => self.retry(failure.and_then(Result::err))?,
            }
        }
    }

    /// Reads on, if the want of bytes is all that went wrong.
    fn retry(&mut self, error: Option<serde_json::Error>) -> Result<(), Stop> {
        match error {
            Some(error) if !error.is_eof() => Err(Stop::Invalid(json::cause(&error))),
            _ if self.refill()? => Ok(()),
            _ => Err(Stop::Cut),
        }
    }

    fn expect(&mut self, wanted: u8) -> Result<(), Stop> {
        match self.peek()? {
            None => Err(Stop::Cut),
            Some(_) if self.eat(wanted)? => Ok(()),
            Some(_) => Err(Stop::Failed(format!("expected `{}`", char::from(wanted)))),
        }
    }

    fn eat(&mut self, wanted: u8) -> Result<bool, Stop> {
        let found = self.peek()? == Some(wanted);
        self.start += usize::from(found);
        Ok(found)
    }

    /// Skips white space, and returns the byte after it.
    fn peek(&mut self) -> Result<Option<u8>, Stop> {
        loop {
            let rest = self.buffer[self.start..self.usable].trim_ascii_start();
            self.start = self.usable - rest.len();
            if let Some(&byte) = rest.first() {
                return Ok(Some(byte));
            } else if !self.refill()? {
                return Ok(None);
            }
        }
    }

    /// Reads at least as much again as is unread, so that a large value is parsed only a few times.
    fn refill(&mut self) -> Result<bool, Stop> {
        self.lines += newlines(&self.buffer[..self.start]);
        self.buffer.drain(..self.start);
        self.start = 0;
        let unread = self.buffer.len();
        if unread >= MAX_VALUE {
            let cause = format!("a value is larger than the limit of {} MiB", MAX_VALUE >> 20);
            return Err(Stop::Failed(cause));
        }
        let wanted = unread.max(CHUNK).min(MAX_VALUE - unread) as u64;
        let read = self.input.by_ref().take(wanted).read_to_end(&mut self.buffer);
        let in_number = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
        self.usable = self.buffer.iter().rposition(|byte| !in_number(byte)).map_or(0, |at| at + 1);
        read.map(|read| read > 0).map_err(|error| Stop::Failed(error.to_string()))
    }
}

fn newlines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
