//! Stack samples, which a sampler outside the program adds to the workers' streams.

use std::collections::BTreeSet;
use std::time::Duration;

use tautline_logformat::code::{Code, Lost};
use tautline_logformat::recording::Header;
use tautline_logformat::{Fact, Sample};

use super::{Intake, Presence};

impl Intake {
    /// The headers of the workers that are connected now.
    pub fn headers(&self) -> Vec<Header> {
        let state = self.state();
        let connected =
            state.queues.iter().filter(|it| matches!(it.presence, Presence::Connected(_)));
        connected.filter_map(|queue| queue.header.clone()).collect()
    }

    /// Adds `samples`, and the `facts` that they refer to. Times are on each worker's own clock.
    ///
    /// `complete_until` promises, for some workers, that no later sample is earlier than a time. The
    /// analysis then waits at that time for the next promise, for up to a few seconds. A promise of
    /// `u64::MAX` says that the worker's sampling is over. A sample that still comes too late
    /// counts as lost.
    pub fn add_sampled(
        &self,
        facts: Vec<Fact>,
        samples: Vec<Sample>,
        complete_until: &[(u64, u64)],
    ) {
        let mut state = self.state();
        if state.is_over {
            return;
        }
        let mut losers = BTreeSet::new();
        for fact in facts {
            match fact {
                Fact::Code(Code::Lost(lost)) => {
                    let Some(queue) = state.queues.get_mut(lost.worker as usize) else { continue };
                    queue.lost_samples.0 = lost.samples;
                    losers.insert(lost.worker);
                }
                fact => state.names.learn(fact),
            }
        }
        for sample in samples {
            let Some(queue) = state.queues.get_mut(sample.local_worker as usize) else { continue };
            if queue.has_released(sample.timestamp) {
                queue.lost_samples.1 += 1;
                losers.insert(sample.local_worker);
            } else {
                queue.add_sample(sample);
            }
        }
        for worker in losers {
            let (by_sampler, late) = state.queues[worker as usize].lost_samples;
            state.names.learn(Fact::Code(Code::Lost(Lost::new(worker, by_sampler + late))));
        }
        for &(worker, time) in complete_until {
            if let Some(queue) = state.queues.get_mut(worker as usize) {
                (queue.sampled_until, queue.unsampled) = (Some(time), Duration::ZERO);
            }
        }
    }
}
