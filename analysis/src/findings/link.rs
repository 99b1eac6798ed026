//! A link whose messages take long to arrive while their receiver has nothing else to do.

use tautline_pag::{Change, Target};

use super::{Finding, has_kind, next_step, processor, progress};
use crate::profile::{Breakdown, Profile};
use crate::units::{duration, percent};

const LEAST_SHARE: f64 = 0.15;
/// Waking a parked thread takes tens of microseconds, and is not the link's fault.
const LEAST_FLIGHT_NS: u64 = 200_000;

pub fn slow_link(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    if [progress::KIND, progress::SMALL_BATCHES, processor::KIND]
        .iter()
        .any(|it| has_kind(earlier, it))
    {
        return Vec::new();
    }
    let links = Breakdown::of_path(&profile.summary.usage).by_link.into_iter();
    let links = links.take_while(|link| profile.share(link.1) >= LEAST_SHARE);
    links.filter_map(|(link, path_ns)| examine(profile, link, path_ns)).collect()
}

fn examine(profile: &Profile, (from, to): (u64, u64), path_ns: u64) -> Option<Finding> {
    let own = profile.summary.usage.iter().filter(|usage| usage.charge.link() == Some((from, to)));
    let flight = own.map(|usage| usage.total_ns / usage.count.max(1)).max()?;
    let (sender, receiver) = (profile.catalog.worker(from), profile.catalog.worker(to));
    (flight >= LEAST_FLIGHT_NS).then(|| Finding {
        kind: "slow_link".into(),
        title: format!("Messages from {sender} to {receiver} are slow"),
        evidence: format!(
            "Their flight is {} of the path, and takes {} on average.",
            percent(profile.share(path_ns)),
            duration(flight)
        ),
        assumption: "they arrived ten times as fast".into(),
        next_step: next_step(
            profile,
            "slow_link",
            "Send less or less often over that link, or put both ends on one machine.",
        ),
        worker: Some(to),
        changes: vec![Change::Speedup(Target::Link(from, to), 10.0)],
        ..Finding::default()
    })
}
