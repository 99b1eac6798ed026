//! One rule: what it measures, of what, and when that is too much.

use serde::{Deserialize, Serialize};

use super::selector::Selector;
use crate::units::{self, parse_percent, parse_positive_duration};

#[derive(Clone, Debug)]
pub struct Rule {
    pub name: String,
    pub measure: Measure,
    pub select: Selector,
    pub(super) per: Per,
    /// It fires above this, in the measure's unit.
    pub(super) level: f64,
    /// It resolves at or below this.
    pub(super) resolve_level: f64,
    /// How many windows in a row it takes to fire, and to resolve.
    pub(super) hold: u32,
    pub(super) resolve_hold: u32,
}

impl Rule {
    pub fn new(name: String, measure: Measure, level: f64, hold: Option<u32>) -> Self {
        // Near-equal operators swap places from one window to the next.
        let usual_hold = if measure == Measure::BottleneckMoves { 5 } else { 1 };
        Self {
            name,
            measure,
            select: Selector::default(),
            per: measure.subjects()[0],
            level,
            resolve_level: level,
            hold: hold.unwrap_or(usual_hold),
            resolve_hold: usual_hold,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    EpochLatency,
    Activation,
    Flight,
    NoProgress,
    PathShare,
    Skew,
    BottleneckMoves,
    FallingBehind,
}

/// What a rule has one alert for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Per {
    Operator,
    Worker,
    Link,
    /// Everything selected, taken together.
    Total,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Ns,
    Share,
    Ratio,
}

impl Measure {
    pub fn unit(self) -> Unit {
        match self {
            Self::EpochLatency | Self::Activation | Self::Flight | Self::NoProgress => Unit::Ns,
            Self::FallingBehind => Unit::Ns,
            Self::PathShare | Self::BottleneckMoves => Unit::Share,
            Self::Skew => Unit::Ratio,
        }
    }

    /// What it can be taken of, the default first.
    pub fn subjects(self) -> &'static [Per] {
        match self {
            Self::EpochLatency | Self::NoProgress | Self::FallingBehind => &[Per::Total],
            Self::Activation => &[Per::Operator, Per::Worker, Per::Total],
            Self::Flight => &[Per::Link, Per::Total],
            Self::PathShare => &[Per::Operator, Per::Worker, Per::Link, Per::Total],
            Self::Skew => &[Per::Operator, Per::Total],
            Self::BottleneckMoves => &[Per::Operator, Per::Worker, Per::Link],
        }
    }

    /// Whether it is about when epochs close, which fixed windows do not tell.
    pub fn needs_epochs(self) -> bool {
        matches!(self, Self::EpochLatency | Self::NoProgress | Self::FallingBehind)
    }
}

impl Unit {
    pub fn parse(self, text: &str) -> Result<f64, String> {
        let text = text.trim();
        match self {
            Self::Ns => Ok(units::nanos(parse_positive_duration(text)?) as f64),
            Self::Share => Some(parse_percent(text)?)
                .filter(|share| *share < 1.0)
                .ok_or("a share never passes 100%, so it must be less than that".into()),
            Self::Ratio => (text.trim_end_matches('x').parse().ok())
                .filter(|ratio: &f64| ratio.is_finite() && *ratio >= 1.0)
                .ok_or("a skew is a number such as 1.5, and at least 1, which is even".into()),
        }
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::Ns => units::duration(value as u64),
            Self::Share => units::percent(value),
            Self::Ratio => format!("{value:.2}"),
        }
    }
}
