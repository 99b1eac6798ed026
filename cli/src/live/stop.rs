//! When a live analysis is over, and what becomes of the program that it started.

use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::Result;
use signal_hook::consts::SIGTERM;
use tautline_analysis::live::intake::{Health, Presence};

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
}

impl StopCondition {
    pub fn new(source: Source, duration: Option<Duration>) -> Self {
        let deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
        Self { source, deadline, deserted: Duration::ZERO }
    }

    pub fn is_due(&mut self, health: &Health, elapsed: Duration) -> Result<bool> {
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
        Ok(patience.is_some_and(|patience| self.deserted >= patience)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline))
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
