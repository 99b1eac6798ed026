//! Where each window ends.
//!
//! An epoch closes at its last record on any worker. If epoch 0 ends at 8 ms on one worker and at
//! 10 ms on another, its window ends at 10 ms. That is known once every worker is past epoch 0.

use std::collections::BTreeMap;

use tautline_logformat::Sample;

use super::Bounds;
use super::inputs::Inputs;
use crate::config::nanos;
use crate::timeline::Close;
use crate::{Config, Windows};

/// The length of the windows that stand in while no epoch closes.
const STALLED_WINDOW: u64 = 1_000_000_000;

/// How far all the workers have come.
#[derive(Clone, Copy)]
pub(super) struct Reached {
    pub through: u64,
    /// Whether `through` is the end of the run.
    pub end: bool,
    pub next_epoch: Option<u64>,
}

pub(super) struct Closes {
    windows: Windows,
    /// The last record so far of each epoch that has no window yet.
    epochs: BTreeMap<u64, Close>,
    pub last_record: Option<Close>,
    inputs: Inputs,
    stalled: bool,
}

impl Closes {
    pub fn new(config: &Config) -> Self {
        let windows = match config.windows {
            Windows::EpochsInPieces(_) if config.keep_graph && !config.graph_in_pieces => {
                Windows::Epochs
            }
            windows => windows,
        };
        let (epochs, inputs) = Default::default();
        Self { windows, epochs, last_record: None, inputs, stalled: false }
    }

    pub fn add(&mut self, close: Close) {
        let keep_later = |known: &mut Close| {
            if (close.time, known.lane) > (known.time, close.lane) {
                *known = close;
            }
        };
        keep_later(self.last_record.get_or_insert(close));
        if !matches!(self.windows, Windows::Fixed(_)) {
            keep_later(self.epochs.entry(close.epoch).or_insert(close));
        }
    }

    pub fn add_input(&mut self, sample: &Sample) {
        if !matches!(self.windows, Windows::Fixed(_)) {
            self.inputs.add(sample);
        }
    }

    /// The window that begins at `start`, if its end is known and has been reached.
    pub fn next(&mut self, start: u64, reached: Reached) -> Option<Bounds> {
        let length = match self.windows {
            Windows::Fixed(length) => nanos(length).max(1),
            Windows::Epochs | Windows::EpochsInPieces(_) => u64::MAX,
            Windows::EpochsUnlessStalled(_) if self.stalled => STALLED_WINDOW,
            Windows::EpochsUnlessStalled(patience) => nanos(patience).max(1),
        };
        let latest = start.saturating_add(length);
        let piece_end = match self.windows {
            Windows::EpochsInPieces(length) => start.saturating_add(nanos(length).max(1)),
            _ => u64::MAX,
        };
        while let Some(entry) = self.epochs.first_entry()
            && reached.next_epoch.is_none_or(|next| *entry.key() < next)
            && entry.get().time <= reached.through.min(latest).min(piece_end)
        {
            let Close { epoch, time, lane } = entry.remove();
            if time > start {
                self.stalled = false;
                let input = self.inputs.take(epoch, time);
                let bounds = Bounds::at(time, Some(epoch));
                return Some(Bounds { closer: Some(lane), input, ..bounds });
            }
        }
        if let Some((&epoch, close)) = self.epochs.first_key_value()
            && reached.next_epoch.is_none_or(|next| epoch <= next)
            && piece_end < close.time
            && piece_end <= reached.through
        {
            return Some(Bounds { goes_on: true, ..Bounds::at(piece_end, Some(epoch)) });
        }
        if latest <= reached.through {
            self.stalled = true;
            return Some(Bounds::at(latest, None));
        }
        (reached.end && start < reached.through).then(|| Bounds::at(reached.through, None))
    }
}
