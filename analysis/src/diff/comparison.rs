//! The figures of both runs side by side. This is also the JSON result.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;
use tautline_logformat::{ActivityType, Problem};

use super::interval::Interval;
use super::noise::{self, Load};
use super::pairing::{self, Pair, Tree};
use super::sets::{Estimate, Sets};
use super::side::{Part, Side};

#[derive(Serialize)]
pub struct Comparison<'a> {
    /// Whether the gate, if there is one, lets the change through.
    pub passed: bool,
    pub fail_above: Option<f64>,
    /// Whether no run has records missing.
    pub complete: bool,
    pub verdict: Verdict,
    /// The run that stands for each side in the lists below.
    pub before: Run<'a>,
    pub after: Run<'a>,
    pub runs_before: Vec<Run<'a>>,
    pub runs_after: Vec<Run<'a>>,
    pub duration: Change,
    pub latency: Option<Latency>,
    /// Each list has the largest change first.
    pub operators: Vec<Operator>,
    pub activities: Vec<Activity>,
    pub workers: Vec<Worker>,
}

/// What the change did to the run's length, or else to its median epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Slower,
    Faster,
    CannotTell,
}

#[derive(Serialize)]
pub struct Run<'a> {
    pub input: &'a str,
    pub complete: bool,
    pub duration_ns: u64,
    pub workers: usize,
    pub epochs: u64,
    pub starved: Option<f64>,
    pub problems: &'a [Problem],
}

impl<'a> Run<'a> {
    fn new(side: &'a Side) -> Self {
        Self {
            input: &side.name,
            complete: side.profile.is_complete(),
            duration_ns: side.profile.duration_ns(),
            workers: side.profile.workers.len(),
            epochs: side.epochs(),
            starved: side.starved(),
            problems: &side.profile.problems,
        }
    }
}

/// One figure in both runs.
#[derive(Clone, Copy, Serialize)]
pub struct Change {
    pub before_ns: u64,
    pub after_ns: u64,
    pub change_ns: i64,
    /// As a fraction of what it was.
    pub change: Option<f64>,
    /// How much of a change the epochs' differences explain. `None` with too few epochs.
    pub noise_ns: Option<u64>,
    /// How much of this change the machine's other load explains.
    pub machine_ns: u64,
    pub within_noise: bool,
    /// Only with several runs on a side, and only for the length and the median epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
}

impl Change {
    fn new([before_ns, after_ns]: [u64; 2], noise: Option<f64>, load: Load) -> Self {
        let (size, change_ns) = (after_ns.abs_diff(before_ns), after_ns as i64 - before_ns as i64);
        let machine_ns = load.explains(before_ns, after_ns);
        let noise_ns = noise.map(|ns| ns.round() as u64);
        Self {
            before_ns,
            after_ns,
            change_ns,
            change: (before_ns > 0).then(|| change_ns as f64 / before_ns as f64),
            noise_ns,
            machine_ns,
            within_noise: size.saturating_sub(machine_ns) <= noise_ns.unwrap_or(0),
            interval: None,
        }
    }

    /// The same figure from several runs. Too few of them for a test keep this one's noise too.
    fn over_runs(self, estimate: Option<Estimate>, load: Load) -> Self {
        let Some((figures, mut interval)) = estimate else { return self };
        let [before, after] = figures.map(|ns| ns as f64);
        let change = after / before - 1.0;
        if interval.confidence.is_none() {
            let noise = self.noise_ns.unwrap_or(0) as f64 / before;
            interval.low = interval.low.min(change - noise).max(-1.0);
            interval.high = interval.high.max(change + noise);
        }
        let toward_zero = if change > 0.0 { change - interval.low } else { interval.high - change };
        let noise = Some(toward_zero.max(0.0) * before);
        Self { interval: Some(interval), ..Self::new(figures, noise, load) }
    }

    /// Whether it grew beyond the noise, and by more than `limit` on an equally busy machine.
    pub fn exceeds(&self, limit: f64) -> bool {
        let own = self.change_ns as f64 - self.machine_ns as f64;
        !self.within_noise && own > (limit * self.before_ns as f64).round()
    }

    fn size(&self) -> Reverse<u64> {
        Reverse(self.change_ns.unsigned_abs())
    }
}

#[derive(Serialize)]
pub struct Latency {
    /// False where the windows' lengths stand in.
    pub from_input: bool,
    pub median: Change,
    pub p99: Change,
}

#[derive(Serialize)]
pub struct Operator {
    name: String,
    scopes: Vec<String>,
    position: usize,
    pub before_id: Option<u64>,
    pub after_id: Option<u64>,
    #[serde(flatten)]
    pub path: Change,
    pub busy_before_ns: u64,
    pub busy_after_ns: u64,
    #[serde(skip)]
    pub title: String,
}

/// Time on the path that belongs to no operator.
#[derive(Serialize)]
pub struct Activity {
    pub activity: ActivityType,
    #[serde(flatten)]
    pub path: Change,
}

#[derive(Serialize)]
pub struct Worker {
    worker: u64,
    #[serde(flatten)]
    pub path: Change,
    #[serde(skip)]
    pub title: String,
}

struct Runs<'a> {
    sets: Sets<'a>,
    sides: [&'a Side; 2],
    load: Load,
}

impl Runs<'_> {
    /// The load that an interval over several runs does not already allow for.
    fn load_between_sets(&self) -> Load {
        if self.sets.differ_in_load() { self.load } else { Load::default() }
    }

    fn duration(&self) -> Change {
        self.change([Some(Part::Whole); 2])
            .over_runs(self.sets.duration(), self.load_between_sets())
    }

    fn change(&self, parts: [Option<Part>; 2]) -> Change {
        let time = |at: usize| parts[at].and_then(|it| self.sides[at].path.get(&it).copied());
        let [before, after] = [0, 1].map(|at| self.sides[at].series(parts[at]));
        Change::new(
            [0, 1].map(|at| time(at).unwrap_or(0)),
            noise::of_sum(&before, &after),
            self.load,
        )
    }

    fn latency(&self) -> Option<Latency> {
        let from_input = self.sets.all().all(|side| side.profile.epochs.latency.count() > 0);
        let spreads = self.sides.map(|side| side.spread(from_input));
        // A worker that waits for a processor ends its input late, which even shortens latency.
        let [old, new] = self.sides.map(|side| side.runnable_ns() / side.epochs().max(1));
        let slip = if from_input { old.max(new) as f64 } else { 0.0 };
        let change = |quantile| {
            let noise = noise::of_quantile(spreads, quantile).map(|noise| noise + slip);
            Change::new(spreads.map(|spread| spread.quantile(quantile)), noise, self.load)
        };
        let has_epochs = self.sets.all().all(|side| side.epochs() > 0);
        // A batch job has one epoch for its work and one to shut down, which must not decide.
        let middle = if spreads.iter().all(|spread| spread.count() == 2) { 1.0 } else { 0.5 };
        let medians =
            self.sets.estimate(|run| vec![run.spread(from_input).quantile(middle) as f64]);
        let median = change(middle).over_runs(medians, self.load_between_sets());
        has_epochs.then(|| Latency { from_input, median, p99: change(0.99) })
    }

    fn operator(&self, ids: Pair, trees: &[Tree; 2]) -> Option<Operator> {
        let latest = usize::from(ids[1].is_some());
        let (id, catalog) = (ids[latest]?, &self.sides[latest].profile.catalog);
        let busy = |at: usize| Some(self.sides[at].profile.operators.get(&ids[at]?)?.busy_ns());
        let (position, namesakes) = trees[latest].position(id);
        let is_ambiguous = namesakes > 1 && trees[latest].shares_label(id);
        let which =
            if is_ambiguous { format!(" ({position} of {namesakes})") } else { String::new() };
        Some(Operator {
            name: catalog.name(id),
            scopes: catalog.scopes(id),
            position,
            before_id: ids[0],
            after_id: ids[1],
            path: self.change(ids.map(|id| id.map(Part::Operator))),
            busy_before_ns: busy(0).unwrap_or(0),
            busy_after_ns: busy(1).unwrap_or(0),
            title: catalog.title(id) + &which,
        })
    }
}

impl<'a> Comparison<'a> {
    /// With `strict`, a problem in any trace fails the gate too.
    pub fn new(sets: Sets<'a>, fail_above: Option<f64>, strict: bool) -> Self {
        let sides = sets.typical();
        let runs = Runs { sets, sides, load: Load::new(sides) };
        let trees = sides.map(|side| Tree::new(&side.profile));

        let pairs = pairing::pair(&trees).into_iter();
        let mut operators: Vec<_> = pairs.filter_map(|ids| runs.operator(ids, &trees)).collect();
        let (mut activities, mut workers) = (Vec::new(), Vec::new());
        for &part in sides.iter().flat_map(|side| side.path.keys()).collect::<BTreeSet<_>>() {
            let path = || runs.change([Some(part); 2]);
            match part {
                Part::Unowned(activity) => activities.push(Activity { activity, path: path() }),
                Part::Worker(worker) => {
                    let title = sides[1].profile.catalog.worker(worker);
                    workers.push(Worker { worker, path: path(), title });
                }
                Part::Whole | Part::Operator(_) => {}
            }
        }
        operators.sort_by_key(|it| (it.path.size(), it.after_id, it.before_id));
        activities.sort_by_key(|it| it.path.size());
        workers.sort_by_key(|it| it.path.size());

        let (duration, latency) = (runs.duration(), runs.latency());
        let gated: Vec<_> =
            [duration].into_iter().chain(latency.as_ref().map(|it| it.median)).collect();
        // A run that was cut short looks like an improvement.
        let complete = sets.all().all(|side| side.profile.is_complete());
        let passed = fail_above
            .is_none_or(|limit| complete && !gated.iter().any(|it| it.exceeds(limit)))
            && !(strict && sets.all().any(|side| !side.profile.problems.is_empty()));
        let verdict = match gated.iter().find(|change| complete && !change.within_noise) {
            Some(change) if change.change_ns > 0 => Verdict::Slower,
            Some(_) => Verdict::Faster,
            None => Verdict::CannotTell,
        };
        let [before, after] = sides.map(Run::new);
        let [runs_before, runs_after] = sets.0.map(|runs| runs.iter().map(Run::new).collect());
        Self {
            passed,
            fail_above,
            complete,
            verdict,
            before,
            after,
            runs_before,
            runs_after,
            duration,
            latency,
            operators,
            activities,
            workers,
        }
    }
}
