//! What happened to a live run: its alerts, its stalls and how it ended.

use std::collections::VecDeque;

use serde::Serialize;
use tautline_analysis::alerts::{Alert, State};

/// The most alerts, and the most stalls, that the page lists.
const KEPT: usize = 100;

/// The lists have the newest first.
#[derive(Clone, Default, Serialize)]
pub struct Notices {
    pub(super) ending: Option<Ending>,
    /// The stall that is under way, in words.
    stall: Option<String>,
    stalls: VecDeque<Incident>,
    alerts: VecDeque<Incident>,
    /// How many stalls and alerts there have been, and how many of them the lists no longer have.
    incidents: u64,
    left_out: u64,
}

/// How a run ended.
#[derive(Clone, Serialize)]
pub struct Ending {
    pub kind: Outcome,
    pub message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Finished,
    /// The program gave a status other than 0, or the analysis could not go on.
    Failed,
    /// A signal ended the program.
    Killed,
    /// A worker's stream broke off, and nothing says why.
    Disconnected,
    /// The user ended the watching.
    Stopped,
}

/// An alert or a stall.
#[derive(Clone, Serialize)]
struct Incident {
    id: u64,
    rule: String,
    message: String,
    fired_ns: u64,
    resolved_ns: Option<u64>,
    /// For how long a stall has lasted.
    #[serde(skip)]
    held_ns: u64,
}

impl Notices {
    pub(super) fn add_alert(&mut self, alert: &Alert) {
        if alert.state == State::Resolved {
            let fired = self.alerts.iter_mut().find(|listed| listed.id == alert.id);
            return fired.into_iter().for_each(|listed| listed.resolved_ns = Some(alert.at_ns));
        }
        let (id, rule, message) = (alert.id, alert.rule.clone(), alert.message.clone());
        let (fired_ns, resolved_ns) = (alert.at_ns, None);
        self.incidents += 1;
        self.left_out += push(
            &mut self.alerts,
            Incident { id, rule, message, fired_ns, resolved_ns, held_ns: 0 },
        );
    }

    /// Takes the stall that is under way, if any. It began at `since_ns`, and has lasted `held_ns`.
    pub(super) fn set_stall(&mut self, stall: Option<&str>, since_ns: u64, held_ns: u64) {
        match (stall, self.stalls.front_mut().filter(|last| last.resolved_ns.is_none())) {
            (Some(message), Some(open)) => (open.message, open.held_ns) = (message.into(), held_ns),
            (None, Some(open)) => open.resolved_ns = Some(open.fired_ns + open.held_ns),
            (Some(message), None) => {
                let (id, rule, message) = (self.incidents, "Stall".into(), message.into());
                let (fired_ns, resolved_ns) = (since_ns, None);
                self.incidents += 1;
                self.left_out += push(
                    &mut self.stalls,
                    Incident { id, rule, message, fired_ns, resolved_ns, held_ns },
                );
            }
            (None, None) => {}
        }
        self.stall = stall.map(String::from);
    }

    /// Whether the run was stalled at this time.
    pub(super) fn was_stalled(&self, ns: u64) -> bool {
        self.stalls.iter().any(|it| it.fired_ns <= ns && it.resolved_ns.is_none_or(|end| ns < end))
    }
}

/// Adds `incident` to `list`, and returns how many left it. The oldest resolved one leaves first.
fn push(list: &mut VecDeque<Incident>, incident: Incident) -> u64 {
    let is_full = list.len() == KEPT;
    if is_full {
        list.remove(list.iter().rposition(|it| it.resolved_ns.is_some()).unwrap_or(KEPT - 1));
    }
    list.push_front(incident);
    is_full.into()
}
