//! Numbers as people read and type them.

use std::ops::RangeInclusive;
use std::time::Duration;

/// Three significant digits, in the unit that suits them.
pub fn duration(ns: u64) -> String {
    let ns = ns as f64;
    let (value, unit) = match ns {
        ..999.5 => return format!("{ns} ns"),
        ..999.5e3 => (ns / 1e3, "µs"),
        ..999.5e6 => (ns / 1e6, "ms"),
        ..600e9 => (ns / 1e9, "s"),
        ..36_000e9 => (ns / 60e9, "min"),
        _ => (ns / 3600e9, "h"),
    };
    format!("{} {unit}", three_digits(value))
}

/// A fraction of one as a whole percentage, without rounding something to nothing or to all.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        value if value > 0.0 && value < 0.5 => "<1%".into(),
        value if (99.5..100.0).contains(&value) => ">99%".into(),
        value => format!("{value:.0}%"),
    }
}

/// `part / whole`, or zero where there is no whole.
pub fn share(part: u64, whole: u64) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

pub fn count(count: u64) -> String {
    match count as f64 {
        ..1e4 => count.to_string(),
        value @ ..999.5e3 => format!("{}k", three_digits(value / 1e3)),
        value @ ..999.5e6 => format!("{}M", three_digits(value / 1e6)),
        value => format!("{}G", three_digits(value / 1e9)),
    }
}

/// `1 worker`, `3 workers`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {}", count(number), if number == 1 { noun.into() } else { plural(noun) })
}

pub fn plural(noun: &str) -> String {
    let hisses = ["tch", "s", "x"].iter().any(|ending| noun.ends_with(ending));
    format!("{noun}{}", if hisses { "es" } else { "s" })
}

pub fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn three_digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

pub fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// A duration with its unit, such as `250ms`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|error| format!("{error}; write it like 250ms or 2s"))
}

pub fn parse_positive_duration(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?).filter(|d| !d.is_zero()).ok_or("it must be longer than zero".into())
}

/// `10..50`, `10..`, `..50` or `10`, with both ends included.
pub fn parse_epoch_range(text: &str) -> Result<RangeInclusive<u64>, String> {
    let (first, last) = text.split_once("..=").or(text.split_once("..")).unwrap_or((text, text));
    let end = |text: &str, open| match text.trim() {
        "" => Ok(open),
        number => {
            number.parse().map_err(|_| format!("{number} is not an epoch; write it like 10..50"))
        }
    };
    let range = end(first, 0)?..=end(last, u64::MAX)?;
    if range.is_empty() { Err("it ends before it begins".into()) } else { Ok(range) }
}

/// `10%`, as a fraction of one. A bare number could mean either, so the sign is needed.
pub fn parse_percent(text: &str) -> Result<f64, String> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
    let number = number.filter(|number: &f64| number.is_finite() && *number >= 0.0);
    Ok(number.ok_or("write it as a percentage, like 10% or 2.5%")? / 100.0)
}

/// A size such as `500MB` or `2GiB`. A bare number is bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text).map_err(|error| format!("{error}; write it like 500MB or 2GiB"))
}

/// `Join=2`, as the name and the factor.
pub fn parse_speedup(text: &str) -> Result<(String, f64), String> {
    let (name, factor) = text.rsplit_once('=').ok_or("it has no factor; write it like Join=2")?;
    match factor.trim().trim_end_matches(['x', 'X', '×']).parse() {
        Ok(factor @ 0.001..=1e9) => Ok((name.trim().into(), factor)),
        _ => Err(format!("{factor} is not a factor from 0.001 to a billion, such as 2 or 1.5")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_shows_a_fourth_digit() {
        let shown = [999, 999_499, 999_500, 9_996_000, 61_000_000_000].map(duration);
        assert_eq!(shown, ["999 ns", "999 µs", "1.00 ms", "10.0 ms", "61.0 s"]);
        assert_eq!(
            [0.0, 0.001, 0.61, 0.999, 1.0].map(percent),
            ["0%", "<1%", "61%", ">99%", "100%"]
        );
        assert_eq!([plural("epoch"), plural("batch")], ["epochs", "batches"]);
    }
}
