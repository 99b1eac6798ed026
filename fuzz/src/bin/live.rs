//! What comes in on the live port: streams of either form, one connection after another.
//!
//! Most inputs check what the intake promises the analysis. The rest run the analysis itself, which
//! is much slower.

#![no_main]

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use cli::live::analysis::Analysis;
use cli::live::intake::{Intake, Piece};
use cli::live::sources::{blocks, lines};
use cli::*;
use tautline_logformat::recording::MAGIC;
use tautline_pag::{Config, Output};

/// The command has no library, so its modules are compiled here again.
#[path = "../../../cli/src"]
#[allow(dead_code, unused_imports)]
mod cli {
    pub mod catalog;
    pub mod folder;
    pub mod units;

    /// In place of the command's, which would keep a panic from the fuzzer.
    pub mod panics {
        pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
            mutex.lock().unwrap()
        }
    }

    pub mod engine {
        mod clocks;
        mod outline;

        pub use clocks::{Shift, shifts};
    }

    pub mod live {
        pub mod analysis;
        pub mod intake;
        mod open;
        mod save;
        mod secret;

        pub mod sources {
            pub mod blocks;
            pub mod lines;
        }
    }
}

const NEXT_CONNECTION: &[u8] = b"\n---\n";
/// A sender waits once its lane is full, and here no other thread would make room.
const MOST_RECORDS: u64 = 8_000;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let intake = Intake::new(None, Arc::default(), 1_000_000_000);
    let mut promises = (!bytes.len().is_multiple_of(8)).then(Promises::default);
    let ends = memchr::memmem::find_iter(bytes, NEXT_CONNECTION).chain([bytes.len()]);
    let mut start = 0;
    for end in ends {
        // A stream that is refused closes only its own connection.
        let _ = connect(&bytes[start..end], &intake, promises.as_mut());
        start = end + NEXT_CONNECTION.len();
    }
    let Some(run) = intake.run() else { return };
    intake.finish();
    match &mut promises {
        Some(promises) => assert!(promises.take_cuts(&intake), "the last cut never came"),
        None => {
            let config = Config::new(0..run.workers);
            let analysis = Analysis::start(config, 1, intake.clone(), None).unwrap();
            assert!(analysis.outputs.iter().flatten().any(|it| matches!(it, Output::Summary(_))));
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
        blocks::Stream::admit(Socket { bytes, intake, promises }, intake)?.read()
    } else {
        lines::Stream::admit(BufReader::new(Socket { bytes, intake, promises }), intake)?.read()
    }
}

/// Bytes that come a few at a time, with cuts taken in between.
struct Socket<'a> {
    bytes: &'a [u8],
    intake: &'a Intake,
    promises: Option<&'a mut Promises>,
}

impl Read for Socket<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(promises) = &mut self.promises {
            promises.take_cuts(self.intake);
        }
        let most = if self.intake.records() > MOST_RECORDS { 0 } else { buffer.len().min(64) };
        self.bytes.read(&mut buffer[..most])
    }
}

/// For each worker, the least time and epoch that its next record may have.
#[derive(Default)]
struct Promises(Vec<(u64, u64)>);

impl Promises {
    /// Checks each cut that is ready, and tells whether the last has come.
    fn take_cuts(&mut self, intake: &Intake) -> bool {
        while let Some(cut) = intake.cut() {
            self.0.resize(cut.shares.len(), (0, 0));
            for (share, (time, epoch)) in cut.shares.iter().zip(&mut self.0) {
                for piece in &share.pieces {
                    let Piece::Records(events) = piece else { continue };
                    for event in events {
                        assert!(event.timestamp >= *time && event.epoch >= *epoch);
                        (*time, *epoch) = (event.timestamp, event.epoch);
                    }
                }
                (*time, *epoch) = (cut.through.max(*time), share.next_epoch.max(*epoch));
            }
            if cut.last {
                return true;
            }
        }
        false
    }
}
