//! A run, replayed with the changes that the user asks about.

use anyhow::{Context, Result};
use tautline_pag::{Change, Output, Prediction};

use crate::findings;
use crate::profile::{Profile, Spread};
use crate::scaling::Scaling;
use crate::stored::Session;

pub struct Replay {
    /// Each change in words.
    pub changes: Vec<String>,
    /// What a prediction for another number of workers takes for granted, in whole sentences.
    pub assumptions: Vec<String>,
    /// Whether the input was held to its schedule.
    pub paced: bool,
    pub only_spreads: bool,
    /// Whether the number of workers changes, so that the recorded workers mean nothing any more.
    pub resizes: bool,
    pub prediction: Prediction,
    /// The replayed windows' lengths.
    pub windows: Spread,
}

impl Replay {
    /// Makes all the `changes` together. `paced` overrules what the profile says.
    pub fn new(
        session: &Session,
        profile: &Profile,
        changes: Vec<(Vec<Change>, String)>,
        paced: Option<bool>,
    ) -> Result<Self> {
        let only_spreads =
            changes.iter().all(|(parts, _)| matches!(parts[..], [Change::Spread(..)]));
        let (changes, words): (Vec<_>, _) = changes.into_iter().unzip();
        let changes = changes.concat();
        let resizes = changes.iter().any(|change| matches!(change, Change::Workers(_)));
        let Scaling { changes, assumptions } = Scaling::of(profile, changes)?;
        let mut scenario = findings::scenario(profile, changes);
        let (paced, mut windows) = (paced.unwrap_or(scenario.paced), Spread::default());
        (scenario.paced, scenario.find_path) = (paced, true);
        let mut summary = session.predict(vec![scenario], |output| {
            if let Output::Window(window) = output {
                window.predicted_ns.iter().for_each(|&ns| windows.add(ns));
            }
            Ok(())
        })?;
        let prediction = summary.predictions.pop().context("the replay gave no result")?;
        Ok(Self { changes: words, assumptions, paced, only_spreads, resizes, prediction, windows })
    }
}
