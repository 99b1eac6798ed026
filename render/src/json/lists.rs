//! The four lists of a path or a participation.

use std::collections::BTreeSet;

use serde::Serialize;
use tautline_analysis::catalog::Catalog;
use tautline_analysis::profile::Breakdown;
use tautline_logformat::ActivityType;
use tautline_pag::{Charge, Usage};

#[derive(Clone, Serialize)]
pub struct Lists {
    by_operator: Vec<Entry>,
    by_worker: Vec<Entry>,
    by_activity: Vec<Entry>,
    by_link: Vec<Entry>,
}

#[derive(Clone, Serialize)]
struct Entry {
    #[serde(flatten)]
    subject: Subject,
    #[serde(flatten)]
    amount: Amount,
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
enum Subject {
    Operator { id: u64, name: String, scopes: Vec<String> },
    Worker { worker: u64 },
    Activity { activity: ActivityType },
    Link { from: u64, to: u64 },
}

#[derive(Clone, Serialize)]
#[serde(untagged)]
enum Amount {
    Time {
        ns: u64,
    },
    Share {
        share: f64,
    },
    /// With the share divided by the number of workers that ran the operator.
    OperatorShare {
        share: f64,
        share_per_worker: f64,
    },
}

impl Lists {
    pub fn path(usage: &[Usage], catalog: &Catalog) -> Self {
        Self::new(Breakdown::of_path(usage), catalog, |_, ns| Amount::Time { ns })
    }

    pub fn times(parts: &[(Charge, u64)], catalog: &Catalog) -> Self {
        Self::new(Breakdown::new(parts.iter().copied()), catalog, |_, ns| Amount::Time { ns })
    }

    pub fn participation(usage: &[Usage], catalog: &Catalog) -> Self {
        let ran: BTreeSet<_> = usage
            .iter()
            .filter_map(|usage| usage.charge.operator().zip(usage.charge.worker()))
            .collect();
        Self::new(Breakdown::of_participation(usage), catalog, |operator, share| match operator {
            Some(id) => Amount::OperatorShare {
                share,
                share_per_worker: share / ran.range((id, 0)..=(id, u64::MAX)).count() as f64,
            },
            None => Amount::Share { share },
        })
    }

    fn new<V>(
        breakdown: Breakdown<V>,
        catalog: &Catalog,
        amount: impl Fn(Option<u64>, V) -> Amount,
    ) -> Self {
        let entry = |subject, value| Entry { subject, amount: amount(None, value) };
        let operator = |(id, value)| Entry {
            subject: Subject::Operator { id, name: catalog.name(id), scopes: catalog.scopes(id) },
            amount: amount(Some(id), value),
        };
        Self {
            by_operator: breakdown.by_operator.into_iter().map(operator).collect(),
            by_worker: breakdown
                .by_worker
                .into_iter()
                .map(|(worker, value)| entry(Subject::Worker { worker }, value))
                .collect(),
            by_activity: breakdown
                .by_activity
                .into_iter()
                .map(|(activity, value)| entry(Subject::Activity { activity }, value))
                .collect(),
            by_link: breakdown
                .by_link
                .into_iter()
                .map(|((from, to), value)| entry(Subject::Link { from, to }, value))
                .collect(),
        }
    }
}
