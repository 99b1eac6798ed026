//! One figure of both runs, as a row of a table.

use tautline_analysis::diff::comparison::Change;
use tautline_analysis::units::duration;

pub struct Row {
    pub title: String,
    pub change: Change,
    pub verdict: Verdict,
    /// How its time changed on all workers, on the path or off it.
    pub own_work: Option<String>,
    /// The time that a full bar stands for.
    pub scale_ns: u64,
}

#[derive(Clone, Copy)]
pub enum Verdict {
    Same,
    WithinNoise,
    More,
    Less,
    /// Only one run has the operator, which no noise explains.
    Added,
    Removed,
}

impl Verdict {
    /// 1 or -1 where the time really grew or shrank, and otherwise 0.
    pub fn direction(self) -> i64 {
        match self {
            Self::Same | Self::WithinNoise => 0,
            Self::More | Self::Added => 1,
            Self::Less | Self::Removed => -1,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::WithinNoise => "within noise",
            Self::More => "more",
            Self::Less => "less",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }
}

impl Row {
    pub fn new(title: String, change: Change) -> Self {
        let verdict = match change.change_ns {
            0 => Verdict::Same,
            _ if change.within_noise => Verdict::WithinNoise,
            1.. => Verdict::More,
            _ => Verdict::Less,
        };
        let scale_ns = change.before_ns.max(change.after_ns);
        Self { title, change, verdict, own_work: None, scale_ns }
    }

    pub fn cells(&self) -> Vec<String> {
        let Change { before_ns, after_ns, change_ns, change, noise_ns, machine_ns, .. } =
            self.change;
        let relative =
            change.filter(|_| change_ns != 0).map(|it| format!(" ({:+.0}%)", it * 100.0));
        let cells = [
            self.title.clone(),
            duration(before_ns),
            duration(after_ns),
            signed(change_ns) + &relative.unwrap_or_default(),
            noise_ns.map_or("unknown".into(), |ns| format!("±{}", duration(ns + machine_ns))),
            self.verdict.word().into(),
        ];
        cells.into_iter().chain(self.own_work.clone()).collect()
    }
}

pub fn signed(ns: i64) -> String {
    let sign = match ns {
        ..0 => "-",
        0 => "",
        1.. => "+",
    };
    format!("{sign}{}", duration(ns.unsigned_abs()))
}
