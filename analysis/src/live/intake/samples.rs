//! Stack samples, which a sampler outside the program adds to the workers' streams.

use std::time::Duration;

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
    /// `u64::MAX` says that the worker's sampling is over.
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
        facts.into_iter().for_each(|fact| state.names.learn(fact));
        for sample in samples {
            if let Some(queue) = state.queues.get_mut(sample.local_worker as usize) {
                queue.add_sample(sample);
            }
        }
        for &(worker, time) in complete_until {
            if let Some(queue) = state.queues.get_mut(worker as usize) {
                (queue.sampled_until, queue.unsampled) = (Some(time), Duration::ZERO);
            }
        }
    }
}
