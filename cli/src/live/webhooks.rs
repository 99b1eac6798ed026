//! Posting alerts, and the forms in which Slack and Alertmanager take them.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use tautline_analysis::alerts::{Alert, State};
use tautline_analysis::catalog::Catalog;
use tautline_logformat::recording::Header;
use ureq::http::Uri;

const TIMEOUT: Duration = Duration::from_secs(5);
const ALERTMANAGER_PATH: &str = "/api/v2/alerts";
/// Alertmanager takes an alert to be over unless it hears of it again, so those that fire are
/// sent this often. Each time they are good for four times as long, as Prometheus's own are.
pub const REMINDER: Duration = Duration::from_secs(30);

/// What posts JSON to `url`, which the user gave with `flag`.
pub fn poster(flag: &str, url: &str) -> Result<impl FnMut(&str) -> Result<()> + use<>> {
    let url =
        url.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let url =
        url.with_context(|| format!("{flag} must be a URL that begins with http:// or https://"))?;
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "the provider with post-quantum ciphers takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let config = ureq::Agent::config_builder().timeout_global(Some(TIMEOUT));
    let agent = ureq::Agent::from(config.max_redirects(0).http_status_as_error(false).build());
    Ok(move |body: &str| {
        let status = agent.post(&url).content_type("application/json").send(body)?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    })
}

/// An alert as a message for Slack.
pub fn slack(alert: &Alert, program: &str) -> String {
    let state = if alert.state == State::Fired { "fired" } else { "resolved" };
    let text = format!("{} {state} in {program}: {}", alert.rule, alert.message);
    // Slack reads these three as markup even in plain text, where `<!channel>` calls everyone.
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"text": text, "mrkdwn": false}).to_string()
}

/// The URL that takes alerts, from that of an Alertmanager with or without the path.
pub fn alertmanager_url(url: &str) -> String {
    format!("{}{ALERTMANAGER_PATH}", url.trim_end_matches('/').trim_end_matches(ALERTMANAGER_PATH))
}

/// The alerts that are firing, as Alertmanager has been told of them.
#[derive(Default)]
pub struct Firing(BTreeMap<u64, Posted>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Posted {
    /// Alertmanager knows an alert by these, so they stay as they were when it fired.
    labels: BTreeMap<&'static str, String>,
    annotations: Value,
    starts_at: String,
    ends_at: String,
}

impl Firing {
    /// Notes `alert`, and returns the request that tells Alertmanager of it. `fields` are its JSON.
    pub fn add(
        &mut self,
        alert: &Alert,
        fields: &Value,
        run: &Header,
        catalog: &Catalog,
    ) -> String {
        let mut posted = self.0.remove(&alert.id).unwrap_or_else(|| Posted {
            labels: labels(alert, fields, run, catalog),
            annotations: json!({"summary": alert.message}),
            starts_at: from_now(Duration::ZERO),
            ends_at: String::new(),
        });
        let fires = alert.state == State::Fired;
        posted.ends_at = from_now(if fires { 4 * REMINDER } else { Duration::ZERO });
        let request = json!([posted]).to_string();
        if fires {
            self.0.insert(alert.id, posted);
        }
        request
    }

    /// The request that keeps them firing, if there are any.
    pub fn reminder(&mut self) -> Option<String> {
        self.0.values_mut().for_each(|posted| posted.ends_at = from_now(4 * REMINDER));
        (!self.0.is_empty()).then(|| json!(Vec::from_iter(self.0.values())).to_string())
    }
}

fn labels(
    alert: &Alert,
    fields: &Value,
    run: &Header,
    catalog: &Catalog,
) -> BTreeMap<&'static str, String> {
    let mut labels = BTreeMap::from([
        ("alertname", alert.rule.clone()),
        ("program", run.program.clone()),
        ("run", run.run.clone()),
        ("measure", fields["measure"].as_str().unwrap_or_default().into()),
    ]);
    labels.extend(fields["operator"].as_u64().map(|id| ("operator", catalog.title(id))));
    for name in ["worker", "from", "to"] {
        labels.extend(fields[name].as_u64().map(|id| (name, id.to_string())));
    }
    labels.retain(|_, value| !value.is_empty());
    labels
}

fn from_now(later: Duration) -> String {
    humantime::format_rfc3339_nanos(SystemTime::now() + later).to_string()
}
