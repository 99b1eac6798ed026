//! An example's command line, and the steps that every example takes.

use std::time::{Duration, Instant};

use clap::error::ErrorKind;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser};
use timely::dataflow::ProbeHandle;
use timely::worker::Worker;

use crate::floor::discard_logs;
use crate::{Cost, Input};

/// An example program.
pub struct Example {
    /// What it shows.
    pub about: &'static str,
    /// How many epochs it runs, unless `--epochs` says otherwise.
    pub epochs: u64,
    /// How many records an epoch has, unless `--batch` says otherwise.
    pub batch: u64,
    /// Its planted costs: an operator's name, and about how many microseconds a record takes there.
    pub costs: &'static [(&'static str, f64)],
}

#[derive(Parser)]
#[command(disable_help_flag = true)]
struct Flags {
    /// Worker threads in this process [default: 2, or 1 in each of several processes]
    #[arg(short = 'w', long, value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// Processes
    #[arg(short = 'n', long, default_value_t = 1)]
    processes: usize,
    /// Which of them this is
    #[arg(short, long, default_value_t = 0)]
    process: usize,
    /// A file with each process's HOST:PORT on a line
    #[arg(short, long)]
    hostfile: Option<String>,
    /// Wait in a loop on `step`, instead of parking
    #[arg(long)]
    spin: bool,
    /// Epochs to run
    #[arg(long)]
    epochs: Option<u64>,
    /// Records in an epoch
    #[arg(long)]
    batch: Option<u64>,
    /// Make a planted cost this many times cheaper
    #[arg(long, value_name = "OPERATOR=FACTOR", value_parser = speedup)]
    speedup: Vec<(String, f64)>,
    /// Spread the work evenly over the workers, in an example that does not
    #[arg(long)]
    even: bool,
    /// In a benchmark's workload, have timely log what any profiler needs, and throw it away
    #[arg(long)]
    discard_logs: bool,
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
}

fn speedup(text: &str) -> Result<(String, f64), &'static str> {
    let (name, factor) = text.rsplit_once('=').ok_or("expected OPERATOR=FACTOR")?;
    let factor = factor.parse().ok().filter(|factor| *factor > 0.0);
    Ok((name.to_owned(), factor.ok_or("the factor must be a number above zero")?))
}

impl Example {
    /// Reads the command line, and runs `program` on each worker.
    pub fn execute(self, program: fn(&mut Worker, &Run)) {
        self.execute_with(move |worker, run, &()| program(worker, run));
    }

    /// The same, for a program that has flags of its own.
    pub fn execute_with<Own: clap::Args + Send + Sync + 'static>(
        self,
        program: impl Fn(&mut Worker, &Run, &Own) + Send + Sync + 'static,
    ) {
        let mut command = Own::augment_args(Flags::command()).about(self.about);
        let matches = command.get_matches_mut();
        let flags = Flags::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        let own = Own::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        let mut costs: Vec<_> = self.costs.iter().map(|&(name, us)| Cost::new(name, us)).collect();
        for (name, factor) in &flags.speedup {
            let Some(cost) = costs.iter_mut().find(|cost| cost.name == name) else {
                let names: Vec<_> = self.costs.iter().map(|(name, _)| name).collect();
                let why = format!("{name:?} is not among the planted costs, which are {names:?}");
                command.error(ErrorKind::InvalidValue, why).exit()
            };
            *cost = cost.times(1.0 / factor);
        }
        let run = Run {
            epochs: flags.epochs.unwrap_or(self.epochs),
            batch: flags.batch.unwrap_or(self.batch),
            even: flags.even,
            spin: flags.spin,
            discard_logs: flags.discard_logs,
            costs,
        };

        let threads = flags.threads.unwrap_or(if flags.processes > 1 { 1 } else { 2 });
        let timely_flags = format!("-w {threads} -n {} -p {}", flags.processes, flags.process);
        let hosts = flags.hostfile.into_iter().flat_map(|file| ["-h".to_owned(), file]);
        let timely_flags = timely_flags.split(' ').map(str::to_owned).chain(hosts);
        if let Err(why) = timely::execute_from_args(timely_flags, move |w| program(w, &run, &own)) {
            command.error(ErrorKind::Io, why).exit()
        }
    }
}

/// How an example is to run.
pub struct Run {
    /// The number of epochs.
    pub epochs: u64,
    /// The records in each.
    pub batch: u64,
    /// Whether to spread the work evenly.
    pub even: bool,
    spin: bool,
    discard_logs: bool,
    costs: Vec<Cost>,
}

impl Run {
    /// Attaches to a benchmark's workload, unless `--discard-logs` is given.
    pub fn attach(&self, worker: &Worker) {
        if self.discard_logs {
            discard_logs(worker);
        } else {
            tautline_timely::attach(worker);
        }
    }

    /// The planted cost of this name, after any `--speedup`.
    ///
    /// # Panics
    ///
    /// If the example did not list it.
    pub fn cost(&self, name: &str) -> Cost {
        *self.costs.iter().find(|cost| cost.name == name).expect("a cost that the example lists")
    }

    /// This worker's share of an epoch's records.
    pub fn share(&self, worker: &Worker) -> impl Iterator<Item = u64> + use<> {
        let (index, peers) = (worker.index() as u64, worker.peers() as u64);
        self.batch * index / peers..self.batch * (index + 1) / peers
    }

    /// Steps, or parks, for as long as `pending` holds.
    pub fn step_while(&self, worker: &mut Worker, pending: impl FnMut() -> bool) {
        worker.step_or_park_while(self.spin.then_some(Duration::ZERO), pending);
    }

    /// Steps, or parks, until `deadline`.
    pub fn step_until(&self, worker: &mut Worker, deadline: Instant) {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            worker.step_or_park(Some(if self.spin { Duration::ZERO } else { left }));
        }
    }

    /// Ends the input's epoch, and waits until the dataflow is done with it.
    pub fn finish_epoch(&self, worker: &mut Worker, input: &mut Input, probe: &ProbeHandle<u64>) {
        input.advance_to(input.time() + 1);
        self.step_while(worker, || probe.less_than(input.time()));
    }

    /// Runs all the epochs, one after the other, with each worker feeding its share.
    pub fn feed(&self, worker: &mut Worker, mut input: Input, probe: &ProbeHandle<u64>) {
        for _ in 0..self.epochs {
            self.share(worker).for_each(|record| input.send(record));
            self.finish_epoch(worker, &mut input, probe);
        }
    }
}
