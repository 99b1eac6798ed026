//! The next line of a file, in either encoding.

use std::io::{self, BufRead, Read};

use rmp_serde::decode::Error::{self as MapError, InvalidDataRead, InvalidMarkerRead};
use serde::de::DeserializeSeed;

use super::fields::Fields;
use super::{Line, MAX_LINE};
use crate::input::{Input, too_long};

const MAX_DEPTH: usize = 128;

#[expect(
    clippy::large_enum_variant,
    reason = "nearly every value is a line, which a box would slow"
)]
pub enum Next {
    Line(Line),
    /// The input ends in the middle of a line.
    Cut,
    End,
}

#[inline]
pub fn line(input: &mut Input) -> io::Result<Next> {
    let parse = |text: &[u8]| match Line::parse(text) {
        Ok(line) => Ok(Next::Line(line)),
        Err(error) if error.unfinished && !text.ends_with(b"\n") => Ok(Next::Cut),
        Err(error) => Err(io::Error::other(error)),
    };
    input.parse_line(MAX_LINE, parse)?.unwrap_or(Ok(Next::End))
}

pub fn map(input: &mut Input) -> io::Result<Next> {
    let buffered = input.bytes.fill_buf()?;
    if buffered.is_empty() {
        return Ok(Next::End);
    }
    // Nearly every map lies within the buffer, where it is read much faster.
    let (mut fields, mut rest) = (Fields::default(), buffered);
    if decode(&mut rest, &mut fields).is_ok() {
        let length = buffered.len() - rest.len();
        input.bytes.consume(length);
    } else {
        fields = Fields::default();
        let mut bytes = input.bytes.by_ref().take(MAX_LINE as u64);
        match decode(&mut bytes, &mut fields) {
            Ok(()) => {}
            Err(_) if bytes.limit() == 0 => return Err(too_long(MAX_LINE)),
            Err(InvalidMarkerRead(error) | InvalidDataRead(error)) => {
                let is_cut = error.kind() == io::ErrorKind::UnexpectedEof;
                return if is_cut { Ok(Next::Cut) } else { Err(error) };
            }
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    Line::from_fields(&mut fields).map(Next::Line).map_err(io::Error::other)
}

fn decode(bytes: impl Read, fields: &mut Fields) -> Result<(), MapError> {
    let mut deserializer = rmp_serde::Deserializer::new(bytes);
    deserializer.set_max_depth(MAX_DEPTH);
    fields.deserialize(&mut deserializer)
}
