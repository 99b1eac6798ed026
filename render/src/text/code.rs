//! The code that ran on the critical path.

use std::io::{Result, Write};

use tautline_analysis::catalog::{printable, shorten};
use tautline_analysis::code::{Code, LEAST_SAMPLES, Measure, Spot, hottest, total};
use tautline_analysis::profile::Profile;
use tautline_analysis::units::{counted, percent};

use super::style::{BOLD, DIM, note, width};

const MOST_SPOTS: usize = 3;
const LEAST_SHARE: f64 = 0.04;

/// The hottest spots with their source, and a line on whatever the sampler could not find out.
pub fn hot_spots(out: &mut dyn Write, profile: &Profile) -> Result<()> {
    let code = Code::new(profile);
    let mut spots = hottest(&code.stacks);
    spots.retain(|it| it.path.samples >= LEAST_SAMPLES && profile.share(it.path.ns) >= LEAST_SHARE);
    if !spots.is_empty() {
        let samples = counted(total(&code.stacks, Measure::Path).samples, "sample");
        writeln!(out, "\n{BOLD}Code on the path{BOLD:#} {DIM}({samples}){DIM:#}")?;
    }
    for spot in spots.iter().take(MOST_SPOTS) {
        let operator = spot.operator.map(|id| format!(", in {}", profile.catalog.title(id)));
        let words = shorten(&(spot.describe() + &operator.unwrap_or_default()), width() - 6);
        writeln!(out, "{:>4}  {words}", percent(profile.share(spot.path.ns)))?;
        if let Some(text) = source(profile, spot) {
            writeln!(out, "      {DIM}{}{DIM:#}", shorten(&text, width() - 6))?;
        }
    }
    let notes = code.notes();
    if !notes.is_empty() {
        writeln!(out)?;
    }
    notes.iter().try_for_each(|sentence| note(out, sentence))
}

fn source(profile: &Profile, spot: &Spot<'_>) -> Option<String> {
    let place = spot.line?;
    let text = profile.catalog.code.sources.get(&place.file)?.get(&place.line)?;
    Some(printable(text.trim()))
}
