//! An alert with its evidence.

use serde::Serialize;
use tautline_analysis::alerts;
use tautline_analysis::catalog::Catalog;

use super::Epoch;

#[derive(Serialize)]
pub struct Alert<'a> {
    #[serde(flatten)]
    alert: &'a alerts::Alert,
    window: Option<Epoch>,
}

impl<'a> Alert<'a> {
    pub fn new(alert: &'a alerts::Alert, catalog: &Catalog) -> Self {
        Self { alert, window: alert.window.as_ref().map(|window| Epoch::new(window, catalog)) }
    }
}
