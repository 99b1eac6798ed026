//! The run so far, for Prometheus.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::AtomicU64;

use foldhash::HashMap;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tautline_analysis::alerts::{Alert, State};
use tautline_analysis::catalog::{Catalog, short};
use tautline_analysis::live::intake::{Health, Presence};
use tautline_analysis::profile::slowness;
use tautline_logformat::Problem;
use tautline_pag::{Charge, Window};

type Labels = Vec<(&'static str, String)>;

#[derive(Clone)]
pub struct Metrics {
    /// The incomplete ones, and the complete.
    windows: [u64; 2],
    epoch: Option<u64>,
    latency: Histogram,
    path_ns: HashMap<Charge, u64>,
    /// For each rule, how often it has fired and resolved.
    alerts: BTreeMap<String, (u64, u64)>,
}

impl Default for Metrics {
    fn default() -> Self {
        let (windows, epoch, path_ns, alerts) = Default::default();
        let latency = Histogram::new(exponential_buckets(1e-4, 2.0, 20));
        Self { windows, epoch, latency, path_ns, alerts }
    }
}

impl Metrics {
    pub fn add_window(&mut self, window: &Window, complete: bool) {
        self.windows[usize::from(complete)] += 1;
        if window.epoch.is_some() {
            self.epoch = window.epoch;
            self.latency.observe(seconds(slowness(window)));
        }
        for usage in window.usage.iter().filter(|usage| usage.path_ns > 0) {
            *self.path_ns.entry(usage.charge).or_default() += usage.path_ns;
        }
    }

    pub fn add_alert(&mut self, alert: &Alert) {
        let (fired, resolved) = self.alerts.entry(alert.rule.clone()).or_default();
        *(if alert.state == State::Fired { fired } else { resolved }) += 1;
    }

    /// In the OpenMetrics text format. `held_ns` is for how long the present epoch has been open.
    pub fn encode(
        self,
        health: &Health,
        held_ns: u64,
        catalog: &Catalog,
        problems: &[Problem],
    ) -> Result<String, fmt::Error> {
        let windows =
            [false, true].map(|it| (label("complete", it), self.windows[usize::from(it)] as f64));
        let records = [(Labels::new(), health.records as f64)];
        let path = self.path_ns.iter().map(|(charge, &ns)| (place(charge, catalog), seconds(ns)));
        let problems = problems.iter().map(|it| (label("kind", it.kind), it.count as f64));
        let rules = self.alerts.iter().map(|(rule, &counts)| (label("rule", rule), counts));
        let fired = rules.clone().map(|(rule, (fired, _))| (rule, fired as f64));
        let firing = rules.map(|(rule, (fired, resolved))| (rule, (fired - resolved) as f64));
        let epoch = self.epoch.map(|epoch| (Labels::new(), epoch as f64));
        let held = [(Labels::new(), seconds(held_ns))];

        let mut all = Registry::with_prefix("tautline");
        all.register("windows", "Windows that have closed", counters(windows));
        all.register("records", "Records that have arrived", counters(records));
        all.register("critical_path_seconds", "Time on the windows' own paths", counters(path));
        all.register("problems", "Imperfections of the stream", counters(problems));
        all.register("alerts", "Alerts that have fired", counters(fired));
        all.register("alerts_firing", "Alerts that have not resolved", gauges(firing));
        all.register("epoch", "The latest epoch to close", gauges(epoch));
        let help = "For how long the present epoch has been open";
        all.register("epoch_open_seconds", help, gauges(held));
        all.register("workers", "Workers in each state", gauges(worker_states(health)));
        let help = "An epoch's latency, or its window's length where that is not known";
        all.register("epoch_latency_seconds", help, self.latency);
        let mut text = String::new();
        encode(&mut text, &all).map(|()| text)
    }
}

/// Values with the same labels add up, here and in [`gauges`].
fn counters(values: impl IntoIterator<Item = (Labels, f64)>) -> Family<Labels, Counter<f64>> {
    family(values, Counter::inc_by)
}

fn gauges(
    values: impl IntoIterator<Item = (Labels, f64)>,
) -> Family<Labels, Gauge<f64, AtomicU64>> {
    family(values, Gauge::inc_by)
}

fn family<M: Default>(
    values: impl IntoIterator<Item = (Labels, f64)>,
    add: fn(&M, f64) -> f64,
) -> Family<Labels, M> {
    let family = Family::<Labels, M>::default();
    for (labels, value) in values {
        add(&family.get_or_create(&labels), value);
    }
    family
}

/// Every state is there, even if no worker is in it.
fn worker_states(health: &Health) -> impl Iterator<Item = (Labels, f64)> {
    let states = health.workers.iter().map(|worker| match worker.presence {
        Presence::Awaited => "awaited",
        Presence::Connected(_) if worker.silent => "silent",
        Presence::Connected(_) => "running",
        Presence::Lost => "lost",
        Presence::Ended => "ended",
    });
    let all = ["awaited", "silent", "running", "lost", "ended"].into_iter();
    all.map(move |state| {
        (label("state", state), states.clone().filter(|it| *it == state).count() as f64)
    })
}

fn seconds(ns: u64) -> f64 {
    ns as f64 / 1e9
}

/// The library writes a value as it is given.
fn label(name: &'static str, value: impl ToString) -> Labels {
    vec![(name, value.to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))]
}

/// Operators of one name are one series, so that a program that keeps building dataflows does not
/// keep making new ones.
fn place(charge: &Charge, catalog: &Catalog) -> Labels {
    let labels = [
        Some(label("activity", charge.activity())),
        charge.operator().map(|operator| label("operator", short(&catalog.name(operator)))),
        charge.worker().map(|worker| label("worker", worker)),
    ];
    labels.into_iter().flatten().flatten().collect()
}
