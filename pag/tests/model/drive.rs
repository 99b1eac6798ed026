//! Running the dataflow over a list of records.

use std::sync::{Arc, Mutex};

use tautline_logformat::{LogRecord, Pair};
use tautline_pag::{Config, Graph, Output, Summary, Window};
use timely::dataflow::operators::{Inspect, Probe};
use timely::dataflow::{InputHandle, ProbeHandle};

#[derive(Clone, Copy)]
pub enum Batching {
    /// Everything in one step, in reverse.
    Whole,
    /// The input advances at random instants, as often as at every one.
    Random(u64),
    /// The input advances at every instant.
    Finest,
}

#[derive(Default)]
pub struct Answer {
    pub summary: Summary,
    pub windows: Vec<Window>,
    pub graphs: Vec<Arc<Graph>>,
}

pub fn analyse(
    records: &[LogRecord],
    config: &Config,
    threads: usize,
    batching: Batching,
) -> Answer {
    let mut records = records.to_vec();
    records.sort();
    let mut later_epochs: Vec<_> = records.iter().map(|record| record.epoch).collect();
    (1..records.len())
        .rev()
        .for_each(|i| later_epochs[i - 1] = later_epochs[i - 1].min(later_epochs[i]));
    if let Batching::Whole = batching {
        records.reverse();
    }
    let answer = Arc::new(Mutex::new(Answer::default()));
    let (shared, config) = (answer.clone(), config.clone());
    let run = timely::execute(timely::Config::process(threads), move |worker| {
        let (mut input, probe, answer) = (InputHandle::new(), ProbeHandle::new(), shared.clone());
        worker.dataflow(|scope| {
            let outputs = tautline_pag::analyze(input.to_stream(scope), &config);
            let collect = move |output: &Output| match output.clone() {
                Output::Summary(summary) => answer.lock().unwrap().summary = summary,
                Output::Window(window) => answer.lock().unwrap().windows.push(window),
                Output::Graph(graph) => answer.lock().unwrap().graphs.push(graph),
                _ => {}
            };
            outputs.inspect(collect).probe_with(&probe);
        });
        let (mut random, odds) = match batching {
            Batching::Whole => (fastrand::Rng::with_seed(0), 0.0),
            Batching::Finest => (fastrand::Rng::with_seed(0), 1.0),
            Batching::Random(seed) => {
                (fastrand::Rng::with_seed(seed), [0.4, 0.1, 0.03, 0.01][seed as usize % 4])
            }
        };
        for (index, record) in records.iter().enumerate() {
            let new_instant = index > 0 && records[index - 1].timestamp < record.timestamp;
            if random.f64() < odds && new_instant {
                input.advance_to(Pair(later_epochs[index], record.timestamp));
                worker.step_or_park_while(None, || probe.less_than(input.time()));
            }
            if index % threads == worker.index() {
                input.send(record.clone());
            }
        }
    });
    drop(run.unwrap());
    std::mem::take(&mut answer.lock().unwrap())
}
