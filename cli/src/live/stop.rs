//! When a live analysis is over, and what becomes of the program that it started.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::SIGTERM;
use signal_hook::low_level::signal_name;
use tautline_analysis::live::intake::{Health, Presence};
use tautline_analysis::units::counted;
use tautline_render::live::{Ending, Outcome};

use crate::{messages, program};

/// How long a missing worker may take to connect, once no other is left.
const LAST_CALL: Duration = Duration::from_secs(3);
/// How long a connection may take to show, once the program that made it has ended.
const AFTER_EXIT: Duration = Duration::from_secs(1);
/// How long a program has to end when it is asked to.
const TERMINATION: Duration = Duration::from_secs(5);

/// A program that `watch` started.
pub struct Program {
    name: String,
    child: Child,
    status: Option<ExitStatus>,
}

impl Program {
    pub fn start(command: &mut Command) -> Result<Self> {
        let name = command.get_program().display().to_string();
        Ok(Self { name, child: program::spawn(command)?, status: None })
    }

    fn has_ended(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(Some(_)))
    }

    fn terminate(&mut self) {
        let asked = Instant::now();
        if !self.has_ended() {
            program::pass_on(SIGTERM, self.child.id());
        }
        while !self.has_ended() {
            if asked.elapsed() > TERMINATION {
                let (name, id) = (&self.name, self.child.id());
                return messages::warning(&format!(
                    "{name} was asked to end, and runs on as process {id}"
                ));
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

pub enum Source {
    Program(Program),
    Port,
    Attached,
}

pub struct StopCondition {
    source: Source,
    deadline: Option<Instant>,
    /// For how long nothing has been connected.
    deserted: Duration,
    /// Why the watching was ended from this side, if it was.
    stopped: Option<&'static str>,
    /// How many workers have not said goodbye.
    unfinished: usize,
}

impl StopCondition {
    pub fn new(source: Source, duration: Option<Duration>) -> Self {
        let deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
        Self { source, deadline, deserted: Duration::ZERO, stopped: None, unfinished: 0 }
    }

    pub fn is_due(
        &mut self,
        health: &Health,
        elapsed: Duration,
        interrupted: bool,
    ) -> Result<bool> {
        if interrupted {
            self.stopped = Some("Tautline was asked to end");
            return Ok(true);
        }
        self.unfinished = health.workers.iter().filter(|it| it.presence != Presence::Ended).count();
        let all = |test: fn(Presence) -> bool| {
            !health.workers.is_empty() && health.workers.iter().all(|it| test(it.presence))
        };
        let patience = match &mut self.source {
            Source::Attached => Some(Duration::ZERO),
            Source::Port if all(|it| it == Presence::Ended) => Some(Duration::ZERO),
            Source::Port => (!health.workers.is_empty()).then_some(LAST_CALL),
            Source::Program(program) => {
                program.status = program.child.try_wait()?;
                let all_came = all(|it| it != Presence::Awaited);
                program.status.map(|_| if all_came { Duration::ZERO } else { AFTER_EXIT })
            }
        };
        let patience = patience.filter(|_| health.connections == 0);
        self.deserted = patience.map_or(Duration::ZERO, |_| self.deserted + elapsed);
        if patience.is_some_and(|patience| self.deserted >= patience) {
            return Ok(true);
        }
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        self.stopped = is_late.then_some("The time given with --duration is over");
        Ok(is_late)
    }

    /// How the run ended. `error` is what ended the analysis, if it failed.
    pub fn ending(&self, error: Option<&anyhow::Error>) -> Ending {
        let ended = match &self.source {
            Source::Program(Program { name, status, .. }) => status.map(|status| (name, status)),
            _ => None,
        };
        let (kind, message) = match (ended.filter(|it| !it.1.success()), error, self.stopped) {
            (Some((name, status)), ..) => match status.signal() {
                Some(signal) => {
                    let signal = signal_name(signal).map_or(format!("signal {signal}"), Into::into);
                    (Outcome::Killed, format!("{name} was ended by {signal}."))
                }
                None => {
                    let code = status.code().unwrap_or(1);
                    (Outcome::Failed, format!("{name} exited with status {code}."))
                }
            },
            (_, Some(error), _) => (Outcome::Failed, format!("The analysis ended: {error:#}")),
            (_, _, Some(why)) => (Outcome::Stopped, format!("{why}. The run was not over yet.")),
            _ if self.unfinished > 0 => {
                let workers = counted(self.unfinished as u64, "worker");
                let guess = "A process may have died, or lost its connection";
                (Outcome::Disconnected, format!("{workers} left without a goodbye. {guess}."))
            }
            _ => (Outcome::Finished, "Every worker ran to its end.".into()),
        };
        Ending { kind, message }
    }

    pub fn why_nothing_came(&self) -> String {
        match &self.source {
            Source::Program(Program { name, .. }) => {
                format!("{name} sent nothing. {}", program::HOW_TO_ATTACH)
            }
            _ => "no worker connected, so there is nothing to show".into(),
        }
    }

    /// Ends the program if it still runs. If it had ended by itself, gives its name and status.
    pub fn close(self) -> Option<(String, ExitStatus)> {
        let Source::Program(mut program) = self.source else { return None };
        program.terminate();
        Some((program.name, program.status?))
    }
}
