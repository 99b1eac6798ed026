//! Sampling the workers that connect, and handing the samples to the intake.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use tautline_analysis::live::intake::Intake;
use tautline_sampler::{Options, Sampler};

pub struct LiveSampler {
    sampler: Sampler,
    intake: Arc<Intake>,
    followed: BTreeSet<u64>,
    /// The operators whose source has been asked for.
    quoted: BTreeSet<u64>,
}

impl LiveSampler {
    pub fn start(options: Options, intake: Arc<Intake>) -> io::Result<Self> {
        let receiver = intake.clone();
        let sampler = Sampler::start(options, move |batch| {
            receiver.add_sampled(batch.facts, batch.samples, &batch.complete_until);
        })?;
        Ok(Self { sampler, intake, followed: BTreeSet::new(), quoted: BTreeSet::new() })
    }

    /// Tells the sampler of the workers and the operators that are new.
    pub fn catch_up(&mut self) {
        for header in self.intake.headers() {
            if header.thread.is_some() && self.followed.insert(header.worker) {
                // The analysis must wait from now on, however long the first sample takes to name.
                self.intake.add_sampled(Vec::new(), Vec::new(), &[(header.worker, 0)]);
                self.sampler.follow(&header);
            }
        }
        let catalog = self.intake.catalog();
        if catalog.operators.len() != self.quoted.len() {
            let new = catalog.operators.values().filter(|it| self.quoted.insert(it.operator_id));
            new.for_each(|operator| self.sampler.quote(operator));
        }
    }

    /// Stops sampling, and returns when the intake has every sample.
    pub fn finish(self) {
        self.sampler.finish();
    }
}
