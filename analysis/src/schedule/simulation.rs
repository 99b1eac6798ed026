//! Running the tasks again: whenever a slot is free, the ready task that was first to get one has it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use tautline_pag::{Change, Charge, Scenario};

use super::changes::{Planned, Report, between_tasks, control, plan};
use super::recorded::Recorded;
use super::scaled;

/// The place of a set, and of a task in it.
type TaskId = (usize, usize);

pub struct Outcome {
    /// Times of the recorded run, and when this run had got as far. Both rise.
    milestones: Vec<(u64, u64)>,
    /// The critical path, if the scenario asked for it.
    pub path: Vec<(Charge, Range<u64>)>,
}

impl Outcome {
    /// The stretch of this run that stands for `recorded`.
    pub fn span(&self, recorded: &Range<u64>) -> Range<u64> {
        self.time(recorded.start)..self.time(recorded.end)
    }

    fn time(&self, recorded: u64) -> u64 {
        let next = self.milestones.partition_point(|milestone| milestone.0 <= recorded);
        let (from, time) = self.milestones[next - 1];
        time.saturating_add(match self.milestones.get(next) {
            Some(&(to, later)) => scaled(recorded - from, later - time, to - from),
            None => recorded - from,
        })
    }
}

/// At one instant, slots are freed and tasks offered before any slot is given out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Ended(TaskId),
    Reported(TaskId),
    Offered(TaskId),
}

/// What let a task start or a set finish.
#[derive(Clone, Copy, Default)]
enum Cause {
    #[default]
    Start,
    End(TaskId),
    Report(TaskId),
}

#[derive(Default)]
struct SetState {
    tasks: Vec<Planned>,
    /// For each task, its cause, its start and the tasks that follow it.
    runs: Vec<(Cause, u64, Vec<usize>)>,
    dependents: Vec<usize>,
    missing_inputs: usize,
    missing_reports: usize,
    done: u64,
}

struct Simulation<'a> {
    recorded: &'a Recorded<'a>,
    sets: Vec<SetState>,
    now: u64,
    events: BinaryHeap<Reverse<(u64, Event)>>,
    queue: BinaryHeap<Reverse<(u64, TaskId)>>,
    /// The peak number of slots, the number that are there now, and how many of those are taken.
    most_slots: usize,
    slots: usize,
    taken: usize,
    /// The recorded changes to the number of slots that are still to come.
    slot_changes: &'a [(u64, usize)],
    /// The latest recorded time that this run has got to, and when it did.
    progress: (u64, u64),
    /// What finished the set that was done last.
    last: Cause,
}

pub fn run(recorded: &Recorded<'_>, scenario: &Scenario) -> Outcome {
    let workers = scenario.changes.iter().find_map(|change| match change {
        Change::Workers(workers) => Some(*workers),
        _ => None,
    });
    let mut simulation = Simulation {
        recorded,
        sets: states(recorded, scenario),
        now: 0,
        events: BinaryHeap::new(),
        queue: BinaryHeap::new(),
        most_slots: workers.unwrap_or(recorded.most_slots).max(1),
        slots: 0,
        taken: 0,
        slot_changes: &recorded.slots,
        progress: (0, 0),
        last: Cause::Start,
    };
    let first = (0..recorded.sets.len()).filter(|&set| recorded.sets[set].after.is_empty());
    simulation.release(first.collect(), Cause::Start);
    while simulation.advance() {}
    let path = if scenario.find_path { simulation.path() } else { Vec::new() };
    Outcome { milestones: simulation.milestones(), path }
}

fn states(recorded: &Recorded<'_>, scenario: &Scenario) -> Vec<SetState> {
    let mut states = Vec::<SetState>::new();
    for (place, set) in recorded.sets.iter().enumerate() {
        let tasks = plan(set, scenario);
        let mut runs = vec![(Cause::Start, 0, Vec::new()); tasks.len()];
        for (own, task) in tasks.iter().enumerate() {
            task.follows.into_iter().for_each(|earlier| runs[earlier].2.push(own));
        }
        set.after.iter().for_each(|&input| states[input].dependents.push(place));
        let missing_reports = tasks.iter().filter(|task| task.report.is_some()).count();
        let missing_inputs = set.after.len();
        states.push(SetState {
            tasks,
            runs,
            missing_inputs,
            missing_reports,
            ..Default::default()
        });
    }
    states
}

/// When each step of `task` starts and ends, if the task starts at `time`.
fn steps(task: &Planned, mut time: u64) -> impl Iterator<Item = (Charge, Range<u64>)> {
    task.steps.iter().map(move |step| {
        let start = time;
        time = step.until.map_or(start.saturating_add(step.ns), |until| until.max(start));
        (step.charge, start..time)
    })
}

impl Simulation<'_> {
    /// Handles the next instant at which something happens, and returns whether there was one.
    fn advance(&mut self) -> bool {
        let next_event = self.events.peek().map(|event| event.0.0);
        match next_event.into_iter().chain(self.next_slot_change()).min() {
            Some(time) => self.now = self.now.max(time),
            None if self.queue.is_empty() => return false,
            // This run has outlasted its slots, which would then have stayed.
            None => self.slots = self.most_slots,
        }
        let mut freed_by = None;
        while let Some(&Reverse((_, event))) = self.events.peek().filter(|it| it.0.0 <= self.now) {
            self.events.pop();
            match event {
                Event::Ended(id) => freed_by = self.end(id).or(freed_by),
                Event::Reported(id) => self.report(id),
                Event::Offered(id) if self.task(id).needs_slot => {
                    self.queue.push(Reverse((self.task(id).priority, id)));
                }
                Event::Offered(id) => self.start(id),
            }
        }
        while self.next_slot_change().is_some_and(|time| time <= self.now) {
            let wanted = self.slot_changes[0].1.saturating_mul(self.most_slots);
            self.slots = wanted.div_ceil(self.recorded.most_slots.max(1));
            self.slot_changes = &self.slot_changes[1..];
        }
        while self.taken < self.slots
            && let Some(Reverse((_, id))) = self.queue.pop()
        {
            self.taken += 1;
            let cause = &mut self.sets[id.0].runs[id.1].0;
            *cause = freed_by.map_or(*cause, Cause::End);
            self.start(id);
        }
        true
    }

    /// Slots come and go in answer to the program, so they keep their place in its progress.
    fn next_slot_change(&self) -> Option<u64> {
        let (recorded, time) = self.progress;
        Some(time.saturating_add(self.slot_changes.first()?.0.saturating_sub(recorded)))
    }

    fn task(&self, id: TaskId) -> &Planned {
        &self.sets[id.0].tasks[id.1]
    }

    fn offer(&mut self, id: TaskId, cause: Cause) {
        self.sets[id.0].runs[id.1].0 = cause;
        self.events.push(Reverse((self.now.saturating_add(self.task(id).lag), Event::Offered(id))));
    }

    fn start(&mut self, id: TaskId) {
        self.sets[id.0].runs[id.1].1 = self.now.saturating_add(self.task(id).gap);
        let (end, reported) = self.end_and_report(id);
        self.events.push(Reverse((end, Event::Ended(id))));
        self.events.extend(reported.map(|time| Reverse((time, Event::Reported(id)))));
    }

    fn end_and_report(&self, id: TaskId) -> (u64, Option<u64>) {
        let (task, start) = (self.task(id), self.sets[id.0].runs[id.1].1);
        let end = steps(task, start).last().map_or(start, |step| step.1.end);
        let reported = task.report.map(|report| match report {
            Report::AfterEnd(ns) => end.saturating_add(ns),
            Report::AfterStart(ns) => start.saturating_add(ns),
        });
        (end, reported)
    }

    /// Returns the task if it has freed a slot.
    fn end(&mut self, id: TaskId) -> Option<TaskId> {
        for follower in std::mem::take(&mut self.sets[id.0].runs[id.1].2) {
            self.offer((id.0, follower), Cause::End(id));
        }
        self.taken -= usize::from(self.task(id).needs_slot);
        self.task(id).needs_slot.then_some(id)
    }

    fn report(&mut self, id: TaskId) {
        self.sets[id.0].missing_reports -= 1;
        if self.sets[id.0].missing_reports == 0 {
            let ready = self.finish(id.0, Cause::Report(id));
            self.release(ready, Cause::Report(id));
        }
    }

    /// Offers the tasks of the sets that are `ready`.
    fn release(&mut self, mut ready: Vec<usize>, cause: Cause) {
        while let Some(set) = ready.pop() {
            for own in 0..self.sets[set].tasks.len() {
                if self.task((set, own)).follows.is_none() {
                    self.offer((set, own), cause);
                }
            }
            if self.sets[set].missing_reports == 0 {
                ready.extend(self.finish(set, cause));
            }
        }
    }

    /// Returns the sets that waited only for this one.
    fn finish(&mut self, set: usize, cause: Cause) -> Vec<usize> {
        (self.sets[set].done, self.last) = (self.now, cause);
        self.progress = self.progress.max((self.recorded.sets[set].done, self.now));
        let mut ready = std::mem::take(&mut self.sets[set].dependents);
        ready.retain(|&dependent| {
            self.sets[dependent].missing_inputs -= 1;
            self.sets[dependent].missing_inputs == 0
        });
        ready
    }

    fn milestones(&self) -> Vec<(u64, u64)> {
        let sets = self.recorded.sets.iter().zip(&self.sets);
        let mut milestones: Vec<_> = sets.map(|(was, is)| (was.done, is.done)).collect();
        milestones.retain(|milestone| milestone.0 > 0);
        milestones.push((0, 0));
        milestones.sort_unstable();
        for place in 1..milestones.len() {
            milestones[place].1 = milestones[place].1.max(milestones[place - 1].1);
        }
        milestones
    }

    /// Follows the causes back from the set that was done last.
    fn path(&self) -> Vec<(Charge, Range<u64>)> {
        let time = |cause| match cause {
            Cause::Start => 0,
            Cause::End(id) => self.end_and_report(id).0,
            Cause::Report(id) => self.end_and_report(id).1.unwrap_or(0),
        };
        let (mut path, mut effect) = (Vec::new(), self.last);
        while let Cause::End(id) | Cause::Report(id) = effect {
            let (task, driver) = (self.task(id), self.recorded.sets[id.0].driver);
            let (cause, start, _) = self.sets[id.0].runs[id.1];
            let until = time(effect);
            path.push((control(task.worker, driver), time(Cause::End(id))..until));
            path.extend(
                steps(task, start).map(|(charge, it)| (charge, it.start..it.end.min(until))),
            );
            let wait = match cause {
                Cause::Report(_) if task.needs_slot => control(driver, task.worker),
                _ => between_tasks(task.worker),
            };
            path.push((wait, time(cause)..start));
            effect = cause;
        }
        path
    }
}
