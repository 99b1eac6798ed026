//! The driver of the programs whose costs are natural, and the mistakes that they can be told to make.

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use differential_dataflow::Data;
use differential_dataflow::input::InputSession;
use differential_dataflow::trace::TraceReader;
use timely::dataflow::ProbeHandle;
use timely::progress::frontier::AntichainRef;
use timely::worker::Worker;

use crate::Run;

/// A way to write a program that gives the same answers more slowly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Mistake {
    /// Each join arranges the same collection again
    RepeatedArrangement,
    /// A filter comes after the join that it could have spared
    LateFilter,
    /// A trace handle is never advanced
    BlockedCompaction,
    /// A trace handle allows merges, but keeps every time apart
    KeptHistory,
    /// A general reduce computes a sum
    CostlyReduce,
    /// A collection is consolidated just before it is arranged
    NeedlessConsolidate,
}

/// How a service is written and fed.
#[derive(Args)]
pub struct Service {
    /// Make this mistake, if the program has a place for it
    #[arg(long, value_enum)]
    mistake: Vec<Mistake>,
    /// Have an epoch's input arrive every so many microseconds, instead of being always ready
    #[arg(long, value_name = "MICROSECONDS")]
    every: Option<NonZeroU64>,
    /// Vary the epochs' sizes, from a quarter of --batch to seven quarters
    #[arg(long)]
    bursty: bool,
    /// Never retract a record, so that the state really grows
    #[arg(long)]
    grow: bool,
    /// Have the last worker sleep for two seconds before it feeds this epoch
    #[arg(long, value_name = "EPOCH")]
    pause_at: Option<u64>,
}

impl Service {
    /// Whether the program is to make this mistake.
    pub fn makes(&self, mistake: Mistake) -> bool {
        self.mistake.contains(&mistake)
    }

    /// Loads `live` records in epoch 0. Each later epoch adds `--batch` new ones, and retracts as
    /// many of the oldest. `trace` is a handle that the program keeps for queries to come.
    pub fn feed<D: Data>(
        &self,
        (worker, run): (&mut Worker, &Run),
        (mut input, probe): (InputSession<u64, D, isize>, ProbeHandle<u64>),
        mut trace: impl TraceReader<Time = u64>,
        live: u64,
        record: impl Fn(&mut fastrand::Rng) -> D,
    ) {
        let (index, peers) = (worker.index() as u64, worker.peers() as u64);
        let numbered = |number: u64| record(&mut fastrand::Rng::with_seed(number));
        let (mut sizes, mut fed, mut loaded) = (fastrand::Rng::with_seed(1), 0, Instant::now());
        for epoch in 0..run.epochs {
            let size = match epoch {
                0 => live,
                _ if self.bursty => sizes.u64(run.batch / 4..=run.batch * 7 / 4),
                _ => run.batch,
            };
            if let Some(every) = self.every.filter(|_| epoch > 0) {
                let arrival = loaded + Duration::from_micros(every.get() * epoch);
                std::thread::sleep(arrival.saturating_duration_since(Instant::now()));
                tautline_timely::input_arrived(worker, epoch, arrival);
            }
            if self.pause_at == Some(epoch) && index + 1 == peers {
                std::thread::sleep(Duration::from_secs(2));
            }
            for number in (fed..fed + size).filter(|number| number % peers == index) {
                input.insert(numbered(number));
                if number >= live && !self.grow {
                    input.remove(numbered(number - live));
                }
            }
            fed += size;
            input.advance_to(epoch + 1);
            input.flush();
            run.step_while(worker, || probe.less_equal(&epoch));
            self.advance(&mut trace, epoch);
            if epoch == 0 {
                loaded = Instant::now();
            }
        }
    }

    fn advance(&self, trace: &mut impl TraceReader<Time = u64>, epoch: u64) {
        if !self.makes(Mistake::BlockedCompaction) {
            trace.set_physical_compaction(AntichainRef::new(&[epoch]));
            if !self.makes(Mistake::KeptHistory) {
                trace.set_logical_compaction(AntichainRef::new(&[epoch]));
            }
        }
    }
}
