//! Analysing a program while it runs.
//!
//! ```text
//! sources ── intake ── analysis ── audience ─┬─ standard output
//!  a thread   bounded   the same    this      ├─ terminal, alert file, webhooks (a thread each)
//!  each       queues    dataflow    thread    └─ dashboard
//! ```
//!
//! Every queue is bounded. If the analysis falls behind, the sockets fill and the program drops
//! records and says so. If a subscriber falls behind, it misses alerts and the user is told.

mod audience;
mod dashboard;
mod options;
mod outlet;
mod sampler;
mod stop;
mod subscribers;
mod terminal;
mod webhooks;

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use audience::Audience;
pub use options::Options;
use sampler::LiveSampler;
use signal_hook::consts::SIGHUP;
use signal_hook::flag;
pub use stop::Program;
use stop::{Source, StopCondition};
use tautline_analysis::live::analysis::LiveAnalysis;
use tautline_analysis::live::intake::Intake;
use tautline_analysis::live::save::Saver;
use tautline_analysis::live::{Secret, sources};
use tautline_logformat::recording::Header;
use tautline_pag::{Output, Summary};

use crate::{program, signals};

/// How often the streams' health, the clock and the program are looked at.
const TICK: Duration = Duration::from_millis(50);
/// The most that one tick counts for. A profiler that was stopped must not blame the workers.
const LONGEST_TICK: Duration = Duration::from_millis(250);

/// A live analysis that is ready for its streams.
pub struct Live {
    options: Options,
    intake: Arc<Intake>,
    saver: Option<Saver>,
    audience: Audience,
}

impl Live {
    /// Checks everything that the user gave. `token` is what a stream must bring.
    pub fn new(options: Options, token: Option<Secret>) -> Result<Self> {
        let rules = options.alerts.load(options.window.is_some())?;
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in signals::ending() {
            // A second signal does not wait for the summary. But a terminal that closes hangs up
            // twice, through the shell and through the kernel.
            if signal != SIGHUP {
                flag::register_conditional_shutdown(signal, 128 + signal, interrupted.clone())?;
            }
            flag::register(signal, interrupted.clone())?;
        }
        let intake = Intake::new(token, interrupted, options.analysis());
        let audience = Audience::new(&options, rules, &intake)?;
        let saver = options.output.as_ref().map(|folder| Saver::new(folder, options.max_size));
        Ok(Self { saver: saver.transpose()?, options, intake, audience })
    }

    /// Prints a line on standard error.
    pub fn say(&mut self, line: &str) {
        self.audience.say(line);
    }

    /// Takes the workers that connect to `listener`, until they or `program` have ended.
    pub fn watch(
        self,
        listener: std::net::TcpListener,
        program: Option<Program>,
    ) -> Result<ExitCode> {
        sources::listen(listener, self.intake.clone());
        self.run(program.map_or(Source::Port, Source::Program))
    }

    /// Joins the processes of one run.
    pub fn attach(self, pids: &[u32]) -> Result<ExitCode> {
        for &pid in pids {
            sources::attach(pid, &self.intake)
                .map_err(|error| error.context(format!("cannot attach to process {pid}")))?;
        }
        self.intake.expect_no_more();
        self.run(Source::Attached)
    }

    fn run(mut self, source: Source) -> Result<ExitCode> {
        self.audience.begin(matches!(source, Source::Program(_)));
        let mut stop = StopCondition::new(source, self.options.duration);
        let summary = self.follow(&mut stop);
        let ending = stop.ending(summary.as_ref().err());
        let ended = stop.close();
        let verdict = self.audience.finish(summary, ending);
        match ended {
            Some((name, status)) => program::conclude(&name, status, verdict),
            None => verdict,
        }
    }

    fn follow(&mut self, stop: &mut StopCondition) -> Result<Summary> {
        let keep_graph = self.audience.needs_graph();
        let mut analysis = LiveAnalysis::new(self.intake.clone(), self.saver.take(), keep_graph);
        let (mut has_met, mut ticked, mut is_over) = (false, Instant::now(), false);
        let start = |options| LiveSampler::start(options, self.intake.clone());
        let mut sampler = self.options.sampling.options(true).map(start).transpose()?;
        loop {
            sampler.iter_mut().for_each(LiveSampler::catch_up);
            if !has_met && let Some(run) = self.intake.run() {
                self.audience.meet(&run, &analysis.config());
                has_met = true;
            }
            if has_met {
                for output in analysis.outputs(TICK)? {
                    match output {
                        Output::Summary(summary) => return Ok(summary),
                        output => self.audience.show(output)?,
                    }
                }
                self.audience.flush()?;
            } else if is_over {
                bail!(stop.why_nothing_came());
            } else {
                std::thread::sleep(TICK / 10);
            }
            if is_over || ticked.elapsed() < TICK {
                continue;
            }
            let elapsed =
                std::mem::replace(&mut ticked, Instant::now()).elapsed().min(LONGEST_TICK);
            let health = self.intake.health(elapsed);
            self.audience.tick(&health, elapsed)?;
            is_over = stop.is_due(&health, elapsed, self.intake.is_interrupted())?;
            if is_over {
                sampler.take().into_iter().for_each(LiveSampler::finish);
                self.intake.finish();
            }
        }
    }
}

/// What the user is told that the run is.
fn title(run: &Header) -> &str {
    if run.program.is_empty() { "a stream" } else { &run.program }
}
