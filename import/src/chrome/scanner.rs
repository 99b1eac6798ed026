//! Finding the events in a file of any size, which need not be valid JSON at its end.

use std::io::{self, Read};

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;

use super::events::{Collector, Event};
use crate::json;

const CHUNK: usize = 1 << 20;
/// The most bytes in one event, or in any other value beside the events.
const MAX_VALUE: usize = 256 << 20;

pub struct Ending {
    pub events: u64,
    /// False if the file stops where it may not.
    pub whole: bool,
}

pub fn scan(input: &mut impl Read, collector: &mut Collector<'_>) -> io::Result<Ending> {
    let mut scanner =
        Scanner { input, buffer: Vec::new(), start: 0, usable: 0, lines: 1, events: 0 };
    match scanner.file(collector) {
        Ok(()) => Ok(Ending { events: scanner.events, whole: true }),
        Err(Stop::Cut) => Ok(Ending { events: scanner.events, whole: false }),
        Err(Stop::Failed(cause)) => {
            let line = scanner.lines + newlines(&scanner.buffer[..scanner.start]);
            Err(io::Error::other(format!("line {line}, event {}: {cause}", scanner.events + 1)))
        }
    }
}

enum Stop {
    Cut,
    Failed(String),
}

struct Scanner<R> {
    input: R,
    buffer: Vec<u8>,
    /// The unread bytes are `buffer[start..usable]`, which never end inside a number.
    start: usize,
    usable: usize,
    /// The line on which `buffer` begins.
    lines: usize,
    events: u64,
}

impl<R: Read> Scanner<R> {
    fn file(&mut self, collector: &mut Collector<'_>) -> Result<(), Stop> {
        if self.eat(b'[')? {
            // The format lets a program that may crash leave a bare array open.
            self.events(collector)?;
        } else {
            self.expect(b'{')?;
            while !self.eat(b'}')? {
                let key: String = self.value()?;
                self.expect(b':')?;
                if key == "traceEvents" {
                    self.expect(b'[')?;
                    self.events(collector)?;
                } else {
                    self.value::<IgnoredAny>()?;
                }
                self.eat(b',')?;
            }
        }
        match self.peek()? {
            Some(_) => Err(Stop::Failed("something follows the end of the trace".to_owned())),
            None => Ok(()),
        }
    }

    fn events(&mut self, collector: &mut Collector<'_>) -> Result<(), Stop> {
        while self.peek()?.is_some() && !self.eat(b']')? {
            let bytes = &self.buffer[self.start..self.usable];
            let mut values = Deserializer::from_slice(bytes).into_iter::<Event<'_>>();
            match values.next() {
                Some(Ok(event)) => {
                    collector.add(&event).map_err(Stop::Failed)?;
                    self.start += values.byte_offset();
                    self.events += 1;
                    self.eat(b',')?;
                }
                failure => self.retry(failure.and_then(Result::err))?,
            }
        }
        Ok(())
    }

    fn value<T: DeserializeOwned>(&mut self) -> Result<T, Stop> {
        loop {
            let bytes = &self.buffer[self.start..self.usable];
            let mut values = Deserializer::from_slice(bytes).into_iter();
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
            Some(error) if !error.is_eof() => Err(Stop::Failed(json::cause(&error))),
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
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}
