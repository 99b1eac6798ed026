//! One epoch's path, step by step beside a typical epoch's.

use std::io::{Result, Write};

use tautline_analysis::profile::{Chain, Profile};
use tautline_analysis::units::{capitalized, duration, percent, share};

use super::style::{BOLD, or_dash, wrapped};
use super::{epochs, table};

pub fn chain(out: &mut dyn Write, profile: &Profile, chain: &Chain) -> Result<()> {
    let (catalog, length) = (&profile.catalog, chain.end_ns - chain.start_ns);
    let name = capitalized(&catalog.epoch(chain.epoch));
    let [took, median] = [length, profile.epochs.length.median()].map(duration);
    let lead = format!("{name} took {took}, where the median is {median}.");
    wrapped(out, "", &format!("{BOLD}{lead}{BOLD:#} Each step waited for the one above."))?;
    for size in epochs::sizes(profile, &chain.window) {
        wrapped(out, "", &format!("It had {size}."))?;
    }
    writeln!(out)?;
    let rows = chain.steps.iter().map(|step| {
        vec![
            catalog.describe(&step.charge),
            format!("+{}", duration(step.start_ns - chain.start_ns)),
            duration(step.ns),
            percent(share(step.ns, length)),
            or_dash(Some(step.typical_ns).filter(|&ns| ns > 0), duration),
        ]
    });
    let typical = format!("In a median {}", catalog.engine.epoch);
    table(out, 1, &["Step", "From", "Took", "Share", &typical], rows)?;
    let rest = share(length - chain.steps.iter().map(|step| step.ns).sum::<u64>(), length);
    if rest < 0.1 {
        return Ok(());
    }
    let (rest, epoch) = (percent(rest), chain.epoch);
    let hint = format!("--epoch-range {epoch} sums it by {}", catalog.engine.operator);
    wrapped(out, "", &format!("The other {rest} is in many short pieces. {hint}."))
}
