//! The way in for a Rust program: one value that holds a run's profile and findings.

use std::path::PathBuf;

use anyhow::Result;
use tautline_logformat::Problem;
use tautline_pag::{Charge, Prediction, Summary};

use crate::findings::{Advice, Finding};
use crate::headline::headline;
use crate::options::Options;
use crate::profile::Profile;
use crate::stored::Session;
use crate::what_if::WhatIf;

/// The analysis of one stored run. Its input must stay in place, since a what-if reads it again.
pub struct Analysis {
    session: Session,
    profile: Profile,
    advice: Advice,
}

impl Analysis {
    /// Analyses the run in `inputs`: a recording's folder, or trace files in any supported format.
    pub fn open(
        inputs: impl IntoIterator<Item = impl Into<PathBuf>>,
        options: &Options,
    ) -> Result<Self> {
        let inputs: Vec<_> = inputs.into_iter().map(Into::into).collect();
        let session = Session::open(&inputs, options, None, Box::new(()))?;
        let (profile, advice) = Advice::with_profile(&session, |_| Ok(()))?;
        Ok(Self { session, profile, advice })
    }

    /// What held the run up, in one sentence.
    pub fn headline(&self) -> String {
        headline(&self.profile)
    }

    /// The run's length, its waits, and each charge's time on the critical path and off it.
    pub fn profile(&self) -> &Summary {
        &self.profile.summary
    }

    /// A charge of the profile in words, with the names that the run gives.
    pub fn describe(&self, charge: &Charge) -> String {
        self.profile.catalog.describe(charge)
    }

    /// What is most worth fixing, the largest gain first.
    pub fn findings(&self) -> &[Finding] {
        &self.advice.findings
    }

    /// What was wrong with the input, the gravest first.
    pub fn problems(&self) -> &[Problem] {
        &self.profile.problems
    }

    /// The length and the critical path that the run would have with `changes`.
    pub fn what_if(&self, changes: &WhatIf) -> Result<Prediction> {
        Ok(changes.replay(&self.session, &self.profile)?.prediction)
    }
}
