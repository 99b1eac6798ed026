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
use tautline_logformat::Problem;
use tautline_pag::{Charge, Window};

use crate::alerts::{Alert, State};
use crate::catalog::{Catalog, short};
use crate::live::intake::{Health, Presence};
use crate::profile::slowness;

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
        (health, held_ns): (&Health, u64),
        catalog: &Catalog,
        problems: &[Problem],
    ) -> Result<String, fmt::Error> {
        let mut registry = Registry::with_prefix("tautline");
        let mut counter = |name, help, values: Vec<(Labels, f64)>| {
            let family = Family::<Labels, Counter<f64, AtomicU64>>::default();
            for (labels, value) in values {
                family.get_or_create(&labels).inc_by(value);
            }
            registry.register(name, help, family);
        };
        let windows =
            [false, true].map(|it| (label("complete", it), self.windows[usize::from(it)] as f64));
        counter("windows", "Windows that have closed", windows.into());
        counter("records", "Records that have arrived", vec![(Vec::new(), health.records as f64)]);
        let path = self.path_ns.iter().map(|(charge, &ns)| (place(charge, catalog), seconds(ns)));
        counter("critical_path_seconds", "Time on the windows' own paths", path.collect());
        let problems = problems.iter().map(|it| (label("kind", it.kind), it.count as f64));
        counter("problems", "Imperfections of the stream", problems.collect());
        let rules = || self.alerts.iter().map(|(rule, &counts)| (label("rule", rule), counts));
        counter(
            "alerts",
            "Alerts that have fired",
            rules().map(|it| (it.0, it.1.0 as f64)).collect(),
        );

        let mut gauge = |name, help, values: Vec<(Labels, f64)>| {
            let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
            for (labels, value) in values {
                family.get_or_create(&labels).inc_by(value);
            }
            registry.register(name, help, family);
        };
        let firing = rules().map(|(rule, (fired, resolved))| (rule, (fired - resolved) as f64));
        gauge("alerts_firing", "Alerts that have not resolved", firing.collect());
        let epoch = self.epoch.map(|epoch| (Vec::new(), epoch as f64));
        gauge("epoch", "The latest epoch to close", Vec::from_iter(epoch));
        let held = vec![(Vec::new(), seconds(held_ns))];
        gauge("epoch_open_seconds", "For how long the present epoch has been open", held);
        let states = health.workers.iter().map(|worker| match worker.presence {
            Presence::Awaited => ("awaited", 1.0),
            Presence::Connected(_) if worker.silent => ("silent", 1.0),
            Presence::Connected(_) => ("running", 1.0),
            Presence::Lost => ("lost", 1.0),
            Presence::Ended => ("ended", 1.0),
        });
        let none = ["awaited", "silent", "running", "lost", "ended"].map(|state| (state, 0.0));
        let states = states.chain(none).map(|(state, count)| (label("state", state), count));
        gauge("workers", "Workers in each state", states.collect());

        let help = "An epoch's latency, or its window's length where that is not known";
        registry.register("epoch_latency_seconds", help, self.latency);
        let mut text = String::new();
        encode(&mut text, &registry).map(|()| text)
    }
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
