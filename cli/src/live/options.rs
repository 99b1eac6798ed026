//! The flags that `watch` and `attach` share.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use tautline_analysis::units::{self, parse_positive_duration};

use crate::alert_flags;
use crate::options::Format;
use crate::sampling::Sampling;

#[derive(Args)]
pub struct Options {
    /// Stop after this long, such as 30s
    #[arg(long, value_name = "LENGTH", value_parser = parse_positive_duration)]
    pub duration: Option<Duration>,

    /// Also save the stream as a recording, in a folder that holds none yet
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,

    /// Keep only the newest part of that recording, up to this size
    #[arg(long, value_name = "SIZE", default_value = "1GB", value_parser = parse_cap)]
    #[arg(requires = "output")]
    pub max_size: u64,

    #[command(flatten)]
    pub sampling: Sampling,

    /// How to print the results; json is one line for each window, and the summary last
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    /// Serve the dashboard and /metrics here [default: a free port on 127.0.0.1]
    #[arg(long, value_name = "HOST:PORT", help_heading = "Output")]
    pub dashboard: Option<String>,

    /// Serve no dashboard
    #[arg(long, conflicts_with = "dashboard", help_heading = "Output")]
    pub no_dashboard: bool,

    /// Exit with status 1 if the stream has any problem
    #[arg(long, help_heading = "Output")]
    pub strict: bool,

    /// Use fixed windows of this length instead of epochs, such as 1s
    #[arg(long, value_name = "LENGTH", value_parser = parse_window, help_heading = "Analysis")]
    pub window: Option<Duration>,

    /// How long a message waits for its match [default: 60s]
    #[arg(long, value_name = "LENGTH", value_parser = parse_positive_duration)]
    #[arg(help_heading = "Analysis")]
    horizon: Option<Duration>,

    /// Take the timestamps as they are, even if messages arrive before they left
    #[arg(long, help_heading = "Analysis")]
    no_clock_correction: bool,

    /// Keep the copies of a dataflow that is built again and again apart, instead of summing them
    #[arg(long, help_heading = "Analysis")]
    each_dataflow: bool,

    /// Analysis threads
    #[arg(long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256), help_heading = "Analysis")]
    threads: u16,

    #[command(flatten)]
    pub alerts: alert_flags::Args,

    /// Append each alert to this file, as a line of JSON
    #[arg(long, value_name = "FILE", help_heading = "Alerts")]
    pub alert_log: Option<PathBuf>,

    /// Post each alert to this URL, as JSON
    #[arg(long, value_name = "URL", help_heading = "Alerts")]
    pub webhook: Option<String>,

    /// Post each alert to this incoming webhook of Slack
    #[arg(long, value_name = "URL", help_heading = "Alerts")]
    pub slack: Option<String>,

    /// Send alerts to the Alertmanager at this URL, such as http://localhost:9093
    #[arg(long, value_name = "URL", help_heading = "Alerts")]
    pub alertmanager: Option<String>,
}

impl Options {
    pub(super) fn analysis(&self) -> tautline_analysis::Options {
        let mut options = tautline_analysis::Options::default();
        (options.window, options.horizon) = (self.window, self.horizon);
        options.no_clock_correction = self.no_clock_correction;
        options.each_dataflow = self.each_dataflow;
        options.threads = Some(self.threads.into());
        options
    }
}

fn parse_cap(text: &str) -> Result<u64, String> {
    let bytes = units::parse_size(text)?;
    if bytes < 1_000_000 { Err("it must be at least 1MB".into()) } else { Ok(bytes) }
}

fn parse_window(text: &str) -> Result<Duration, String> {
    let length = parse_positive_duration(text)?;
    let least = Duration::from_millis(1);
    if length < least { Err("it must be at least 1ms".into()) } else { Ok(length) }
}
