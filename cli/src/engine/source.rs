//! One worker's records, with times from the start of the run.

use tautline_import::{Cursor, Error, Stream};
use tautline_pag::Run;

use super::plan::Plan;

pub struct Source<'a> {
    pub worker: u64,
    pub cursor: Cursor<'a>,
    /// What its clock read at the start of the run.
    start: i128,
    /// Where the run ends, if records follow.
    sample_end: Option<u64>,
}

impl<'a> Source<'a> {
    pub fn new(stream: &'a Stream, start: i128, plan: &Plan) -> Self {
        let mut cursor = stream.cursor();
        if let (true, Ok(start @ 1..)) = (plan.is_sample, u64::try_from(start)) {
            cursor.skip_to(start);
            // The real pass reports what is wrong with these records.
            let _ = cursor.read_through(start - 1);
        }
        Self {
            worker: stream.worker,
            cursor,
            start,
            sample_end: plan.is_sample.then(|| plan.length()),
        }
    }

    pub fn read(&mut self, through: u64) -> Result<Run, Error> {
        let goes_on = self.sample_end != Some(through);
        let Ok(through) = u64::try_from((self.start + i128::from(through)).min(u64::MAX.into()))
        else {
            return Ok(Run::new(self.worker, Vec::new(), Vec::new(), goes_on.then_some(0)));
        };
        let (mut events, mut samples) = self.cursor.read_through(through)?;
        let start = self.start as u64;
        events.iter_mut().for_each(|event| event.timestamp = event.timestamp.wrapping_sub(start));
        for sample in &mut samples {
            sample.timestamp =
                (i128::from(sample.timestamp.min(through)) - self.start).max(0) as u64;
        }
        Ok(Run::new(self.worker, events, samples, self.cursor.next_epoch().filter(|_| goes_on)))
    }
}
