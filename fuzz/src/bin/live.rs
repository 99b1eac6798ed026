//! What comes in on the live port: streams of either form, one connection after another.
//!
//! Most inputs check what the intake promises the analysis. The rest run the analysis itself, which
//! is much slower.

#![no_main]

use std::io::{self, BufReader, Read};
use std::sync::Arc;
use std::time::Duration;

use tautline_analysis::Options;
use tautline_analysis::live::analysis::LiveAnalysis;
use tautline_analysis::live::intake::{Intake, Segment};
use tautline_analysis::live::sources::{BlockStream, LineStream};
use tautline_analysis::pipeline::Origin;
use tautline_logformat::recording::MAGIC;
use tautline_pag::Output;

const NEXT_CONNECTION: &[u8] = b"\n---\n";
/// A sender waits once its queue is full, and here no other thread would make room.
const MOST_RECORDS: u64 = 8_000;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let intake = Intake::new(None, Arc::default(), Options::default());
    let mut promises = (!bytes.len().is_multiple_of(8)).then(Promises::default);
    let ends = memchr::memmem::find_iter(bytes, NEXT_CONNECTION).chain([bytes.len()]);
    let mut start = 0;
    for end in ends {
        // A stream that is refused closes only its own connection.
        let _ = connect(&bytes[start..end], &intake, promises.as_mut());
        start = end + NEXT_CONNECTION.len();
    }
    if intake.records() == 0 {
        return;
    }
    intake.finish();
    match &mut promises {
        Some(promises) => {
            assert!(promises.take_deliveries(&intake), "the last delivery never came")
        }
        None => {
            let mut analysis = LiveAnalysis::new(intake.clone(), None, false);
            let mut outputs = || analysis.outputs(Duration::from_secs(1)).unwrap();
            while !matches!(outputs().last(), Some(Output::Summary(_))) {}
        }
    }
    intake.problems();
});

fn connect(
    bytes: &[u8],
    intake: &Arc<Intake>,
    promises: Option<&mut Promises>,
) -> anyhow::Result<()> {
    if bytes.first() == MAGIC.first() {
        let bytes = &tautline_fuzz::sealed(bytes)[..];
        BlockStream::admit(Socket { bytes, intake, promises }, intake)?.read()
    } else {
        LineStream::admit(BufReader::new(Socket { bytes, intake, promises }), intake)?.read()
    }
}

/// Bytes that come a few at a time, with deliveries taken in between.
struct Socket<'a> {
    bytes: &'a [u8],
    intake: &'a Intake,
    promises: Option<&'a mut Promises>,
}

impl Read for Socket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(promises) = &mut self.promises {
            promises.take_deliveries(self.intake);
        }
        let most = if self.intake.records() > MOST_RECORDS { 0 } else { buffer.len().min(64) };
        self.bytes.read(&mut buffer[..most])
    }
}

/// For each worker, its clock's origin and the least timestamp and epoch that its next record may
/// have. It is empty until the run has started.
#[derive(Default)]
struct Promises(Vec<(Origin, u64, u64)>);

impl Promises {
    /// Checks each delivery that is ready, and tells whether the last has come.
    fn take_deliveries(&mut self, intake: &Intake) -> bool {
        intake.health(Duration::from_millis(300));
        if self.0.is_empty()
            && let Some(timebase) = intake.start().unwrap()
        {
            self.0.extend(timebase.origins.into_iter().map(|it| (it, it.timestamp(0), 0)));
        }
        while let Some(delivery) = intake.deliver() {
            for (excerpt, (origin, time, epoch)) in delivery.excerpts.iter().zip(&mut self.0) {
                for event in excerpt.segments.iter().flat_map(Segment::records) {
                    assert!(event.timestamp >= *time && event.epoch >= *epoch);
                    (*time, *epoch) = (event.timestamp, event.epoch);
                }
                *time = origin.timestamp(delivery.through).max(*time);
                *epoch = excerpt.next_epoch.max(*epoch);
            }
            if delivery.last {
                return true;
            }
        }
        false
    }
}
