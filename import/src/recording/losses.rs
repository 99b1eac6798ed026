//! Joining one worker's parts, and finding what is missing between them.

use tautline_logformat::Problem;
use tautline_logformat::recording::{Block, Decoder};

use super::part::{Part, span};
use crate::stream::{self, Loss, Medium};
use crate::tally::Tally;
use crate::trace::StoredBlock;

/// The blocks of `parts`, which are one worker's and in order. Its losses go to `problems`.
pub fn join(parts: &mut [Part], problems: &mut Vec<Problem>) -> Vec<StoredBlock> {
    let (worker, mut blocks, mut starts) = (parts[0].header.worker, Vec::new(), Vec::new());
    for part in parts.iter_mut() {
        starts.push(blocks.len());
        blocks.append(&mut part.blocks);
    }
    // Each loss comes with the number of blocks before it, and with the file that shows it.
    let (mut losses, mut expected) = (Vec::new(), 0);
    for (index, (part, &start)) in parts.iter().zip(&starts).enumerate() {
        let is_same_attempt = |other: &Part| other.header.attempt == part.header.attempt;
        let continues = parts[..index].last().is_some_and(is_same_attempt);
        if !continues {
            expected = 0;
        }
        if part.header.part > expected {
            let loss = if expected == 0 { Loss::BeforeFirstPart } else { Loss::BeforePart };
            losses.push((start, loss(part.header.part), &part.path));
        } else if continues
            && !has_loss_at_border(&parts[index - 1], part, start - starts[index - 1])
            && skips_records(worker, &blocks, start)
        {
            losses.push((start, Loss::Damage, &parts[index - 1].path));
        }
        expected = part.header.part.saturating_add(1);
        losses.extend(part.losses.iter().map(|(at, loss)| (start + at, loss.clone(), &part.path)));
        let end = starts.get(index + 1).copied().unwrap_or(blocks.len());
        if !parts.get(index + 1).is_some_and(is_same_attempt) && !part.said_goodbye {
            losses.push((end, Loss::NoGoodbye, &part.path));
        } else if part.ends_in_damage {
            losses.push((end, Loss::Damage, &part.path));
        }
    }

    let mut tally = Tally::default();
    for (at, loss, path) in losses {
        if let Some(before) = blocks[..at].last_mut() {
            before.gap_follows = true;
        }
        let when = stream::between(span(&blocks[..at]), span(&blocks[at..]));
        tally.add_problem(loss.problem(worker, Medium::File(path), &when));
    }
    problems.extend(tally.into_problems());
    blocks
}

/// Whether a loss is already known at the border of two parts. `earlier` has `blocks` blocks.
fn has_loss_at_border(earlier: &Part, later: &Part, blocks: usize) -> bool {
    earlier.ends_in_damage
        || earlier.losses.last().is_some_and(|loss| loss.0 == blocks)
        || later.losses.first().is_some_and(|loss| loss.0 == 0)
}

/// Whether `seq_no` jumps before block `at`. Nothing else shows that a file was cut short exactly
/// at the end of a block.
fn skips_records(worker: u64, blocks: &[StoredBlock], at: usize) -> bool {
    let numbers = |block: &StoredBlock| {
        let (mut bytes, mut events) = (Vec::new(), Vec::new());
        block.read(&mut bytes).ok()?;
        Decoder::new(worker).decode(&Block::parse(&bytes)?, &mut events, &mut Vec::new()).ok()?;
        Some((events.first()?.seq_no, events.last()?.seq_no))
    };
    let before = blocks[..at].iter().rev().find_map(numbers);
    let after = blocks[at..].iter().find_map(numbers);
    let expected = before.map_or(0, |(_, last)| last.saturating_add(1));
    after.is_some_and(|(first, _)| first > expected)
}
