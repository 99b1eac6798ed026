//! A row for each window. There may be millions, so each is written as it comes.

use std::io::{Result, Write};

use tautline_analysis::catalog::short;
use tautline_analysis::profile::{Profile, Spread, leader};
use tautline_analysis::units::{capitalized, count, duration, percent, share};
use tautline_pag::{Usage, Window};
use textwrap::core::display_width;

use super::style::{BOLD, full_width, or_dash};
use super::table::{elided, padded};

/// The most columns for an epoch's own name.
const LONGEST_NAME: usize = 20;

pub struct WindowTable<'a> {
    profile: &'a Profile,
    /// The width of a row, and of its first column.
    width: usize,
    name_width: usize,
}

impl<'a> WindowTable<'a> {
    /// Writes the header.
    pub fn begin(out: &mut dyn Write, profile: &'a Profile) -> Result<Self> {
        let names = profile.catalog.epochs.values().map(|name| display_width(&short(name)));
        let name_width = names.fold(8, usize::max).min(LONGEST_NAME);
        let table = Self { profile, width: full_width(), name_width };
        let (word, led) = match profile.window_ns {
            Some(_) => ("Window".into(), "Most participation"),
            None => (capitalized(&profile.catalog.engine.epoch), "Most of its path"),
        };
        let start = table.start(&word, ["From", "Length", "Latency", "Input"].map(String::from));
        writeln!(out, "\n{BOLD}{start}{led}{BOLD:#}")?;
        Ok(table)
    }

    /// Writes the row of window number `index`.
    pub fn row(&self, out: &mut dyn Write, index: u64, window: &Window) -> Result<()> {
        let (catalog, length) = (&self.profile.catalog, window.length_ns());
        let name = match window.epoch {
            Some(epoch) if catalog.epochs.contains_key(&epoch) => {
                padded(&catalog.epoch(epoch), self.name_width)
            }
            epoch => epoch.unwrap_or(index).to_string(),
        };
        let times = [Some(window.start_ns), Some(length), window.latency_ns];
        let [from, took, latency] = times.map(|ns| or_dash(ns, duration));
        let start = self.start(&name, [from, took, latency, or_dash(window.input_records, count)]);
        let weight = |usage: &Usage| match window.epoch {
            Some(_) => share(usage.path_ns, length),
            None => usage.participation,
        };
        let led = leader(window.usage.iter().map(|usage| (usage.charge, weight(usage))));
        let led =
            or_dash(led, |(it, share)| format!("{:>4} {}", percent(share), catalog.describe(&it)));
        writeln!(out, "{start}{}", elided(&led, self.width.saturating_sub(display_width(&start))))
    }

    /// The columns before the last. Latency and input have one only if the source states them.
    fn start(&self, name: &str, [from, length, latency, input]: [String; 4]) -> String {
        let column = |cell: String, known: &Spread| match known.count() {
            0 => String::new(),
            _ => format!("{cell:>8} "),
        };
        let epochs = &self.profile.epochs;
        let (latency, input) =
            (column(latency, &epochs.latency), column(input, &epochs.input_records));
        let name = padded(name, self.name_width.max(display_width(name)));
        format!("{name} {from:>8} {length:>8} {latency}{input} ")
    }
}
