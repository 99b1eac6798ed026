//! Standard error: a status that stays in place or scrolls, and messages above it.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tautline_analysis::catalog::printable;
use tautline_render::live::status::Status;

use super::outlet::Outlet;
use crate::messages;

/// How often a status that scrolls is repeated while the bottleneck stays.
const REPEAT: Duration = Duration::from_secs(10);
/// The most alerts that are shown in that time.
const MOST_ALERTS: u64 = 6;

enum Message {
    Plain(String),
    Warning(String),
    Status(String),
}

pub struct Terminal {
    outlet: Outlet<Message>,
    /// Whether the status is redrawn where it is. That would erase a program's own output.
    in_place: bool,
    /// When a status last scrolled by, and what led the path then.
    said: Option<(Instant, String)>,
    /// How many alerts the present burst has had, and when it began.
    alerts: u64,
    burst: Instant,
}

impl Terminal {
    pub fn new() -> Self {
        let mut status = None::<ProgressBar>;
        let outlet = Outlet::new(move |message| {
            let print = || match &message {
                Message::Warning(line) => messages::warning(line),
                // With standard error closed there is nobody left to tell.
                Message::Plain(line) => drop(writeln!(anstream::stderr(), "{line}")),
                Message::Status(_) => {}
            };
            match (&message, &status) {
                (Message::Status(lines), _) => {
                    status.get_or_insert_with(area).set_message(lines.clone());
                }
                (_, Some(status)) => status.suspend(print),
                (_, None) => print(),
            }
            true
        });
        Self { outlet, in_place: false, said: None, alerts: 0, burst: Instant::now() }
    }

    /// Says that nothing else writes to the terminal.
    pub fn take_over(&mut self) {
        self.in_place = std::io::stderr().is_terminal();
    }

    pub fn say(&mut self, line: &str) {
        self.outlet.offer(Message::Plain(printable(line)));
    }

    pub fn warn(&mut self, line: String) {
        self.outlet.offer(Message::Warning(line));
    }

    pub fn alert(&mut self, line: &str) {
        if self.alerts == 0 {
            self.burst = Instant::now();
        }
        self.alerts += 1;
        if self.alerts <= MOST_ALERTS {
            self.say(&format!("alert {line}"));
        }
    }

    pub fn tick(&mut self) {
        if self.burst.elapsed() >= REPEAT {
            self.end_burst();
        }
    }

    fn end_burst(&mut self) {
        if let hidden @ 1.. = std::mem::take(&mut self.alerts).saturating_sub(MOST_ALERTS) {
            self.say(&format!(
                "{hidden} more alerts are not shown; --alert-log keeps all, --hold calms them"
            ));
        }
    }

    pub fn status(&mut self, status: &Status) {
        if self.in_place {
            self.outlet.offer(Message::Status(status.block()));
        } else if let Some(leader) = status.leader()
            && self.said.as_ref().is_none_or(|said| said.1 != leader || said.0.elapsed() >= REPEAT)
        {
            self.said = Some((Instant::now(), leader.into()));
            self.say(&status.line());
        }
    }

    pub fn close(mut self, deadline: Instant) {
        self.end_burst();
        let missed = self.outlet.close(deadline);
        if missed > 0 {
            messages::warning(&format!(
                "the terminal did not keep up, and missed {missed} messages"
            ));
        }
    }
}

fn area() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}").unwrap_or(ProgressStyle::default_spinner());
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}
