//! The recorded schedule: when each set was ready and done, and why each task started when it did.
//!
//! Times count from the start of the run.

use std::collections::BTreeMap;

use tautline_logformat::task::Task;

use super::Tasks;

pub struct Recorded<'a> {
    /// Each comes after those that it waits for.
    pub sets: Vec<Set<'a>>,
    /// The times at which the number of slots changed, and the number from then on.
    pub slots: Vec<(u64, usize)>,
    pub most_slots: usize,
}

pub struct Set<'a> {
    /// The places of the sets that it waits for.
    pub after: Vec<usize>,
    pub driver: u64,
    pub ready: u64,
    pub done: u64,
    pub tasks: Vec<Timed<'a>>,
}

#[derive(Clone, Copy)]
pub struct Timed<'a> {
    pub task: &'a Task,
    pub start: u64,
    pub end: u64,
    pub reported: Option<u64>,
    /// The place in its set of an earlier task whose end it waits for.
    pub follows: Option<usize>,
    /// How long after it could have started the driver offered it, where a slot was free.
    pub lag: u64,
    /// How long its slot stood empty for it, where it had to wait for the slot.
    pub gap: u64,
}

impl<'a> Recorded<'a> {
    pub fn new(stated: &'a Tasks) -> Self {
        let starts = stated.sets.values().flat_map(|set| &set.tasks).map(|task| task.start);
        let origin = starts.min().unwrap_or(0);
        let (mut sets, mut places) = (Vec::<Set<'a>>::new(), BTreeMap::new());
        for (&(id, _), part) in &stated.sets {
            let place = *places.entry(id).or_insert_with(|| {
                let (after, tasks) = (Vec::new(), Vec::new());
                sets.push(Set { after, driver: part.driver, ready: 0, done: 0, tasks });
                sets.len() - 1
            });
            let earlier = part.after.iter().filter(|&&other| other < id);
            for &input in earlier.filter_map(|other| places.get(other)) {
                sets[place].ready = sets[place].ready.max(sets[input].done);
                sets[place].after.push(input);
            }
            let set = &mut sets[place];
            for task in &part.tasks {
                set.tasks.push(Timed::new(task, origin, set.tasks.len()));
            }
            let reports =
                set.tasks.iter().rev().take(part.tasks.len()).filter_map(|it| it.reported);
            set.done = reports.fold(set.done.max(set.ready), u64::max);
        }
        explain_starts(&mut sets, stated, origin);
        let slots = slot_counts(stated).map(|(time, count)| (time.saturating_sub(origin), count));
        let slots: Vec<_> = slots.collect();
        Self { sets, most_slots: slots.iter().map(|change| change.1).max().unwrap_or(0), slots }
    }
}

impl<'a> Timed<'a> {
    fn new(task: &'a Task, origin: u64, place: usize) -> Self {
        let start = task.start - origin;
        Self {
            task,
            start,
            end: task.parts.iter().map(|part| part.ns).fold(start, u64::saturating_add),
            reported: task.reported.map(|time| time.saturating_sub(origin).max(start)),
            follows: task.follows.map(|it| it as usize).filter(|&earlier| earlier < place),
            lag: 0,
            gap: 0,
        }
    }
}

/// Sets each task's `lag` or `gap`, by whether the task or its slot was ready last.
fn explain_starts(sets: &mut [Set<'_>], stated: &Tasks, origin: u64) {
    let mut order = Vec::new();
    for (place, set) in sets.iter().enumerate() {
        order.extend(set.tasks.iter().enumerate().map(|(own, it)| (it.start, it.end, place, own)));
    }
    order.sort_unstable();
    let slots = stated.slots.iter().map(|(&id, slot)| (id, slot.from.saturating_sub(origin)));
    let mut free_since: BTreeMap<_, _> = slots.collect();
    for (start, end, place, own) in order {
        let set = &mut sets[place];
        let ready = set.tasks[own].follows.map_or(set.ready, |it| set.tasks[it].end.max(set.ready));
        let timed = &mut set.tasks[own];
        match free_since.get_mut(&timed.task.worker).map(|free| std::mem::replace(free, end)) {
            Some(free) if free > ready => timed.gap = start.saturating_sub(free),
            _ => timed.lag = start.saturating_sub(ready),
        }
    }
}

fn slot_counts(stated: &Tasks) -> impl Iterator<Item = (u64, usize)> {
    let mut changes = BTreeMap::<u64, isize>::new();
    for slot in stated.slots.values() {
        *changes.entry(slot.from).or_default() += 1;
        if let Some(until) = slot.until {
            *changes.entry(until.max(slot.from)).or_default() -= 1;
        }
    }
    changes.into_iter().scan(0usize, |count, (time, change)| {
        *count = count.saturating_add_signed(change);
        Some((time, *count))
    })
}
