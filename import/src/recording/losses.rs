//! Joining one worker's parts, and saying what is missing from them.

use std::path::Path;
use std::time::Duration;

use tautline_logformat::recording::{Block, Decoder};
use tautline_logformat::{Problem, ProblemKind};

use super::part::{Loss, Part, span};
use crate::tally::Tally;
use crate::trace::Place;

/// One worker's blocks, and its losses so far: the first of each kind stands for the rest.
struct Joined {
    worker: u64,
    blocks: Vec<Place>,
    tally: Tally,
}

/// The blocks of `parts`, which are one worker's and in order.
pub fn join(parts: &mut [Part], problems: &mut Vec<Problem>) -> Vec<Place> {
    let mut joined =
        Joined { worker: parts[0].header.worker, blocks: Vec::new(), tally: Tally::default() };
    let mut starts = Vec::new();
    for part in parts.iter_mut() {
        starts.push(joined.blocks.len());
        joined.blocks.append(&mut part.blocks);
    }
    let mut expected = 0;
    for (index, (part, &start)) in parts.iter().zip(&starts).enumerate() {
        if part.header.part > expected {
            joined.missing_parts(start, part, expected == 0);
        } else if index > 0
            && !says_why(&parts[index - 1], part, start - starts[index - 1])
            && joined.skips(start)
        {
            joined.damage(start, &parts[index - 1].path);
        }
        expected = part.header.part.saturating_add(1);
        let lost = index + 1 == parts.len() && !part.said_goodbye;
        for (before, loss) in &part.losses {
            let at = start + before;
            match loss {
                // Half a block is how a lost worker's stream usually ends.
                Loss::Damage if lost && at == joined.blocks.len() => {}
                Loss::Damage => joined.damage(at, &part.path),
                Loss::Dropped(gap) => joined.dropped(at, &part.path, gap.records),
            }
        }
        if lost {
            joined.lost(&part.path);
        }
    }
    problems.extend(joined.tally.into_problems());
    joined.blocks
}

/// Whether a loss is already known at the border of two parts. `earlier` has `blocks` blocks.
fn says_why(earlier: &Part, later: &Part, blocks: usize) -> bool {
    earlier.losses.last().is_some_and(|loss| loss.0 == blocks)
        || later.losses.first().is_some_and(|loss| loss.0 == 0)
}

impl Joined {
    /// Whether `seq_no` jumps before block `at`. Only that shows a part cut at a block's border.
    fn skips(&self, at: usize) -> bool {
        let records = |place: &Place| {
            let (mut bytes, mut events) = (Vec::new(), Vec::new());
            place.read(&mut bytes).ok()?;
            Decoder::new(self.worker)
                .decode(&Block::parse(&bytes)?, &mut events, &mut Vec::new())
                .ok()?;
            Some((events.first()?.seq_no, events.last()?.seq_no))
        };
        let before = self.blocks[..at].iter().rev().find_map(records);
        let after = self.blocks[at..].iter().find_map(records);
        let expected = before.map_or(0, |(_, last)| last.saturating_add(1));
        after.is_some_and(|(first, _)| first > expected)
    }

    fn missing_parts(&mut self, at: usize, next: &Part, oldest: bool) {
        let kind = if oldest { ProblemKind::DroppedRecords } else { ProblemKind::DamagedBlock };
        let advice = match oldest {
            true => "If a size cap deleted them, raise it to keep the whole run",
            false => "Give all of the worker's files",
        };
        self.report(at, kind, 1, |worker, when| {
            let (path, part) = (next.path.display(), next.header.part);
            format!(
                "Worker {worker}'s records are missing {when}: {path} is part {part} of its \
                 stream, and the part before is not there. {advice}."
            )
        });
    }

    fn damage(&mut self, at: usize, path: &Path) {
        self.report(at, ProblemKind::DamagedBlock, 1, |worker, when| {
            format!(
                "{} is damaged, and worker {worker}'s records may be missing {when}. Copy the \
                 file again, or record the run again.",
                path.display()
            )
        });
    }

    fn dropped(&mut self, at: usize, path: &Path, records: u64) {
        self.report(at, ProblemKind::DroppedRecords, records.max(1), |worker, when| {
            format!(
                "Worker {worker} dropped {records} records {when}, since they could not be \
                 written to {}. Record to a faster disk with more room, or raise the size cap.",
                path.display()
            )
        });
    }

    fn lost(&mut self, path: &Path) {
        self.report(self.blocks.len(), ProblemKind::LostWorker, 1, |worker, when| {
            format!(
                "Worker {worker}'s records are missing {when}: {} ends without a goodbye. Its \
                 process was interrupted or still runs, or the file was cut short.",
                path.display()
            )
        });
    }

    /// Marks a gap before block `at`, and counts it.
    fn report(
        &mut self,
        at: usize,
        kind: ProblemKind,
        count: u64,
        message: impl FnOnce(u64, String) -> String,
    ) {
        if let Some(before) = self.blocks[..at].last_mut() {
            before.gap_follows = true;
        }
        self.tally.add(kind, count, || message(self.worker, when(&self.blocks, at)));
    }
}

/// The time between the records on either side of block `at`'s start.
fn when(blocks: &[Place], at: usize) -> String {
    let since = |first: u64, time: u64| Duration::from_nanos(time.saturating_sub(first));
    match (span(&blocks[..at]), span(&blocks[at..])) {
        (Some((first, from)), Some((until, _))) => {
            let (from, until) = (since(first, from), since(first, until));
            format!("from {from:.3?} to {until:.3?} after its first record")
        }
        (Some((first, from)), None) => {
            format!("from {:.3?} after its first record", since(first, from))
        }
        (None, Some((first, last))) => format!("before its last {:.3?}", since(first, last)),
        (None, None) => "throughout".to_owned(),
    }
}
