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

/// The first `most` numbers in `bytes`, or as many as there are.
pub fn take_all(bytes: &[u8], most: usize) -> Result<Vec<u64>, Error> {
    let bytes = &bytes[..bytes.len().min(most * 10)];
    if bytes.is_ascii() {
        return Ok(bytes.iter().take(most).map(|&byte| byte.into()).collect());
    }
    // Lengths are mixed at random, so this does not branch on where a number ends.
    let mut values = vec![0; bytes.len()];
    let (mut count, mut value, mut shift, mut longest) = (0, 0, 0_u32, 0);
    for &byte in bytes {
        value |= u64::from(byte & 0x7f).wrapping_shl(shift);
        values[count] = value;
        let more = u64::from(byte >> 7);
        count += 1 - more as usize;
        value &= more.wrapping_neg();
        shift = (shift + 7) & (more as u32).wrapping_neg();
        longest = longest.max(shift);
    }
    if longest >= 70 {
        return Err(Error::Malformed("a number is too long"));
    }
    values.truncate(count.min(most));
    Ok(values)
}

pub fn take(bytes: &mut &[u8]) -> Result<u64, Error> {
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
