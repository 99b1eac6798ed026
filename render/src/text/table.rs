//! Tables that fit the terminal. No figure is ever cut: long names lose their middle, and columns
//! that still do not fit go in a further table below, beside the same names.

use std::io::{Result, Write};
use std::ops::Range;

use anstyle::Style;
use textwrap::core::display_width;

use super::style::{BOLD, full_width};

const GAP: &str = "  ";
/// A table is split sooner than its names get shorter than this.
const LEAST_NAME: usize = 24;

/// Writes a table whose first `names` columns are text, and the rest figures.
pub fn table(
    out: &mut dyn Write,
    names: usize,
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> Result<()> {
    let header: Vec<String> = header.iter().map(|title| title.as_ref().into()).collect();
    let columns = header.len();
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    let widest = |column: usize| rows.iter().map(|row| display_width(&row[column])).max();
    let mut widths: Vec<_> = (0..columns).filter_map(widest).collect();
    for (number, part) in fit(&mut widths, names, full_width()).into_iter().enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        for (index, row) in rows.iter().enumerate() {
            let left = (0..names).map(|at| padded(&row[at], widths[at]));
            let right = part.clone().map(|at| spaces(&row[at], widths[at]) + &row[at]);
            let line = left.chain(right).collect::<Vec<_>>().join(GAP);
            let style = if index == 0 { BOLD } else { Style::new() };
            writeln!(out, "{style}{}{style:#}", line.trim_end())?;
        }
    }
    Ok(())
}

/// Shares the figures' columns evenly among as few tables as fit in `room`, and narrows the names
/// as far as that needs.
fn fit(widths: &mut [usize], names: usize, room: usize) -> Vec<Range<usize>> {
    let span = |widths: &[usize]| widths.iter().map(|width| width + GAP.len()).sum::<usize>();
    let figures = widths.len() - names;
    let split = |tables: usize| -> Vec<_> {
        let border = |table: usize| names + table * figures / tables;
        (0..tables).map(|table| border(table)..border(table + 1)).collect()
    };
    let fits = |widths: &[usize], parts: &[Range<usize>], longest_name: usize| {
        let names: Vec<_> = widths[..names].iter().map(|&it| it.min(longest_name)).collect();
        parts.iter().all(|part| span(&names) + span(&widths[part.clone()]) - GAP.len() <= room)
    };
    let parts = (1..figures).map(split).find(|parts| fits(widths, parts, LEAST_NAME));
    let parts = parts.unwrap_or_else(|| split(figures.max(1)));
    let longest = (LEAST_NAME..room).rfind(|&longest| fits(widths, &parts, longest));
    widths[..names].iter_mut().for_each(|it| *it = longest.unwrap_or(LEAST_NAME).min(*it));
    parts
}

/// `text` in exactly `width` columns.
pub fn padded(text: &str, width: usize) -> String {
    let text = elided(text, width);
    format!("{text}{}", spaces(&text, width))
}

/// `text` in at most `width` columns. Its end often names a scope or a worker, so that stays,
/// unless it was cut off before.
pub fn elided(text: &str, width: usize) -> String {
    if display_width(text) <= width {
        return text.into();
    }
    let borders = || text.char_indices().map(|(at, _)| at);
    let tail = borders().map(|at| &text[at..]).find(|tail| display_width(tail) <= width / 3);
    let tail = tail.filter(|_| !text.ends_with('…')).unwrap_or("");
    let fits = |head: &&str| display_width(head) + display_width(tail) < width;
    let head = borders().map(|at| &text[..at]).take_while(fits).last();
    format!("{}…{tail}", head.unwrap_or(""))
}

fn spaces(text: &str, width: usize) -> String {
    " ".repeat(width - display_width(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_way_before_the_table_is_split() {
        let fitted = |room| {
            let mut widths = [2, 40, 8, 8, 8, 8];
            (fit(&mut widths, 2, room).len(), widths[1])
        };
        assert_eq!(
            [84, 83, 68, 67, 48, 47].map(fitted),
            [(1, 40), (1, 39), (1, 24), (2, 40), (2, 24), (4, 33)]
        );
    }

    #[test]
    fn a_name_keeps_both_ends_and_wide_letters_count_twice() {
        assert_eq!(elided("A long name on worker 1", 18), "A long name…rker 1");
        assert_eq!(padded("代恭阂并代恭", 8), "代恭…恭 ");
    }
}
