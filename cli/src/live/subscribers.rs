//! Alerts for programs: a file of JSON Lines, and a webhook.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tautline_analysis::live::intake::Intake;
use tautline_analysis::units::counted;
use ureq::http::Uri;

use super::Options;
use super::outlet::Outlet;
use crate::output;

const WEBHOOK_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Subscribers {
    /// Each with what the user is told that it is.
    outlets: Vec<(String, Outlet<Arc<str>>)>,
    intake: Arc<Intake>,
}

impl Subscribers {
    pub fn new(options: &Options, intake: &Arc<Intake>) -> Result<Self> {
        let mut subscribers = Self { outlets: Vec::new(), intake: intake.clone() };
        if let Some(url) = &options.webhook {
            // The rest of the URL is often a secret.
            subscribers.add("the webhook".into(), webhook(url)?);
        }
        if let Some(path) = &options.alert_log {
            output::ensure_not_input(path, options.alerts.rules.as_slice())?;
            subscribers.add(path.display().to_string(), log(path)?);
        }
        Ok(subscribers)
    }

    /// Queues an alert's JSON for each of them.
    pub fn publish(&mut self, alert: &str) {
        let alert = Arc::<str>::from(alert);
        for (name, outlet) in &mut self.outlets {
            if !outlet.offer(alert.clone()) {
                self.intake.complain(format!("{name} does not keep up, and misses alerts"));
            }
        }
    }

    /// Gives them until `deadline` for what is queued, and says what each has missed.
    pub fn close(self, deadline: Instant) -> Vec<String> {
        let close = |(name, outlet): (String, Outlet<_>)| {
            let missed = outlet.close(deadline);
            (missed > 0).then(|| format!("{} did not reach {name}", counted(missed, "alert")))
        };
        self.outlets.into_iter().filter_map(close).collect()
    }

    fn add(&mut self, name: String, mut send: impl FnMut(&str) -> Result<()> + Send + 'static) {
        let (intake, failed) = (self.intake.clone(), format!("cannot send an alert to {name}"));
        let complain = move |error: anyhow::Error| intake.complain(format!("{failed}: {error}"));
        let deliver = move |alert: Arc<str>| send(&alert).map_err(&complain).is_ok();
        self.outlets.push((name, Outlet::new(deliver)));
    }
}

fn log(path: &Path) -> Result<impl FnMut(&str) -> Result<()> + use<>> {
    let file = File::options().create(true).append(true).open(path);
    let mut file = file.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(move |alert: &str| {
        let whole = file.metadata()?.len();
        let written = file.write_all(format!("{alert}\n").as_bytes());
        // A full disk must not leave half a line for the next alert to run into.
        Ok(written.inspect_err(|_| drop(file.set_len(whole)))?)
    })
}

fn webhook(url: &str) -> Result<impl FnMut(&str) -> Result<()> + use<>> {
    let url =
        url.parse::<Uri>().ok().filter(|url| matches!(url.scheme_str(), Some("http" | "https")));
    let url = url.context("--webhook must be a URL that begins with http:// or https://")?;
    // This fails only if a provider is installed already.
    #[allow(deprecated, reason = "the provider with post-quantum ciphers takes minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let config = ureq::Agent::config_builder().timeout_global(Some(WEBHOOK_TIMEOUT));
    let agent = ureq::Agent::from(config.max_redirects(0).http_status_as_error(false).build());
    Ok(move |alert: &str| {
        let status = agent.post(&url).content_type("application/json").send(alert)?.status();
        ensure!(status.is_success(), "it answered {status}");
        Ok(())
    })
}
