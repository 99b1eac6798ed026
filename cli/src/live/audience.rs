//! Showing windows, stalls and alerts as they come, and the summary at the end.

use std::io::{self, BufWriter, Stdout, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tautline_analysis::alerts::{Alert, Evaluator, Rule};
use tautline_analysis::catalog::Catalog;
use tautline_analysis::findings::Advice;
use tautline_analysis::live::intake::{Health, Intake};
use tautline_analysis::live::stall::{Cause, Progress, Stall};
use tautline_analysis::profile::{Profile, Tally};
use tautline_analysis::units::{counted, nanos};
use tautline_logformat::recording::Header;
use tautline_pag::{Config, Output, Summary, Window, Windows};
use tautline_render::live::status::{Recent, Status};
use tautline_render::live::{Dashboard, Ending};
use tautline_render::{json, text};

use super::Options;
use super::dashboard::Server;
use super::subscribers::Subscribers;
use super::terminal::Terminal;
use crate::options::Format;
use crate::{messages, output};

const STATUS_BEAT: Duration = Duration::from_secs(1);
/// How far back the history goes for the dashboard, and for the terminal alone.
const LONG_REACH: Duration = Duration::from_secs(15 * 60);
const SHORT_REACH: Duration = Duration::from_secs(10);
/// How long the subscribers get at the end, for what is still queued.
const LAST_DELIVERY: Duration = Duration::from_secs(2);

/// One line of JSON.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Line<'a> {
    Window {
        complete: bool,
        #[serde(flatten)]
        window: &'a json::Epoch,
    },
    Stall(&'a Stall),
    Alert(&'a json::Alert<'a>),
    Summary(&'a json::Analysis<'a>),
}

pub struct Audience {
    intake: Arc<Intake>,
    /// Standard output, if the format is JSON.
    lines: Option<BufWriter<Stdout>>,
    terminal: Terminal,
    subscribers: Subscribers,
    /// There is none if neither a page nor the terminal's status would read it.
    dashboard: Option<Arc<Dashboard>>,
    server: Option<Server>,
    /// The first stream's header.
    run: Header,
    strict: bool,
    /// The rules go to the evaluator once the workers are known.
    rules: Vec<Rule>,
    evaluator: Evaluator,
    config: Config,
    tally: Tally,
    progress: Progress,
    /// The cause of the stall that was announced, while it lasts.
    announced: Option<Cause>,
    recent: Recent,
    status: Status,
    status_shown: Instant,
}

impl Audience {
    pub fn new(options: &Options, rules: Vec<Rule>, intake: &Arc<Intake>) -> Result<Self> {
        let hooks = [&options.webhook, &options.slack, &options.alertmanager];
        ensure!(
            !rules.is_empty() || (options.alert_log.is_none() && hooks == [&None; 3]),
            "there are no alerts to send: give --rules, or a limit such as --max-epoch 100ms"
        );
        let reach = if options.no_dashboard { SHORT_REACH } else { LONG_REACH };
        let dashboard = (!options.no_dashboard || options.format != Format::Json)
            .then(|| Arc::new(Dashboard::new(intake.clone(), reach)));
        let serve = |dashboard| Server::start(options.dashboard.as_deref(), dashboard);
        Ok(Self {
            intake: intake.clone(),
            lines: (options.format == Format::Json).then(|| BufWriter::new(io::stdout())),
            terminal: Terminal::new(),
            subscribers: Subscribers::new(options, intake)?,
            server: dashboard.clone().filter(|_| !options.no_dashboard).map(serve).transpose()?,
            dashboard,
            run: Header::new(0, 0),
            strict: options.strict,
            rules,
            evaluator: Evaluator::new(Vec::new(), &[]),
            config: Config::new([]),
            tally: Tally::default(),
            progress: Progress::default(),
            announced: None,
            recent: Recent::default(),
            status: Status::default(),
            status_shown: Instant::now(),
        })
    }

    pub fn needs_graph(&self) -> bool {
        self.dashboard.is_some()
    }

    pub fn say(&mut self, line: &str) {
        self.terminal.say(line);
    }

    /// `shared` says whether a program writes to the same terminal.
    pub fn begin(&mut self, shared: bool) {
        if let Some(server) = &self.server {
            let line = format!("Dashboard: {}", server.url);
            self.terminal.say(&line);
            self.status.footer = Some(line);
        }
        if !shared {
            self.terminal.take_over();
        }
    }

    /// Takes the first stream's header.
    pub fn meet(&mut self, run: &Header, config: &Config) {
        self.evaluator = Evaluator::new(std::mem::take(&mut self.rules), config.workers());
        (self.run, self.config) = (run.clone(), config.clone());
        self.status_shown = Instant::now();
        let title = super::title(run);
        self.post(|dashboard| dashboard.begin(title, config));
        self.terminal.say(&format!("Watching {title}, with {}.", counted(run.workers, "worker")));
    }

    pub fn show(&mut self, output: Output) -> Result<()> {
        match output {
            Output::Window(window) => self.window(&window)?,
            output => self.post(|dashboard| dashboard.add(&output)),
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.lines.as_mut().map_or(Ok(()), Write::flush).context(output::STDOUT_FAILED)
    }

    /// Takes the state of the streams, `elapsed` after the previous one.
    pub fn tick(&mut self, health: &Health, elapsed: Duration) -> Result<()> {
        self.intake.notices().into_iter().for_each(|notice| self.terminal.warn(notice));
        if health.workers.is_empty() {
            return Ok(());
        }
        let catalog = self.intake.catalog();
        self.progress.tick(health, elapsed);
        let stall = self.stall(health, &catalog)?.map(|stall| stall.message);
        self.post(|it| it.set_health(health, nanos(self.progress.held), stall.as_deref()));
        let cause = self.progress.cause(health, &catalog).explain(health, &catalog);
        let alerts = self.evaluator.tick(self.progress.held, cause.as_deref(), &catalog);
        self.raise(alerts)?;
        self.subscribers.tick();
        if self.status_shown.elapsed() >= STATUS_BEAT {
            self.status_shown = Instant::now();
            self.terminal.tick();
            self.status.follow(std::mem::take(&mut self.recent), &catalog);
            let is_advancing = stall.is_none() || self.status.leader().is_some();
            let dashboard = self.dashboard.as_ref().filter(|_| is_advancing);
            self.status.set_streams(health, &catalog, stall);
            if self.lines.is_none() {
                self.status.gain = dashboard.and_then(|dashboard| dashboard.gain());
                self.terminal.status(&self.status);
            }
        }
        Ok(())
    }

    /// Prints the summary, and gives the exit status.
    pub fn finish(mut self, summary: Result<Summary>, ending: Ending) -> Result<ExitCode> {
        self.post(|dashboard| dashboard.end(ending));
        let server = self.server.take();
        let verdict = self.conclude(summary);
        server.into_iter().for_each(Server::close);
        verdict
    }

    fn conclude(mut self, summary: Result<Summary>) -> Result<ExitCode> {
        self.terminal.close(Instant::now() + LAST_DELIVERY);
        let missed = self.subscribers.close(Instant::now() + LAST_DELIVERY);
        self.intake.notices().iter().chain(&missed).for_each(|notice| messages::warning(notice));
        let passed = self.evaluator.outcomes().all(|rule| rule.fired == 0);
        let summary = match summary {
            Ok(summary) => summary,
            Err(error) => return output::verdict(passed, Err(error)),
        };

        let profile = self.intake.profile(self.tally, summary, &self.config);
        let printed = summarise(self.lines.as_mut(), &profile);
        for rule in self.evaluator.outcomes().filter(|rule| rule.fired > 0) {
            messages::warning(&format!("{} fired {}", rule.name, counted(rule.fired, "time")));
        }
        let idle = self.evaluator.idle_rules();
        idle.iter().for_each(|warning| messages::warning(warning));
        let flawed = !idle.is_empty() || !profile.problems.is_empty();
        output::verdict(passed && !(self.strict && flawed), printed)
    }

    fn window(&mut self, window: &Window) -> Result<()> {
        let catalog = self.intake.catalog();
        let complete = self.intake.is_whole(window.start_ns, window.end_ns);
        if let Some(out) = &mut self.lines {
            print(out, &Line::Window { complete, window: &json::Epoch::new(window, &catalog) })?;
        }
        self.tally.add(window);
        self.recent.add(window);
        let alerts = if complete || !self.intake.is_over() {
            self.evaluator.window(window, &catalog)
        } else if window.epoch.is_some() {
            self.evaluator.cut_short(window, &catalog)
        } else {
            Vec::new()
        };
        self.raise(alerts)?;
        self.post(|it| it.add_window(window, complete, !complete && self.intake.is_over()));
        Ok(())
    }

    fn post(&self, change: impl FnOnce(&Dashboard)) {
        if let Some(dashboard) = &self.dashboard {
            change(dashboard);
        }
    }

    /// Announces a stall when it begins, when its cause changes, and when it is over.
    fn stall(&mut self, health: &Health, catalog: &Catalog) -> Result<Option<Stall>> {
        let stall = self.progress.is_overdue().then(|| self.progress.stall(health, catalog));
        // Whoever chose fixed windows may have no epochs to close.
        let by_epoch = !matches!(self.config.windows, Windows::Fixed(_));
        let stall = stall.filter(|stall| by_epoch || stall.cause.has_silent());
        let cause = stall.as_ref().map(|stall| stall.cause.clone());
        if std::mem::replace(&mut self.announced, cause) != self.announced {
            match &stall {
                Some(stall) => {
                    self.terminal.warn(stall.message.clone());
                    self.lines.iter_mut().try_for_each(|out| print(out, &Line::Stall(stall)))?;
                }
                None => self.terminal.say("The stall is over."),
            }
        }
        Ok(stall)
    }

    fn raise(&mut self, alerts: Vec<Alert>) -> Result<()> {
        for alert in alerts {
            let described = json::Alert::new(&alert, &self.intake.catalog());
            let line = Line::Alert(&described);
            self.subscribers.publish(&alert, &line, &self.run)?;
            self.post(|dashboard| dashboard.add_alert(&alert));
            self.terminal.alert(&alert.to_string());
            self.lines.iter_mut().try_for_each(|out| print(out, &line))?;
        }
        Ok(())
    }
}

fn summarise(lines: Option<&mut BufWriter<Stdout>>, profile: &Profile) -> Result<()> {
    let advice = Advice::without_replay(profile);
    let Some(out) = lines else {
        return output::to_stdout(|out| Ok(text::overview(out, profile, &advice)?));
    };
    print(out, &Line::Summary(&json::Analysis::new(profile, &advice)))?;
    out.flush().context(output::STDOUT_FAILED)
}

fn print(out: &mut impl Write, line: &Line<'_>) -> Result<()> {
    writeln!(out, "{}", serde_json::to_string(line)?).context(output::STDOUT_FAILED)
}
