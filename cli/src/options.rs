//! The flags that several commands share.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};
use tautline_analysis::Options;
use tautline_analysis::stored::{Cluster, Session};
use tautline_analysis::units::{parse_duration, parse_epoch_range, parse_positive_duration};

use crate::output;
use crate::progress::ProgressBar;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
}

/// How a trace is analysed.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Analysis")]
pub struct Analysis {
    /// Use fixed windows of this length instead of epochs, such as 1s
    #[arg(long, value_name = "LENGTH", value_parser = parse_positive_duration)]
    pub window: Option<Duration>,

    /// Leave out the run up to this time from its start, such as 2s
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub from: Option<Duration>,

    /// Leave out the run after this time from its start
    #[arg(long, value_name = "TIME", value_parser = parse_positive_duration)]
    pub to: Option<Duration>,

    /// Analyse only these epochs, both ends included: 10..50, 10.. or ..50
    #[arg(long, value_name = "RANGE", value_parser = parse_epoch_range, conflicts_with = "window")]
    pub epoch_range: Option<RangeInclusive<u64>>,

    /// How long a message waits for its match [default: 60s]
    #[arg(long, value_name = "LENGTH", value_parser = parse_positive_duration)]
    pub horizon: Option<Duration>,

    /// Take the timestamps as they are, even if messages arrive before they left
    #[arg(long)]
    pub no_clock_correction: bool,

    /// Keep the copies of a dataflow that is built again and again apart, instead of summing them
    #[arg(long)]
    pub each_dataflow: bool,

    /// Analysis threads [default: every core, for a large input]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub threads: Option<u16>,

    /// Spread the analysis over this many processes; process 0 prints the result
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    #[arg(requires_all = ["process", "hostfile"])]
    pub processes: Option<u16>,

    /// Which of those processes this is, from 0
    #[arg(long, value_name = "I", requires = "processes")]
    pub process: Option<u16>,

    /// One HOST:PORT a line for those processes; use a trusted network
    #[arg(long, value_name = "FILE", requires = "processes")]
    pub hostfile: Option<PathBuf>,

    /// How long to wait for a process that does not come or goes silent [default: 30s]
    #[arg(long, value_name = "LENGTH", value_parser = parse_positive_duration)]
    #[arg(requires = "processes")]
    pub peer_timeout: Option<Duration>,
}

impl Analysis {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        (options.window, options.horizon) = (self.window, self.horizon);
        (options.from, options.to) = (self.from, self.to);
        options.epoch_range.clone_from(&self.epoch_range);
        options.no_clock_correction = self.no_clock_correction;
        options.each_dataflow = self.each_dataflow;
        options.threads = self.threads.map(usize::from);
        options
    }

    /// Opens `inputs`, which hold one run. In a process other than 0 of a cluster this does not
    /// return: the process works for process 0, and exits when that has its answer.
    pub fn open(&self, inputs: &[PathBuf]) -> Result<Session> {
        let options = self.options();
        options.check()?;
        let cluster = match (self.processes, self.process, &self.hostfile) {
            (Some(count), Some(index), Some(hostfile)) => {
                let share = (index.into(), count.into());
                Cluster::connect(hostfile, share, self.peer_timeout, output::abort)?
            }
            _ => None,
        };
        if let Some(cluster) = cluster.as_ref().filter(|cluster| !cluster.leads()) {
            cluster.follow(inputs)?;
            output::exit(0);
        }
        Session::open(inputs, &options, cluster, Box::new(ProgressBar::default()))
    }
}
