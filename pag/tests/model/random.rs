//! Seeded traces with no unmatched record: equal timestamps, 300 operators, activities that nest
//! and overlap, broadcasts, repeated keys, messages to oneself, capacity messages and epochs that
//! go back.

use std::time::Duration;

use tautline_logformat::ActivityType::*;
use tautline_logformat::EventType::{End, Received, Sent, Start};
use tautline_logformat::LogRecord;
use tautline_pag::Config;

/// The trace's unit of time. The long one puts some wakers past the limit of one second.
pub fn tick(seed: u64) -> u64 {
    if seed.is_multiple_of(5) { 250_000_000 } else { 1_000 }
}

pub fn trace(seed: u64) -> (Vec<LogRecord>, Config) {
    let mut random = fastrand::Rng::with_seed(seed);
    let stride = if seed.is_multiple_of(7) { 1 << 60 } else { 1 };
    let workers: Vec<u64> = (0..random.u64(1..=5)).map(|worker| worker * stride).collect();
    let record = |at: u64, worker, activity, event| {
        LogRecord::new(
            Duration::from_nanos(1_700_000_000_000_000_000 + at * tick(seed)),
            worker,
            activity,
            event,
        )
    };
    let (mut records, length) = (Vec::new(), random.u64(40..200));
    for &worker in &workers {
        let (mut now, mut open) = (random.u64(0..10), Vec::new());
        let stop = length - random.u64(0..2) * random.u64(0..length / 2);
        while now < stop || !open.is_empty() {
            if now < stop && random.usize(0..4) >= open.len() {
                let kinds = [
                    Scheduling,
                    Scheduling,
                    Processing,
                    Processing,
                    Spinning,
                    Waiting,
                    Serialization,
                    Busy,
                ];
                let activity = kinds[random.usize(..kinds.len())];
                let operator_id = (random.u8(..5) > 0)
                    .then(|| random.u64(..if seed.is_multiple_of(2) { 300 } else { 3 }));
                open.push(LogRecord { operator_id, ..record(now, worker, activity, Start) });
                records.extend(open.last().cloned());
            } else {
                let started = open.remove(if random.u8(..5) == 0 { 0 } else { open.len() - 1 });
                let (operator_id, length) =
                    (started.operator_id, random.bool().then(|| random.usize(..3)));
                records.push(LogRecord {
                    operator_id,
                    length,
                    ..record(now, worker, started.activity_type, End)
                });
            }
            now += [0, 0, 1, 1, 2, 3, 9][random.usize(..7)];
        }
    }
    for _ in 0..random.u64(..length * workers.len() as u64 / 4) {
        let (from, sent) = (workers[random.usize(..workers.len())], random.u64(..length));
        let activity = match random.bool() {
            true => DataMessage,
            false if seed % 11 < 4 && sent % 2 == 0 => Capacity,
            false => ControlMessage,
        };
        let to = (random.u8(..4) > 0).then(|| workers[random.usize(..workers.len())]);
        let (channel_id, correlator_id) =
            (random.bool().then_some(1), random.bool().then(|| random.u64(..40)));
        let end = |at, worker, event, remote_worker| LogRecord {
            remote_worker,
            channel_id,
            correlator_id,
            length: Some(2),
            ..record(at, worker, activity, event)
        };
        records.push(end(sent, from, Sent, to));
        for &worker in
            workers.iter().filter(|&&worker| to.map_or(worker != from, |to| to == worker))
        {
            let flight = [0, 1, 1, 2, 3, 5, 8, 25][random.usize(..8)];
            records.push(end(sent + flight, worker, Received, Some(from)));
        }
    }
    let (epoch_length, jitter) = (random.u64(2..60), random.u64(1..4));
    let first = records.iter().map(|record| record.timestamp).min().unwrap();
    for (record, seq_no) in records.iter_mut().zip(0..) {
        let at = (record.timestamp - first).as_nanos() as u64 / tick(seed);
        (record.seq_no, record.epoch) = (seq_no, at / epoch_length + random.u64(..jitter));
    }
    let mut config = Config::new(workers);
    config.horizon = Duration::from_nanos(30 * tick(seed));
    (records, config)
}
