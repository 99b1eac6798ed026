//! What workers state about an epoch's input.

use std::time::Duration;

use tautline_logformat::ActivityType::Processing;
use tautline_logformat::EventType::{End, Start};
use tautline_logformat::sample::Reading::{InputArrived, InputEnded, InputRecords};
use tautline_logformat::{LogRecord, Sample};
use tautline_pag::Config;

use crate::drive::{Batching, analyse_with_samples};

#[test]
fn latency_starts_at_the_arrival_or_else_at_the_last_end_of_input() {
    let record = |ns, epoch, event| LogRecord {
        epoch,
        ..LogRecord::new(Duration::from_nanos(1000 + ns), 0, Processing, event)
    };
    let records: Vec<_> =
        (0..3).flat_map(|e| [record(100 * e, e, Start), record(100 * e + 70, e, End)]).collect();
    let samples = [
        (10, 0, InputEnded(0)),
        (20, 0, InputArrived(0, 500)),
        (25, 1, InputArrived(0, 5)),
        (50, 1, InputEnded(0)),
        (60, 0, InputRecords(1, 3)),
        (110, 1, InputRecords(1, 4)),
        (110, 1, InputEnded(1)),
        (130, 0, InputEnded(1)),
        (210, 0, InputArrived(2, 30)),
    ]
    .map(|(ns, worker, reading)| Sample::new(1000 + ns, worker, reading));
    for batching in [Batching::Whole, Batching::Finest] {
        let answer = analyse_with_samples(&records, &samples, &Config::new([0, 1]), 2, batching);
        let inputs: Vec<_> = (answer.windows.iter())
            .map(|w| (w.latency_ns, w.queued_ns, w.last_input, w.input_records))
            .collect();
        let expected = [
            (Some(550), Some(530), Some((1, 40)), Some(0)),
            (Some(40), None, Some((0, 20)), Some(7)),
            (Some(90), Some(30), None, Some(0)),
        ];
        assert_eq!(inputs, expected);
    }
}
