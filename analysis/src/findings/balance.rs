//! Operators whose work is unevenly shared. The records tell why: one worker has them all, one has
//! more than its share, or one is slower with the same number.

use std::cmp::Reverse;

use tautline_logformat::fact::Role;
use tautline_pag::{Change, Target, Usage};

use super::changes::spread;
use super::{Finding, next_step, possible_workers, processor};
use crate::profile::{OperatorFacts, Profile};
use crate::units::{self, percent, share};

const LEAST_SHARE: f64 = 0.1;
/// How many times its mean time per worker an operator must have on the path.
const UNEVEN: f64 = 1.4;
/// How many times the mean one worker must have, of time or records, to stand out.
const STANDS_OUT: f64 = 1.3;
/// The shares of an operator's time and records that one worker must have to run it alone.
const ALL_THE_TIME: f64 = 0.9;
const ALL_THE_RECORDS: f64 = 0.995;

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

    fn is_serial(&self) -> bool {
        self.time >= ALL_THE_TIME && self.records.is_none_or(|records| records >= ALL_THE_RECORDS)
    }

    fn is_starved(&self) -> bool {
        processor::is_starved(self.profile, self.worker)
    }

    /// The assumption that `whose` work is shared evenly.
    fn if_even(&self, whose: &str) -> String {
        let workers = units::counted(self.workers as u64, &self.profile.catalog.engine.worker);
        format!("{whose} work were even over the {workers}")
    }

    fn on_path(&self) -> String {
        format!("It is {} of the path.", percent(self.profile.share(self.facts.total.path_ns)))
    }

    /// A finding that one worker has too much, whose fix is to share the work evenly.
    fn finding(&self, kind: &str, title: String, general_step: &str) -> Finding {
        let records = self.records.filter(|&records| records > 0.0);
        let records = records.map(|records| format!(" and {} of its records", percent(records)));
        Finding {
            kind: kind.into(),
            title,
            evidence: format!(
                "{} has {} of its time{}, where {} would be even. {}",
                units::capitalized(&self.worker()),
                percent(self.time),
                records.unwrap_or_default(),
                percent(1.0 / self.workers as f64),
                self.on_path()
            ),
            assumption: self.if_even("its"),
            next_step: next_step(self.profile, kind, general_step),
            operator: Some(self.operator),
            worker: Some(self.worker),
            changes: vec![spread(self.profile, self.operator)],
            ..Finding::default()
        }
    }
}

/// Operators on one worker are usually one stage, which one exchange would spread.
pub fn serial_stage(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let mut serial: Vec<_> = imbalances(profile, earlier).filter(Imbalance::is_serial).collect();
    serial.sort_by_key(|it| it.worker);
    let mut stages: Vec<_> = serial.chunk_by(|a, b| a.worker == b.worker).collect();
    stages.sort_by_key(|stage| Reverse(path_ns(stage)));
    stages.into_iter().map(|stage| runs_alone(profile, stage)).collect()
}

fn path_ns(stage: &[Imbalance]) -> u64 {
    stage.iter().map(|it| it.facts.total.path_ns).sum()
}

fn runs_alone(profile: &Profile, stage: &[Imbalance]) -> Finding {
    let (first, worker) = (&stage[0], stage[0].worker());
    let title = format!("{} runs on {worker} alone", first.title());
    let finding =
        first.finding("serial_stage", title, "Share that work out, or overlap it with the rest.");
    let other = format!("other {}", profile.catalog.engine.operator);
    let others = match &stage[1..] {
        [] => return finding,
        [second] => second.title(),
        rest => units::counted(rest.len() as u64, &other),
    };
    let share = percent(profile.share(path_ns(stage)));
    let operators = stage.iter().map(|it| it.operator).collect();
    Finding {
        title: format!("{} and {others} run on {worker} alone", first.title()),
        evidence: format!("Together they are {share} of the path."),
        assumption: first.if_even("their"),
        changes: vec![Change::Spread(operators, first.workers)],
        ..finding
    }
}

pub fn data_skew(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let is_skewed = |it: &Imbalance| {
        it.stands_out(it.time) && it.records.is_some_and(|records| it.stands_out(records))
    };
    let finding = |it: Imbalance| {
        let title = format!("The data of {} is skewed onto {}", it.title(), it.worker());
        let next_step = "Look for a hot key in its input. Split that key with a salt, or aggregate \
                         before the exchange.";
        it.finding("data_skew", title, next_step)
    };
    imbalances(profile, earlier).filter(is_skewed).map(finding).collect()
}

pub fn slow_worker(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let is_slow = |it: &Imbalance| {
        let has_its_share = |records| records * it.workers as f64 * STANDS_OUT >= 1.0;
        it.stands_out(it.time) && it.records.is_some_and(has_its_share) && !it.is_starved()
    };
    let Some(it) = imbalances(profile, earlier).find(is_slow) else { return Vec::new() };
    let factor = (it.time * (it.workers - 1) as f64 / (1.0 - it.time)).min(1000.0);
    let worker = units::capitalized(&it.worker());
    let title = format!("{worker} is {factor:.1} times as slow as the others in {}", it.title());
    let next_step = "Check its machine for other load, throttling or swapping, and whether its \
                     records cost more than the others'.";
    vec![Finding {
        assumption: "it were as fast as the others there".into(),
        changes: vec![Change::Speedup(Target::OperatorOnWorker(it.operator, it.worker), factor)],
        ..it.finding("slow_worker", title, next_step)
    }]
}

/// What is left: no records are known, or the heavy worker changes from window to window.
pub fn uneven_work(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let finding = |it: Imbalance| {
        if !it.stands_out(it.time) {
            return taking_turns(&it);
        }
        let title = format!("{} takes longest on {}", it.title(), it.worker());
        it.finding("uneven_work", title, "Compare what it is given there with what the others get.")
    };
    imbalances(profile, earlier).filter(|it| !it.is_starved()).map(finding).collect()
}

fn taking_turns(it: &Imbalance) -> Finding {
    let workers = units::plural(&it.profile.catalog.engine.worker);
    let title = format!("The {workers} wait for each other in {}", it.title());
    let evidence = format!(
        "The {workers} have about as much of it in all, but they take turns: the path holds {} of \
         its time. {}",
        percent(share(it.facts.total.path_ns, it.facts.busy_ns())),
        it.on_path()
    );
    let next_step =
        "Make the batches larger, or keep several in flight at once, so that they even out.";
    Finding { evidence, ..it.finding("uneven_work", title, next_step) }
}
