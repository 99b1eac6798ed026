//! A link whose messages take long to arrive while their receiver has nothing else to do.

use tautline_pag::{Change, Target};

use super::{Diagnosis, Finding, has, processor, progress};
use crate::profile::{Breakdown, Profile};
use crate::units::{duration, percent};

const LEAST_SHARE: f64 = 0.15;
/// Waking a parked thread takes tens of microseconds, and is not the link's fault.
const LEAST_FLIGHT_NS: u64 = 200_000;

pub struct SlowLink;

impl Diagnosis for SlowLink {
    fn examine(&self, profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
        let examine = |((from, to), ns): ((u64, u64), u64)| {
            let usage = profile
                .summary
                .usage
                .iter()
                .filter(|usage| usage.charge.link() == Some((from, to)));
            let flight = usage.map(|usage| usage.total_ns / usage.count.max(1)).max()?;
            let explained = has(earlier, progress::KIND) || has(earlier, processor::KIND);
            let (sender, receiver) = (profile.catalog.worker(from), profile.catalog.worker(to));
            (flight >= LEAST_FLIGHT_NS && !explained).then(|| Finding {
                kind: "slow_link",
                title: format!("Messages from {sender} to {receiver} are slow"),
                evidence: format!(
                    "Their flight is {} of the path, and takes {} on average.",
                    percent(profile.share(ns)),
                    duration(flight)
                ),
                assumption: "they arrived ten times as fast".into(),
                next_step:
                    "Send less or less often over that link, or put both ends on one machine."
                        .into(),
                worker: Some(to),
                changes: vec![Change::Speedup(Target::Link(from, to), 10.0)],
                ..Finding::default()
            })
        };
        let links = Breakdown::of_path(&profile.summary.usage).by_link.into_iter();
        links.take_while(|link| profile.share(link.1) >= LEAST_SHARE).filter_map(examine).collect()
    }
}
