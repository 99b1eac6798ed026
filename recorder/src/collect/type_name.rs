//! What can be learnt about a timestamp whose type is not known.

use std::any::Any;
use std::fmt::{self, Debug, Write};
use std::time::Duration;

/// The timestamp in a differential collection's container, such as `Vec<(D, T, isize)>`, as a
/// program called `program` would write it.
pub fn timestamp_in(container: &str, program: &str) -> Option<String> {
    let tuple = container.strip_prefix("alloc::vec::Vec<(")?.strip_suffix(")>")?;
    let mut depth = 0;
    let mut fields = tuple.split(|letter| {
        depth += i32::from("<([".contains(letter)) - i32::from(">)]".contains(letter));
        letter == ',' && depth == 0
    });
    let (_data, time, difference) = (fields.next()?, fields.next()?, fields.next()?);
    let is_difference =
        ["isize", "i64", "i32", "Present"].iter().any(|it| difference.ends_with(it));
    (is_difference && fields.next().is_none()).then(|| {
        let own = format!("{}::", program.replace('-', "_"));
        let public = time.trim().replace("order::product::", "order::").replace("alloc::", "std::");
        let words = public.split_inclusive(['<', '(', ' ']);
        words
            .map(|it| it.strip_prefix(&own).map_or(it.into(), |it| format!("crate::{it}")))
            .collect()
    })
}

/// The first number that `Debug` shows of a timestamp, or 0 if it shows none.
///
/// This gives an epoch for a dataflow of any timestamp type. A closure that reads a field is cheaper.
///
/// ```
/// assert_eq!(tautline_recorder::first_number(&(7_u8, 2_u8)), 7);
/// ```
pub fn first_number<T: Any + Debug>(time: &T) -> u64 {
    outer_and_inner(time, time).0
}

/// The outermost and the innermost number of a timestamp, which are its epoch and its iteration.
///
/// Timely 0.12 logs timestamps of every type through `Debug`, which shows `Product` as a tuple.
pub fn outer_and_inner(time: &dyn Any, shown: &dyn Debug) -> (u64, Option<u64>) {
    if let Some(time) = time.downcast_ref::<u64>() {
        return (*time, None);
    }
    if let Some(time) = time.downcast_ref::<Duration>() {
        return (time.as_nanos().try_into().unwrap_or(u64::MAX), None);
    }
    let mut text = ShortText { bytes: [0; 96], length: 0 };
    // A longer text is cut off, which leaves its first number.
    let _ = write!(text, "{shown:?}");
    let text = std::str::from_utf8(&text.bytes[..text.length]).unwrap_or("");
    let words = text.split(|letter: char| !letter.is_alphanumeric() && !"-.".contains(letter));
    let mut numbers = words.filter_map(number);
    let outer = if text.trim_start_matches('(').starts_with(')') { None } else { numbers.next() };
    (outer.unwrap_or(0), numbers.next_back().filter(|_| text.starts_with('(')))
}

/// An integer, or the nanoseconds of a `Duration` as `Debug` shows one, such as `1.5s`.
fn number(word: &str) -> Option<u64> {
    let units = [("ns", 0), ("µs", 3), ("ms", 6), ("s", 9), ("", 0)];
    let (digits, places) =
        units.into_iter().find_map(|(unit, places)| Some((word.strip_suffix(unit)?, places)))?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut fraction = fraction.chars();
    let value = (0..places).try_fold(whole.parse::<i128>().ok()?, |value, _| {
        let digit = fraction.next().unwrap_or('0').to_digit(10)?;
        Some(value.saturating_mul(10).saturating_add(digit.into()))
    })?;
    Some(value.clamp(0, u64::MAX.into()) as u64)
}

/// Text that needs no allocation, since there is one for each update of a progress message.
struct ShortText {
    bytes: [u8; 96],
    length: usize,
}

impl Write for ShortText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.length + text.len();
        self.bytes.get_mut(self.length..end).ok_or(fmt::Error)?.copy_from_slice(text.as_bytes());
        self.length = end;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collections_timestamp_is_spelt_as_its_program_would() {
        let container = "alloc::vec::Vec<((u32, u32), \
                         timely::order::product::Product<my_shop::Millis, u8>, isize)>";
        let spelt = timestamp_in(container, "my-shop");
        assert_eq!(spelt.as_deref(), Some("timely::order::Product<crate::Millis, u8>"));
        assert_eq!(timestamp_in("alloc::vec::Vec<(u8, u8, u8)>", "shop"), None);
    }

    #[test]
    fn a_timestamp_gives_its_epoch_and_its_iteration() {
        #[derive(Debug)]
        struct Millis2(#[allow(dead_code)] u64);
        fn read<T: Any + Debug>(time: T) -> (u64, Option<u64>) {
            outer_and_inner(&time, &time)
        }
        assert_eq!(read(Millis2(7)), (7, None));
        assert_eq!(read(((7_u32, 2), 3)), (7, Some(3)));
        assert_eq!(read(((), 3)), (0, Some(3)));
        assert_eq!(read(i32::MIN), (0, None));
        for ns in [0, 7, 1_500, 500_000_000, 1_500_000_000, 1_798_000_000_123_456_789] {
            assert_eq!(read((Duration::from_nanos(ns), 3)), (ns, Some(3)));
        }
    }
}
