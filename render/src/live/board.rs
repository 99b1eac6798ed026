//! What the dashboard and `/metrics` show.
//!
//! The analysis keeps a [`Board`] up to date. The server's thread copies what a request needs from
//! it, and does the rest of the work alone.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;
use tautline_analysis::alerts::{Alert, State};
use tautline_analysis::live::intake::Health;
use tautline_logformat::Problem;
use tautline_pag::{Charge, Config, Graph, Wait, Window};

use super::history::History;
use super::metrics::Metrics;

/// The most alerts that the page lists.
const KEPT_ALERTS: usize = 100;

#[derive(Default)]
pub struct Board {
    /// The program's name and the settings, once a worker has come.
    pub run: Option<(String, Config)>,
    /// What the analysis has found wrong so far.
    pub problems: Vec<Problem>,
    pub health: Health,
    pub stall: Option<String>,
    /// For how long the present epoch has been open.
    pub held_ns: u64,
    pub history: History,
    pub metrics: Metrics,
    /// The newest first.
    pub alerts: VecDeque<Listed>,
}

#[derive(Clone, Serialize)]
pub struct Listed {
    id: u64,
    rule: String,
    message: String,
    fired_ns: u64,
    resolved_ns: Option<u64>,
}

impl Board {
    pub fn add_graph(&mut self, graph: Arc<Graph>) {
        self.history.add_graph(graph);
    }

    pub fn add_waits(&mut self, pairs: &[Wait], causes: &[(Charge, u64)]) {
        self.history.add_waits(pairs, causes);
    }

    pub fn add_window(&mut self, window: &Window, complete: bool, records: u64) {
        self.metrics.add_window(window, complete);
        self.history.add(window, records);
    }

    pub fn add_alert(&mut self, alert: &Alert) {
        self.metrics.add_alert(alert);
        if alert.state == State::Resolved {
            let fired = self.alerts.iter_mut().find(|listed| listed.id == alert.id);
            fired.into_iter().for_each(|listed| listed.resolved_ns = Some(alert.at_ns));
            return;
        }
        if self.alerts.len() == KEPT_ALERTS {
            let resolved = self.alerts.iter().rposition(|listed| listed.resolved_ns.is_some());
            self.alerts.remove(resolved.unwrap_or(KEPT_ALERTS - 1));
        }
        let (rule, message) = (alert.rule.clone(), alert.message.clone());
        let listed =
            Listed { id: alert.id, rule, message, fired_ns: alert.at_ns, resolved_ns: None };
        self.alerts.push_front(listed);
    }
}
