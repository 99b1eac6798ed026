//! A stream of JSON Lines, which may carry several workers.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tautline_import::stream::Loss;
use tautline_import::text::{Line, MAX_LINE};
use tautline_logformat::recording::Header;
use tautline_logformat::{Fact, Problem, ProblemKind};

use crate::live::intake::{Batch, Connection, Intake};

/// What the first line may say besides the number of workers.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Credentials {
    run: String,
    token: Option<String>,
}

pub struct LineStream<R> {
    lines: Lines<R>,
    connection: Connection,
    /// For each worker: how many records it has had, and those that are not handed on yet.
    workers: BTreeMap<u64, (u64, Batch)>,
}

impl<R: Read> LineStream<R> {
    pub fn admit(input: BufReader<R>, intake: &Arc<Intake>) -> Result<Self> {
        let mut lines = Lines { input, text: Vec::new(), number: 0 };
        let workers = loop {
            match lines.next() {
                Ok(Some(Line::Blank)) => {}
                Ok(Some(Line::Workers(workers))) => break workers,
                _ => bail!(
                    "it is neither a Tautline stream nor JSON Lines that open with {{\"workers\": \
                     N}}"
                ),
            }
        };
        let object = &lines.text[lines.text.iter().position(|&byte| byte == b'{').unwrap_or(0)..];
        let Ok(Credentials { run, token }) = serde_json::from_slice(object) else {
            bail!("`run` and `token` must be strings")
        };
        let mut header = Header::new(0, workers);
        (header.run, header.token) = (run, token);
        // Lines do not announce which activities they use, so the saved stream must allow them all.
        header.capacity_edges = true;
        Ok(Self { lines, connection: intake.admit(header)?, workers: BTreeMap::new() })
    }

    /// Reads to the end, which ends its workers. After a mistake they are lost.
    pub fn read(mut self) -> Result<()> {
        let mut read = || {
            while let Some(line) = self.lines.next()? {
                self.take(line)?;
                if !self.lines.input.buffer().contains(&b'\n') {
                    self.hand_on()?;
                }
            }
            anyhow::Ok(())
        };
        let result = read().with_context(|| format!("line {}", self.lines.number));
        result.and(self.hand_on())?;
        self.connection.goodbye();
        Ok(())
    }

    fn take(&mut self, line: Line) -> Result<()> {
        match line {
            Line::Record { worker, mut event, numbered } => {
                let (count, batch) = self.worker(worker)?;
                if !numbered {
                    event.seq_no = *count;
                }
                *count += 1;
                batch.events.push(event);
            }
            Line::Sample(sample) => self.worker(sample.local_worker)?.1.samples.push(sample),
            Line::Fact(Fact::Gap(gap)) => {
                self.worker(gap.worker)?;
                self.hand_on()?;
                self.connection.lose(gap.worker, Loss::Dropped(gap))?;
            }
            Line::Fact(fact) => self.connection.learn(fact),
            Line::Workers(_) | Line::Blank => {}
            _ => {
                let message = format!(
                    "Line {} of a stream is no record and no known fact, and was skipped.",
                    self.lines.number
                );
                self.connection.report(Some(Problem::new(ProblemKind::UnknownEvent, 1, message)));
            }
        }
        Ok(())
    }

    fn worker(&mut self, worker: u64) -> Result<&mut (u64, Batch)> {
        Ok(match self.workers.entry(worker) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                self.connection.claim(worker, true)?;
                new.insert(Default::default())
            }
        })
    }

    fn hand_on(&mut self) -> Result<()> {
        for (&worker, (_, batch)) in &mut self.workers {
            if !batch.events.is_empty() || !batch.samples.is_empty() {
                self.connection.add(worker, std::mem::take(batch))?;
            }
        }
        Ok(())
    }
}

struct Lines<R> {
    input: BufReader<R>,
    text: Vec<u8>,
    number: u64,
}

impl<R: Read> Lines<R> {
    fn next(&mut self) -> Result<Option<Line>> {
        self.text.clear();
        self.number += 1;
        let length =
            (&mut self.input).take(MAX_LINE as u64 + 1).read_until(b'\n', &mut self.text)?;
        ensure!(length <= MAX_LINE, "it is longer than the limit of {} MiB", MAX_LINE >> 20);
        Ok((length > 0).then(|| Line::parse(&self.text)).transpose()?)
    }
}
