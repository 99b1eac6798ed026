//! The flags that give rules: a file of them, and the common limits.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tautline_analysis::alerts::{Measure, Rule, Unit, read_rules};

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Alerts")]
#[group(id = "alerts")]
pub struct Args {
    /// A TOML file of alert rules
    #[arg(long, value_name = "FILE")]
    pub rules: Option<PathBuf>,

    /// Alert when an epoch's latency passes this, such as 100ms
    #[arg(long, value_name = "LENGTH", value_parser = |text: &str| Unit::Ns.parse(text))]
    max_epoch: Option<f64>,

    /// Alert when one activation of an operator lasts longer than this
    #[arg(long, value_name = "LENGTH", value_parser = |text: &str| Unit::Ns.parse(text))]
    max_activation: Option<f64>,

    /// Alert when a message is in flight for longer than this
    #[arg(long, value_name = "LENGTH", value_parser = |text: &str| Unit::Ns.parse(text))]
    max_flight: Option<f64>,

    /// Alert when no epoch closes for longer than this
    #[arg(long, value_name = "LENGTH", value_parser = |text: &str| Unit::Ns.parse(text))]
    max_stall: Option<f64>,

    /// Alert when one operator has more than this of a window's path, such as 60%
    #[arg(long, value_name = "PERCENT", value_parser = |text: &str| Unit::Share.parse(text))]
    max_share: Option<f64>,

    /// Alert when an operator's busiest worker has more than this many times the mean, such as 1.5
    #[arg(long, value_name = "RATIO", value_parser = |text: &str| Unit::Ratio.parse(text))]
    max_skew: Option<f64>,

    /// Alert when another operator becomes the bottleneck
    #[arg(long)]
    bottleneck_moves: bool,

    /// Alert when input comes faster than it is served
    #[arg(long)]
    falling_behind: bool,

    /// How many windows in a row those flags wait for [default: 1, and 5 for the bottleneck]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    hold: Option<u32>,
}

impl Args {
    /// The rules of the file, then those of the flags. There may be none. `fixed_windows` says
    /// whether the user chose `--window`.
    pub fn load(&self, fixed_windows: bool) -> Result<Vec<Rule>> {
        let flags = [
            ("--max-epoch", Measure::EpochLatency, self.max_epoch),
            ("--max-activation", Measure::Activation, self.max_activation),
            ("--max-flight", Measure::Flight, self.max_flight),
            ("--max-stall", Measure::NoProgress, self.max_stall),
            ("--max-share", Measure::PathShare, self.max_share),
            ("--max-skew", Measure::Skew, self.max_skew),
            ("--bottleneck-moves", Measure::BottleneckMoves, self.bottleneck_moves.then_some(0.0)),
            ("--falling-behind", Measure::FallingBehind, self.falling_behind.then_some(0.0)),
        ];
        let flagged: Vec<_> = (flags.into_iter())
            .filter_map(|(name, measure, level)| {
                Some(Rule::new(name.into(), measure, level?, self.hold))
            })
            .collect();
        if self.hold.is_some() && flagged.iter().all(|rule| rule.measure == Measure::NoProgress) {
            bail!("--hold needs a flag such as --max-epoch; in a file of rules, write `for = N`");
        }
        let mut rules = self.rules.as_deref().map(read_rules).transpose()?.unwrap_or_default();
        rules.extend(flagged);
        match rules.iter().find(|rule| fixed_windows && rule.measure.needs_epochs()) {
            Some(rule) => bail!("the rule {} is about epochs: leave out --window", rule.name),
            None => Ok(rules),
        }
    }
}
