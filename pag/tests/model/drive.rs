//! Running the dataflow over a list of records.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tautline_logformat::{Event, LogRecord, Pair, Sample};
use tautline_pag::{Config, Graph, Output, Placement, Slice, Slicer, Summary, Window};
use timely::dataflow::operators::{Inspect, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};

/// Where the records are cut into slices.
#[derive(Clone, Copy)]
pub enum Batching {
    /// Nowhere.
    Whole,
    /// At random instants, as often as at every other one.
    Random(u64),
    /// At every instant.
    Finest,
}

#[derive(Default)]
pub struct Answer {
    pub summary: Summary,
    pub windows: Vec<Window>,
    pub graphs: Vec<Arc<Graph>>,
}

impl Answer {
    pub fn add(&mut self, output: &Output) {
        match output.clone() {
            Output::Summary(summary) => self.summary = summary,
            Output::Window(window) => self.windows.push(window),
            Output::Graph(graph) => self.graphs.push(graph),
            _ => {}
        }
    }
}

pub fn analyse(
    records: &[LogRecord],
    config: &Config,
    threads: usize,
    batching: Batching,
) -> Answer {
    analyse_with_samples(records, &[], config, threads, batching)
}

pub fn analyse_with_samples(
    records: &[LogRecord],
    samples: &[Sample],
    config: &Config,
    threads: usize,
    batching: Batching,
) -> Answer {
    let placement = Placement::in_turn(config, threads);
    let cuts = cut(records, samples, config, &placement, batching);
    let answer = Arc::new(Mutex::new(Answer::default()));
    let (shared, config) = (answer.clone(), config.clone());
    let run = timely::execute(timely::Config::process(threads), move |worker| {
        let (mut input, probe, answer) = (InputHandle::new(), ProbeHandle::new(), shared.clone());
        worker.dataflow(|scope| {
            tautline_pag::analyze_slices(input.to_stream(scope), &config, &placement)
                .inspect(move |output| answer.lock().unwrap().add(output))
                .probe_with(&probe);
        });
        for (index, slices) in cuts.iter().enumerate() {
            if index % threads == worker.index() {
                slices.iter().for_each(|slice| input.send(slice.clone()));
            }
            input.advance_to(Pair(0, Duration::from_micros(index as u64 + 1)));
            worker.step_or_park_while(None, || probe.less_than(input.time()));
        }
    });
    assert!(run.unwrap().join().iter().all(Result::is_ok));
    std::mem::take(&mut answer.lock().unwrap())
}

/// The slices of each cut.
fn cut(
    records: &[LogRecord],
    samples: &[Sample],
    config: &Config,
    placement: &Placement,
    batching: Batching,
) -> Vec<Vec<Slice>> {
    let mut records = records.to_vec();
    records.sort();
    let mut later_epochs: Vec<_> = records.iter().map(|record| record.epoch).collect();
    (1..records.len())
        .rev()
        .for_each(|i| later_epochs[i - 1] = later_epochs[i - 1].min(later_epochs[i]));
    let (mut random, odds) = match batching {
        Batching::Whole => (fastrand::Rng::with_seed(0), 0.0),
        Batching::Finest => (fastrand::Rng::with_seed(0), 1.0),
        Batching::Random(seed) => {
            (fastrand::Rng::with_seed(seed), [0.4, 0.1, 0.03, 0.01][seed as usize % 4])
        }
    };
    let (mut slicer, mut cuts) = (Slicer::new(config, placement), Vec::new());
    samples.iter().for_each(|sample| slicer.sample(sample.clone()));
    for (index, record) in records.iter().enumerate() {
        let new_instant = index > 0 && records[index - 1].timestamp < record.timestamp;
        if random.f64() < odds && new_instant {
            let workers = config.workers().iter();
            workers.for_each(|&worker| slicer.advance_epoch(worker, later_epochs[index]));
            cuts.push(slicer.cut(record.timestamp.as_nanos() as u64 - 1));
        }
        slicer.extend(record.local_worker, Event::from_record(record).as_slice());
    }
    cuts.push(slicer.finish());
    cuts
}
