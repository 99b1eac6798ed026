//! Unsigned LEB128 integers, and the zigzag code for differences.

use super::Error;

#[inline]
pub fn put(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub fn take(bytes: &mut &[u8]) -> Result<u64, Error> {
    // One and two bytes are mixed at random in times, so this path does not branch on which.
    if let [low, high, ..] = **bytes
        && low & high < 0x80
    {
        let more = low >> 7;
        *bytes = &bytes[1 + usize::from(more)..];
        return Ok(u64::from(low & 0x7f) | u64::from(high * more) << 7);
    }
    take_long(bytes)
}

fn take_long(bytes: &mut &[u8]) -> Result<u64, Error> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate().take(10) {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            *bytes = &bytes[index + 1..];
            return Ok(value);
        }
    }
    Err(Error::Malformed("a number is cut short or too long"))
}

/// Writes `bytes` after their length.
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

pub fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Result<&'a [u8], Error> {
    usize::try_from(take(bytes)?)
        .ok()
        .and_then(|length| bytes.split_off(..length))
        .ok_or(Error::Malformed("a section is longer than its block"))
}

/// `value - expected`, wrapping, coded so that small differences of either sign are small.
#[inline]
pub fn difference(value: u64, expected: u64) -> u64 {
    let signed = value.wrapping_sub(expected) as i64;
    (signed << 1 ^ signed >> 63) as u64
}

/// Undoes [`difference`].
#[inline]
pub fn apply(difference: u64, expected: u64) -> u64 {
    expected.wrapping_add(difference >> 1 ^ (difference & 1).wrapping_neg())
}
