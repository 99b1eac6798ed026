//! A function, a line or an everyday cost that the stack samples show to be much of the path.

use super::{Finding, reduce};
use crate::catalog::place;
use crate::code::{Amount, Code, Cost, LEAST_SAMPLES, Measure, Spot, belongs_to, hottest, total};
use crate::profile::Profile;
use crate::units::{capitalized, count, percent};

/// The share of the path from which one spot is a finding.
const LEAST_SHARE: f64 = 0.15;
/// The same for one kind of cost that is spread over many spots.
const LEAST_SPREAD_SHARE: f64 = 0.25;
const MOST: usize = 2;

pub fn hot_code(profile: &Profile, earlier: &[Finding]) -> Vec<Finding> {
    let code = Code::new(profile);
    let mut spots = hottest(&code.stacks);
    // Work that need not be done at all is not worth making faster. A costly reduce may be needed.
    let certain = || earlier.iter().filter(|finding| finding.kind != reduce::KIND);
    let is_needless = |id: u64| certain().any(|finding| finding.wasteful.contains(&id));
    spots.retain(|spot| !spot.operator.is_some_and(is_needless));
    let is_large =
        |path: Amount, least| path.samples >= LEAST_SAMPLES && profile.share(path.ns) >= least;
    let mut found = Vec::new();
    for spot in spots.iter().filter(|spot| is_large(spot.path, LEAST_SHARE)) {
        found.push((spot.path, of_spot(profile, &code, spot)));
    }
    for cost in Cost::ALL {
        let parts: Vec<_> = spots.iter().filter(|spot| spot.cost == Some(cost)).collect();
        let mut path = Amount::default();
        parts.iter().for_each(|spot| path.add(spot.path));
        if !parts.iter().any(|it| is_large(it.path, LEAST_SHARE))
            && is_large(path, LEAST_SPREAD_SHARE)
        {
            found.push((path, of_cost(profile, &code, cost, path, &parts)));
        }
    }
    found.sort_by_key(|(path, _)| std::cmp::Reverse(*path));
    found.into_iter().take(MOST).map(|(_, finding)| finding).collect()
}

fn of_spot<'a>(profile: &Profile, code: &Code<'a>, spot: &Spot<'a>) -> Finding {
    let cost = spot.cost.map(|cost| format!(" The cost is {}.", cost.noun())).unwrap_or_default();
    let open = spot.line.map(|line| format!("Open {}. ", place(line))).unwrap_or_default();
    let remedy =
        spot.cost.map_or("Make that code cheaper, or run it for fewer records.", Cost::remedy);
    Finding {
        title: format!("The path runs through {}", spot.describe()),
        evidence: format!("{}{}.{cost}", measured(profile, code, spot.path), inside(profile, spot)),
        next_step: format!("{open}{remedy}"),
        ..finding(code, &[spot])
    }
}

fn of_cost<'a>(
    profile: &Profile,
    code: &Code<'a>,
    cost: Cost,
    path: Amount,
    spots: &[&Spot<'a>],
) -> Finding {
    let largest = spots[0];
    Finding {
        title: format!("{} is spread along the path", capitalized(cost.noun())),
        evidence: format!(
            "{}. The largest part, at {}, is {}{}.",
            measured(profile, code, path),
            percent(profile.share(largest.path.ns)),
            largest.describe(),
            inside(profile, largest)
        ),
        next_step: cost.remedy().into(),
        ..finding(code, spots)
    }
}

/// The finding that `spots`, of which the largest is first, should be faster.
fn finding<'a>(code: &Code<'a>, spots: &[&Spot<'a>]) -> Finding {
    let is_covered = belongs_to(&code.stacks, spots);
    Finding {
        kind: "hot_code".into(),
        assumption: "that code ran twice as fast".into(),
        operator: spots[0].operator,
        changes: code.speed_up(|stack| if is_covered(stack) { 2.0 } else { 1.0 }),
        ..Finding::default()
    }
}

fn measured(profile: &Profile, code: &Code<'_>, path: Amount) -> String {
    let (share, all) = (percent(profile.share(path.ns)), total(&code.stacks, Measure::Path));
    format!(
        "It is {share} of the path, by {} of {} samples",
        count(path.samples),
        count(all.samples)
    )
}

fn inside(profile: &Profile, spot: &Spot<'_>) -> String {
    spot.operator.map(|id| format!(", in {}", profile.catalog.title(id))).unwrap_or_default()
}
