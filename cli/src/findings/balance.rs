//! Operators whose work is unevenly shared. The records tell why: one worker has them all, one has
//! more than its share, or one is slower with the same number.

use tautline_logformat::fact::Role;
use tautline_pag::{Change, Target, Usage};

use super::{Diagnosis, Finding, possible_workers, processor};
use crate::profile::{OperatorFacts, Profile};
use crate::units::{self, percent, share};

const LEAST_SHARE: f64 = 0.1;
/// How many times its mean time per worker an operator must have on the path.
const UNEVEN: f64 = 1.4;
/// How many times the mean one worker must have, of time or records, to stand out.
const STANDS_OUT: f64 = 1.3;

/// An operator with more time on the path than an even share would put there.
struct Imbalance<'a> {
    profile: &'a Profile,
    operator: u64,
    facts: &'a OperatorFacts,
    workers: usize,
    /// The worker on which it has the most time, and that worker's share of it.
    worker: u64,
    time: f64,
    /// That worker's share of the records, if any are known.
    records: Option<f64>,
}

fn imbalances<'a>(
    profile: &'a Profile,
    earlier: &'a [Finding],
) -> impl Iterator<Item = Imbalance<'a>> {
    profile.ranked_operators().into_iter().filter_map(move |(operator, facts)| {
        let (worker, usage) = facts.heaviest(|usage| usage.total_ns)?;
        let workers = possible_workers(profile, operator);
        let uneven = profile.share(facts.total.path_ns) >= LEAST_SHARE
            && share(facts.total.path_ns, facts.busy_ns()) * workers as f64 >= UNEVEN
            && workers > 1
            && profile.catalog.role(operator) == Role::Operator
            && !earlier.iter().any(|finding| finding.explains(operator));
        uneven.then(|| {
            let (time, records) =
                (share(usage.total_ns, facts.busy_ns()), record_share(profile, operator, worker));
            Imbalance { profile, operator, facts, workers, worker, time, records }
        })
    })
}

/// An operator that reads an arrangement gets batches, whose number says nothing. So the records
/// that it wrote count too, and those that the operators before it read.
fn record_share(profile: &Profile, operator: u64, worker: u64) -> Option<f64> {
    let share_of = |id: u64, records: fn(&Usage) -> u64| {
        let facts = profile.operators.get(&id).filter(|facts| records(&facts.total) > 0)?;
        Some(share(facts.on(worker).map_or(0, records), records(&facts.total)))
    };
    let arrangements = profile.catalog.arranged_inputs(operator);
    let before =
        arrangements.filter_map(|channel| share_of(channel.from, |usage| usage.records_in));
    let own = share_of(operator, |usage| usage.records_in);
    let written = share_of(operator, |usage| usage.records_out).filter(|_| own.is_none());
    before.chain(own).chain(written).reduce(f64::max)
}

impl Imbalance<'_> {
    fn stands_out(&self, share: f64) -> bool {
        share * self.workers as f64 >= STANDS_OUT
    }

    fn title(&self) -> String {
        self.profile.catalog.title(self.operator)
    }

    fn worker(&self) -> String {
        self.profile.catalog.worker(self.worker)
    }

    /// A finding whose fix is to share the work evenly.
    fn finding(
        &self,
        kind: &'static str,
        title: String,
        evidence: String,
        next_step: &str,
    ) -> Finding {
        let workers = units::counted(self.workers as u64, &self.profile.catalog.engine.worker);
        Finding {
            kind,
            title,
            evidence: format!(
                "{evidence} It is {} of the path.",
                percent(self.profile.share(self.facts.total.path_ns))
            ),
            assumption: format!("its work were even over the {workers}"),
            next_step: next_step.into(),
            operator: Some(self.operator),
            worker: Some(self.worker),
            changes: vec![Change::Spread([self.operator].into(), self.workers)],
            ..Finding::default()
        }
    }

    fn evidence(&self) -> String {
        let records = self.records.filter(|&records| records > 0.0);
        let records = records
            .map(|records| format!(" and {} of its records", percent(records)))
            .unwrap_or_default();
        let (worker, even) =
            (units::capitalized(&self.worker()), percent(1.0 / self.workers as f64));
        format!(
            "{worker} has {} of its time{records}, where {even} would be even.",
            percent(self.time)
        )
    }
}

pub struct SerialStage;

impl Diagnosis for SerialStage {
    fn examine(&self, profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
        let timely = "Exchange its input by a key with many values, or aggregate on each worker first and combine the results.";
        let next_step = match profile.catalog.engine.name.as_str() {
            "timely" => timely,
            "spark" => "Repartition its input, so that it has more than one task.",
            _ => "Share that work out, or overlap it with the rest.",
        };
        let mut serial: Vec<_> = imbalances(profile, earlier)
            .filter(|it| it.time >= 0.9 && it.records.is_none_or(|records| records >= 0.995))
            .collect();
        // Operators on one worker are usually one stage, which one exchange would spread.
        serial.sort_by_key(|it| it.worker);
        let finding = |stage: &[Imbalance]| {
            let (first, worker) = (&stage[0], stage[0].worker());
            let title = format!("{} runs on {worker} alone", first.title());
            let finding = first.finding("serial_stage", title, first.evidence(), next_step);
            let others = match stage {
                [_] => return finding,
                [_, second] => second.title(),
                _ => units::counted(
                    stage.len() as u64 - 1,
                    &format!("other {}", profile.catalog.engine.operator),
                ),
            };
            let share = profile.share(stage.iter().map(|it| it.facts.total.path_ns).sum());
            Finding {
                title: format!("{} and {others} run on {worker} alone", first.title()),
                evidence: format!("Together they are {} of the path.", percent(share)),
                assumption: finding.assumption.replacen("its", "their", 1),
                changes: vec![Change::Spread(
                    stage.iter().map(|it| it.operator).collect(),
                    first.workers,
                )],
                ..finding
            }
        };
        serial.chunk_by(|a, b| a.worker == b.worker).map(finding).collect()
    }
}

pub struct DataSkew;

impl Diagnosis for DataSkew {
    fn examine(&self, profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
        let next_step = match profile.catalog.engine.name.as_str() {
            "spark" => {
                "Salt the hot key or broadcast the small side; for a join, turn on spark.sql.adaptive.skewJoin.enabled."
            }
            _ => {
                "Look for a hot key in its input. Split that key with a salt, or aggregate before the exchange."
            }
        };
        imbalances(profile, earlier)
            .filter(|it| {
                it.stands_out(it.time) && it.records.is_some_and(|records| it.stands_out(records))
            })
            .map(|it| {
                it.finding(
                    "data_skew",
                    format!("The data of {} is skewed onto {}", it.title(), it.worker()),
                    it.evidence(),
                    next_step,
                )
            })
            .collect()
    }
}

pub struct SlowWorker;

impl Diagnosis for SlowWorker {
    fn examine(&self, profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
        let slow = imbalances(profile, earlier).find(|it| {
            it.stands_out(it.time)
                && it.records.is_some_and(|records| records * it.workers as f64 * STANDS_OUT >= 1.0)
                && !processor::is_starved(profile, it.worker)
        });
        let finding = |it: Imbalance| {
            let factor = (it.time * (it.workers - 1) as f64 / (1.0 - it.time)).min(1000.0);
            let title = format!(
                "{} is {factor:.1} times as slow as the others in {}",
                units::capitalized(&it.worker()),
                it.title()
            );
            let next_step = "Check its machine for other load, throttling or swapping, and whether its records cost more than the others'.";
            Finding {
                assumption: "it were as fast as the others there".into(),
                changes: vec![Change::Speedup(
                    Target::OperatorOnWorker(it.operator, it.worker),
                    factor,
                )],
                ..it.finding("slow_worker", title, it.evidence(), next_step)
            }
        };
        slow.map(finding).into_iter().collect()
    }
}

/// What is left: no records are known, or the heavy worker changes from window to window.
pub struct UnevenWork;

impl Diagnosis for UnevenWork {
    fn examine(&self, profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
        let finding = |it: Imbalance| {
            let workers = units::plural(&profile.catalog.engine.worker);
            if it.stands_out(it.time) {
                let title = format!("{} takes longest on {}", it.title(), it.worker());
                return it.finding(
                    "uneven_work",
                    title,
                    it.evidence(),
                    "Compare what it is given there with what the others get.",
                );
            }
            let evidence = format!(
                "The {workers} have about as much of it in all, but they take turns: the path holds {} of its time.",
                percent(share(it.facts.total.path_ns, it.facts.busy_ns()))
            );
            let title = format!("The {workers} wait for each other in {}", it.title());
            it.finding("uneven_work", title, evidence, "Make the batches larger, or keep several in flight at once, so that they even out.")
        };
        imbalances(profile, earlier)
            .filter(|it| !processor::is_starved(profile, it.worker))
            .map(finding)
            .collect()
    }
}
