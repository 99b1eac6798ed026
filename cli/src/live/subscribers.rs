//! Where alerts go besides the terminal and the page: a file of JSON Lines, and webhooks.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;
use tautline_analysis::alerts::Alert;
use tautline_analysis::live::intake::Intake;
use tautline_analysis::units::counted;
use tautline_logformat::recording::Header;

use super::Options;
use super::outlet::Outlet;
use super::webhooks::{self, Firing, REMINDER, poster};
use crate::output;

pub struct Subscribers {
    all: Vec<Subscriber>,
    intake: Arc<Intake>,
    reminded: Instant,
}

struct Subscriber {
    /// What the user is told that it is. Never its URL, which is often a secret.
    name: String,
    form: Form,
    outlet: Outlet<String>,
}

/// How a subscriber takes alerts.
enum Form {
    Json,
    Slack,
    Alertmanager(Firing),
}

impl Subscribers {
    pub fn new(options: &Options, intake: &Arc<Intake>) -> Result<Self> {
        let mut subscribers =
            Self { all: Vec::new(), intake: intake.clone(), reminded: Instant::now() };
        if let Some(url) = &options.webhook {
            subscribers.add("the webhook", Form::Json, poster("--webhook", url)?);
        }
        if let Some(url) = &options.slack {
            subscribers.add("Slack", Form::Slack, poster("--slack", url)?);
        }
        if let Some(url) = &options.alertmanager {
            let post = poster("--alertmanager", &webhooks::alertmanager_url(url))?;
            subscribers.add("Alertmanager", Form::Alertmanager(Firing::default()), post);
        }
        if let Some(path) = &options.alert_log {
            output::ensure_not_input(path, options.alerts.rules.as_slice())?;
            subscribers.add(&path.display().to_string(), Form::Json, log(path)?);
        }
        Ok(subscribers)
    }

    /// Queues `alert` of `run` for each of them. `line` is the alert with its evidence.
    pub fn publish(&mut self, alert: &Alert, line: &impl Serialize, run: &Header) -> Result<()> {
        for subscriber in &mut self.all {
            let message = match &mut subscriber.form {
                Form::Json => serde_json::to_string(line)?,
                Form::Slack => webhooks::slack(alert, super::title(run)),
                Form::Alertmanager(firing) => {
                    firing.add(alert, &serde_json::to_value(alert)?, run, &self.intake.catalog())
                }
            };
            subscriber.offer(message, &self.intake);
        }
        Ok(())
    }

    /// Reminds Alertmanager of the alerts that still fire, when that is due.
    pub fn tick(&mut self) {
        if self.reminded.elapsed() < REMINDER {
            return;
        }
        self.reminded = Instant::now();
        for subscriber in &mut self.all {
            if let Form::Alertmanager(firing) = &mut subscriber.form
                && let Some(reminder) = firing.reminder()
            {
                subscriber.offer(reminder, &self.intake);
            }
        }
    }

    /// Gives them until `deadline` for what is queued, and says what each has missed.
    pub fn close(self, deadline: Instant) -> Vec<String> {
        let close = |Subscriber { name, outlet, .. }| {
            let missed = outlet.close(deadline);
            (missed > 0).then(|| format!("{} did not reach {name}", counted(missed, "alert")))
        };
        self.all.into_iter().filter_map(close).collect()
    }

    fn add(
        &mut self,
        name: &str,
        form: Form,
        mut send: impl FnMut(&str) -> Result<()> + Send + 'static,
    ) {
        let (intake, failed) = (self.intake.clone(), format!("cannot send an alert to {name}"));
        let complain = move |error: anyhow::Error| intake.complain(format!("{failed}: {error}"));
        let deliver = move |alert: String| send(&alert).map_err(&complain).is_ok();
        self.all.push(Subscriber { name: name.into(), form, outlet: Outlet::new(deliver) });
    }
}

impl Subscriber {
    fn offer(&mut self, message: String, intake: &Intake) {
        if !self.outlet.offer(message) {
            intake.complain(format!("{} does not keep up, and misses alerts", self.name));
        }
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
