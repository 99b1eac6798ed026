//! The thread that turns the collector's addresses into facts and samples.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::Receiver;

use foldhash::{HashMap, HashSet};
use tautline_logformat::code::Code;
use tautline_logformat::sample::{Reading, Stack};
use tautline_logformat::{Fact, Sample};

use crate::binary::Binary;
use crate::round::{Address, PERIOD_NS, Round, Unwound};
use crate::sources::Sources;
use crate::stacks::Stacks;
use crate::symbols::{self, Symbols};
use crate::{Batch, Options, missing};

/// How many samples gather before they are named, unless they are wanted live.
const DEFERRED_SAMPLES: usize = 32_768;
/// The same as a number of rounds, for a program that hardly runs.
const DEFERRED_ROUNDS: usize = 2048;
/// How many samples make a batch full.
const BATCH_SAMPLES: usize = 2048;
/// After this many samples without a line of the user's code, the program is taken to have none.
const SAMPLES_WITHOUT_LINES: u64 = 500;

/// Delivers what `rounds` bring, until they end.
pub fn run(rounds: &Receiver<Round>, options: Options, mut deliver: impl FnMut(Batch)) {
    let mut resolver = Resolver { options, ..Resolver::default() };
    let (mut waiting, mut samples) = (Vec::new(), 0);
    loop {
        let round = rounds.recv().ok();
        let is_last = round.is_none();
        samples += round.as_ref().map_or(0, |round| round.samples.len());
        waiting.extend(round);
        let is_due = samples >= DEFERRED_SAMPLES || waiting.len() >= DEFERRED_ROUNDS;
        if !(options.live || is_due || is_last) {
            continue;
        }
        for round in waiting.drain(..) {
            resolver.add(round);
            if resolver.samples.len() >= BATCH_SAMPLES {
                deliver(resolver.batch(false));
            }
        }
        samples = 0;
        deliver(resolver.batch(is_last));
        if is_last {
            return;
        }
    }
}

#[derive(Default)]
struct Resolver {
    options: Options,
    /// A binary's symbols are read when the first sample falls in it.
    binaries: Vec<(Arc<Binary>, Option<Symbols>)>,
    /// The positions in `stacks` of each address's frames, innermost first.
    frames: HashMap<Address, Vec<usize>>,
    stacks: Option<Stacks>,
    /// There are none until a program has been found on this machine.
    sources: Option<Sources>,
    has_lines: bool,
    named_samples: u64,
    stated_missing: HashSet<String>,
    /// The parts of the next batch.
    facts: Vec<Code>,
    samples: Vec<Sample>,
    complete_until: BTreeMap<u64, u64>,
}

impl Resolver {
    fn add(&mut self, round: Round) {
        for binary in round.binaries {
            if binary.is_program && self.sources.is_none() && !self.options.no_source {
                self.sources = binary.built_at().map(Sources::new);
            }
            self.binaries.push((binary, None));
        }
        let known = self.facts.len();
        round.samples.iter().for_each(|sample| self.name(sample));
        let sampled = self.facts[known..].iter().filter_map(|fact| match fact {
            Code::Frame(frame) => frame.location.clone(),
            _ => None,
        });
        let places: Vec<_> = sampled.chain(round.places).collect();
        self.has_lines |= !places.is_empty();
        if let Some(sources) = &mut self.sources {
            places.iter().for_each(|place| sources.quote(place, &mut self.facts));
        }
        self.facts.extend(round.lost.into_iter().map(Code::Lost));
        round.missing.into_iter().for_each(|sentence| self.miss(sentence));
        self.complete_until.extend(round.complete_until);
    }

    fn name(&mut self, sample: &Unwound) {
        let stacks = self.stacks.get_or_insert_with(|| Stacks::new(sample.worker));
        let mut frames = Vec::new();
        for &address in &sample.addresses {
            frames.extend_from_slice(self.frames.entry(address).or_insert_with(|| {
                let (binary, symbols) = &mut self.binaries[address.binary];
                let found =
                    symbols.get_or_insert_with(|| Symbols::new(binary)).frames(address.offset);
                self.has_lines |= found.iter().any(|frame| frame.location.is_some());
                found.into_iter().map(|frame| stacks.frame(frame)).collect()
            }));
        }
        let stack = Stack::new(stacks.stack(frames, &mut self.facts), PERIOD_NS);
        self.samples.push(Sample::new(sample.timestamp, sample.worker, Reading::Stack(stack)));
        self.named_samples += 1;
    }

    fn miss(&mut self, sentence: String) {
        if self.stated_missing.insert(sentence.clone()) {
            self.facts.push(Code::Missing(sentence));
        }
    }

    fn batch(&mut self, is_last: bool) -> Batch {
        let is_certain = is_last || self.named_samples >= SAMPLES_WITHOUT_LINES;
        let program = self.binaries.iter().find(|(binary, _)| binary.is_program);
        if let Some((program, _)) = program.filter(|_| is_certain && !self.has_lines) {
            let is_stripped = symbols::is_stripped(program);
            self.miss(if is_stripped { missing::STRIPPED } else { missing::NO_LINES }.into());
        }
        Batch {
            facts: self.facts.drain(..).map(Fact::Code).collect(),
            samples: std::mem::take(&mut self.samples),
            complete_until: std::mem::take(&mut self.complete_until).into_iter().collect(),
        }
    }
}
