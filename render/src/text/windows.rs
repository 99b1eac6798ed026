//! A row for each window. There may be millions, so each is written as it comes.

use std::io::{Result, Write};

use tautline_analysis::catalog::short;
use tautline_analysis::profile::{Profile, leader};
use tautline_analysis::units::{capitalized, duration, percent, share};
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
        let start = table.start(&word, ["From", "Length", "Latency"].map(String::from));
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
        let start = self.start(&name, times.map(|ns| or_dash(ns, duration)));
        let weight = |usage: &Usage| match window.epoch {
            Some(_) => share(usage.path_ns, length),
            None => usage.participation,
        };
        let led = leader(window.usage.iter().map(|usage| (usage.charge, weight(usage))));
        let led =
            or_dash(led, |(it, share)| format!("{:>4} {}", percent(share), catalog.describe(&it)));
        writeln!(out, "{start}{}", elided(&led, self.width.saturating_sub(display_width(&start))))
    }

    /// The columns before the last. Latency has one only if the source says when input ended.
    fn start(&self, name: &str, [from, length, latency]: [String; 3]) -> String {
        let has_latency = self.profile.epochs.latency.count() > 0;
        let latency = if has_latency { format!("{latency:>8} ") } else { String::new() };
        let name = padded(name, self.name_width.max(display_width(name)));
        format!("{name} {from:>8} {length:>8} {latency} ")
    }
}
