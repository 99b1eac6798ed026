//! What things are called, and where each operator sits in the dataflow.

mod code;
mod label;
mod signature;

use std::collections::BTreeMap;

pub use code::CodeFacts;
use label::Labels;
pub use label::{brief_place, place};
use tautline_import::with_implied;
use tautline_logformat::fact::{Channel, Diagnosis, Engine, Operator, Properties, Role, Worker};
use tautline_logformat::{ActivityType, Fact};
use tautline_pag::Charge;

use crate::schedule::Tasks;
use crate::units::counted;

/// How deep scopes are followed, which also ends a loop of parents.
const MAX_SCOPES: usize = 64;
/// The most characters of a name that a sentence or a table shows.
const LONGEST_NAME: usize = 60;

/// The facts about a run. Methods that return a phrase make it safe for a terminal.
#[derive(Clone, Debug)]
pub struct Catalog {
    pub engine: Engine,
    pub properties: Properties,
    pub workers: BTreeMap<u64, Worker>,
    pub operators: BTreeMap<u64, Operator>,
    pub channels: BTreeMap<u64, Channel>,
    pub epochs: BTreeMap<u64, String>,
    pub diagnoses: Vec<Diagnosis>,
    pub code: CodeFacts,
    pub tasks: Tasks,
    labels: Labels,
    /// For each operator, the channels that it reads or writes.
    ports: BTreeMap<u64, Vec<u64>>,
}

impl Default for Catalog {
    fn default() -> Self {
        let mut catalog = Self {
            engine: Engine::default(),
            properties: Properties::default(),
            workers: BTreeMap::new(),
            operators: BTreeMap::new(),
            channels: BTreeMap::new(),
            epochs: BTreeMap::new(),
            diagnoses: Vec::new(),
            code: CodeFacts::default(),
            tasks: Tasks::default(),
            labels: Labels::default(),
            ports: BTreeMap::new(),
        };
        catalog.add(Fact::Engine(Engine::default()));
        catalog
    }
}

impl Catalog {
    pub fn add(&mut self, fact: Fact) {
        match with_implied(fact) {
            Fact::Engine(mut engine) => {
                for word in [&mut engine.worker, &mut engine.operator, &mut engine.epoch] {
                    *word = short(word);
                }
                self.properties = engine.properties.clone().unwrap_or_default();
                self.engine = engine;
            }
            Fact::Worker(worker) => drop(self.workers.insert(worker.worker, worker)),
            Fact::Operator(operator) => {
                self.labels.add(&operator);
                self.operators.insert(operator.operator_id, operator);
            }
            Fact::Code(code) => self.code.add(code),
            Fact::Epoch(epoch) => drop(self.epochs.insert(epoch.epoch, epoch.name)),
            // Every process that reads a trace states its diagnoses.
            Fact::Diagnosis(it) if !self.diagnoses.contains(&it) => self.diagnoses.push(it),
            Fact::Slot(slot) => self.tasks.add_slot(slot),
            Fact::TaskSet(set) => self.tasks.add_set(set),
            Fact::Channel(channel) => {
                let (id, ends) = (channel.channel_id, [channel.from, channel.to]);
                if self.channels.insert(id, channel).is_none() {
                    ends.into_iter().for_each(|end| self.ports.entry(end).or_default().push(id));
                }
            }
            _ => {}
        }
    }

    /// The operator's own name, exactly as recorded.
    pub fn name(&self, operator: u64) -> String {
        match self.operators.get(&operator) {
            Some(operator) if !operator.name.is_empty() => operator.name.clone(),
            _ => format!("{} {operator}", self.engine.operator),
        }
    }

    pub fn role(&self, operator: u64) -> Role {
        self.operators.get(&operator).map(|operator| operator.role).unwrap_or_default()
    }

    /// The scopes around an operator, innermost first.
    pub fn ancestors(&self, operator: u64) -> impl Iterator<Item = u64> + '_ {
        let parent = |id: &u64| self.operators.get(id)?.parent;
        std::iter::successors(parent(&operator), parent).take(MAX_SCOPES)
    }

    /// The names of the scopes around an operator, outermost first.
    pub fn scopes(&self, operator: u64) -> Vec<String> {
        let mut scopes: Vec<_> = self.ancestors(operator).map(|scope| self.name(scope)).collect();
        scopes.reverse();
        scopes
    }

    /// Whether naming a scope helps to find an operator.
    pub fn is_telling(&self, scope: u64) -> bool {
        self.operators.get(&scope).is_none_or(|scope| !scope.anonymous)
    }

    /// Whether the copies of some dataflow were summed.
    pub fn has_repeats(&self) -> bool {
        self.operators.values().any(|operator| operator.repeated)
    }

    /// An operator's id, unless it is one of the huge ones that a source makes up for a driver's
    /// work or for a part of an operator.
    pub fn short_id(&self, operator: u64) -> Option<String> {
        let is_a_part =
            self.ancestors(operator).next().is_some_and(|it| self.role(it) == Role::Operator);
        let is_made_up = is_a_part || matches!(self.role(operator), Role::Driver | Role::Engine);
        (operator < 1_000_000_000 || !is_made_up).then(|| operator.to_string())
    }

    /// How many of the run's timelines only direct the workers.
    pub fn drivers(&self) -> usize {
        self.properties.driver.into()
    }

    /// All `timelines` of a run: `4 workers`, or `the driver and 3 slots`.
    pub fn all_workers(&self, timelines: usize) -> String {
        let workers = counted(timelines.saturating_sub(self.drivers()) as u64, &self.engine.worker);
        let driver = short(self.properties.driver_name.as_deref().unwrap_or("driver"));
        if self.properties.driver { format!("the {driver} and {workers}") } else { workers }
    }

    /// `reduce at src/main.rs:57`, if the line that built the operator is known.
    pub fn located(&self, operator: u64) -> Option<String> {
        self.labels.get(self.operators.get(&operator)?)
    }

    /// The operator's label. Where its line is not known, that is `Join in Iterate`.
    pub fn title(&self, operator: u64) -> String {
        if let Some(label) = self.located(operator) {
            return label;
        }
        let name = label::own_name(&self.name(operator));
        match self.ancestors(operator).find(|&scope| self.is_telling(scope)) {
            Some(scope) => format!("{name} in {}", short(&self.name(scope))),
            None => name,
        }
    }

    /// The channels that an operator reads.
    pub fn inputs(&self, operator: u64) -> impl Iterator<Item = &Channel> {
        self.channels_of(operator).filter(move |channel| channel.to == operator)
    }

    /// Those of them that carry an arrangement's batches, each of which counts as one record.
    pub fn arranged_inputs(&self, operator: u64) -> impl Iterator<Item = &Channel> {
        self.inputs(operator).filter(|channel| channel.arranged)
    }

    /// The channels that an operator writes.
    pub fn outputs(&self, operator: u64) -> impl Iterator<Item = &Channel> {
        self.channels_of(operator).filter(move |channel| channel.from == operator)
    }

    fn channels_of(&self, operator: u64) -> impl Iterator<Item = &Channel> {
        self.ports.get(&operator).into_iter().flatten().filter_map(|id| self.channels.get(id))
    }

    /// `worker 2`, or the name that the engine gave it.
    pub fn worker(&self, worker: u64) -> String {
        match self.workers.get(&worker).and_then(|worker| worker.name.as_deref()) {
            Some(name) => short(name),
            None => format!("{} {worker}", self.engine.worker),
        }
    }

    /// `epoch 7`, or the name that the engine gave it.
    pub fn epoch(&self, epoch: u64) -> String {
        self.epochs
            .get(&epoch)
            .map_or_else(|| format!("{} {epoch}", self.engine.epoch), |name| short(name))
    }

    /// What a control message carries.
    pub fn control(&self) -> String {
        short(self.properties.control_name.as_deref().unwrap_or("control"))
    }

    /// What a charge is, in a few words.
    pub fn describe(&self, charge: &Charge) -> String {
        match *charge {
            Charge::Local { worker, operator: Some(operator), .. } => {
                let (title, worker) = (self.title(operator), self.worker(worker));
                // A driver's own code is named after its timeline, which need not be said twice.
                if title.trim_matches(['(', ')']) == worker {
                    title
                } else {
                    format!("{title} on {worker}")
                }
            }
            Charge::Local { worker, activity, .. } => {
                format!("{} on {}", unowned(activity), self.worker(worker))
            }
            Charge::Message { activity, from, to } => {
                let kind = match activity {
                    ActivityType::DataMessage => "data".into(),
                    ActivityType::Capacity => "room for more data".into(),
                    _ => self.control(),
                };
                format!("{kind} in flight from {} to {}", self.worker(from), self.worker(to))
            }
            Charge::Skipped => "waiting with nobody at work".into(),
        }
    }
}

/// An activity that belongs to no operator.
fn unowned(activity: ActivityType) -> String {
    match activity {
        ActivityType::Waiting => "waiting for input".into(),
        ActivityType::Busy => "time outside any activity".into(),
        activity => activity.to_string(),
    }
}

/// `text` with everything that could steer a terminal written as an escape.
pub fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if steers(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// A printable name that fits in a line.
pub fn short(name: &str) -> String {
    shorten(&printable(name), LONGEST_NAME)
}

pub fn shorten(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.into();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}
