//! Deciding how far the analysis may go, and where the run ends.

use std::time::Duration;

use tautline_logformat::sample::Reading;
use tautline_logformat::{Fact, ProblemKind, Sample};

use super::health::SILENT;
use super::{Intake, Lane, Presence, Share, State};
use crate::units::{capitalized, duration, nanos};

/// Records in a cut: enough to hide the cost of a step, few enough to stay in the cache.
const CUT_RECORDS: usize = 16_384;
/// How long a silent worker is waited for once a sender that cannot drop records is held up. That
/// sender may have the silent worker's records further on in the same stream.
const LOSSLESS_PATIENCE: Duration = Duration::from_secs(2);

/// All workers' records up to one time.
pub struct Cut {
    pub through: u64,
    pub shares: Vec<Share>,
    /// What was learnt since the cut before.
    pub facts: Vec<Fact>,
    /// Whether another cut is ready at once.
    pub more: bool,
    pub last: bool,
}

impl Intake {
    /// The next cut, if every living worker has moved on since the one before.
    pub fn cut(&self) -> Option<Cut> {
        let cut = self.state().cut()?;
        self.room.notify_all();
        Some(cut)
    }

    /// Ends the run. Workers that still run are left at the latest time that they have all
    /// reached, so that no receipt lacks its send.
    pub fn finish(&self) {
        self.expect_no_more();
        let mut state = self.state();
        if state.end.is_some() {
            return;
        }
        state.align();
        let running = |lane: &&Lane| matches!(lane.presence, Presence::Connected(_));
        let heard = state.lanes.iter().filter(running).filter(|lane| lane.still < SILENT);
        let latest = state.span.map_or(0, |span| span.1);
        let end = heard.map(|lane| lane.reached).min().unwrap_or(latest + 1).max(state.uncut);
        for worker in 0..state.lanes.len() {
            let lane = &state.lanes[worker];
            if running(&lane) {
                let (reached, still) = (lane.reached.min(end), lane.still);
                state.holes.push((reached, u64::MAX));
                if still >= SILENT {
                    state.lose(ProblemKind::Unobserved, 1, |state| {
                        let name = capitalized(&state.catalog.worker(worker as u64));
                        let still = duration(nanos(still));
                        format!("{name} was silent for the last {still}. Watch for longer.")
                    });
                }
            }
        }
        state.end = Some(end);
        self.room.notify_all();
    }
}

impl State {
    fn cut(&mut self) -> Option<Cut> {
        let held_up = self.lanes.iter().any(|lane| lane.lossless && self.is_full(lane));
        let waits_for = |lane: &Lane| match lane.presence {
            Presence::Lost | Presence::Ended => false,
            _ => !held_up || lane.still < LOSSLESS_PATIENCE,
        };
        // A lane that is full of one instant would otherwise wait for itself.
        let reached = |lane: &Lane| lane.reached + u64::from(self.is_full(lane));
        let living = self.lanes.iter().filter(|lane| waits_for(lane)).map(reached).min();
        let latest = || self.lanes.iter().filter_map(|lane| lane.latest).max();
        let limit = self.end.or(living).or_else(latest)?;

        let each = CUT_RECORDS / self.lanes.len().min(CUT_RECORDS / 256);
        let enough = self.lanes.iter().filter_map(|lane| lane.time_after(each)).min();
        let until = enough.map_or(limit, |time| limit.min(time + 1));
        let last = self.end == Some(until);
        if until <= self.uncut && !last {
            return None;
        }
        if self.shifts.is_none() {
            self.is_warm().then(|| self.align())?;
            return self.cut();
        }
        let (earliest, through) = (std::mem::replace(&mut self.uncut, until), until.max(1) - 1);

        // Epochs close without the missing workers, who rejoin in the present one.
        let living = self.lanes.iter().filter(|lane| waits_for(lane));
        let epoch = living.map(|lane| lane.epoch_after(through)).min().unwrap_or(0);
        let release = |(worker, lane): (usize, &mut Lane)| {
            let mut share = lane.release(worker as u64, earliest, through);
            if last && lane.presence != Presence::Lost && !share.ended {
                share.pieces.extend(lane.close(lane.reached.clamp(earliest, until)));
                // Whatever is still on its way to the worker will arrive unseen.
                let left = Reading::ChannelsClosed(0, u64::MAX);
                share.samples.push(Sample::new(through, share.worker, left));
                share.ended = true;
            } else if !waits_for(lane) && !share.ended && lane.latest.is_none_or(|t| t <= through) {
                lane.epoch = lane.epoch.max(epoch);
                (share.missing, share.next_epoch) = (true, lane.epoch);
                lane.missing_since.get_or_insert(earliest);
            }
            share
        };
        let shares: Vec<_> = self.lanes.iter_mut().enumerate().map(release).collect();
        self.note_left_behind(&shares);
        let facts = std::mem::take(&mut self.new_facts);
        Some(Cut { through, shares, facts, more: until < limit, last })
    }

    /// A lost worker is a problem already. One that is only silent is not, until a cut passes it.
    fn note_left_behind(&mut self, shares: &[Share]) {
        let is_left_behind =
            |(share, lane): &(&Share, &Lane)| share.missing && lane.presence != Presence::Lost;
        if let Some((share, _)) = shares.iter().zip(&self.lanes).find(is_left_behind) {
            self.lose(ProblemKind::Unobserved, 1, |state| {
                format!(
                    "The analysis went on without {}, which was silent while another sender had \
                     to wait.",
                    state.catalog.worker(share.worker)
                )
            });
        }
    }
}
