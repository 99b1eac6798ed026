//! Reading whole files of lines, which must agree with each other.

use std::fmt::{Debug, Display};
use std::io;
use std::path::Path;
use std::rc::Rc;

use foldhash::HashMap;
use tautline_logformat::fact::Operator;
use tautline_logformat::{Fact, Problem, ProblemKind};

use super::Line;
use super::next::{self, Next};
use crate::Error;
use crate::builder::Builder;
use crate::coverage::Coverage;
use crate::format::Format;
use crate::input::{Input, Inputs};
use crate::tally::Tally;

pub fn import(inputs: Inputs<'_>, builder: &mut Builder) -> Result<(), Error> {
    let mut files = Files::default();
    for input in inputs {
        files.read(&mut input?, builder)?;
    }
    if let Some(Claim { value: workers, path }) = files.workers
        && let present = builder.workers() as u64
        && present < workers
        && !builder.has_problem(ProblemKind::LostWorker)
    {
        let message = format!(
            "{} says that the run had {workers} workers, but it has lines for only {present}. Give \
             the files of all of them.",
            path.display()
        );
        builder.problem(Problem::new(ProblemKind::LostWorker, workers - present, message));
    }
    files.tally.write(builder);
    files.coverage.write(builder);
    Ok(())
}

/// What the files have said so far.
#[derive(Default)]
struct Files {
    coverage: Coverage,
    tally: Tally,
    workers: Option<Claim<u64>>,
    engine: Option<Claim<String>>,
    operators: HashMap<u64, Option<Claim<String>>>,
}

/// Something that no other file may contradict, and the file that said it.
struct Claim<T> {
    value: T,
    path: Rc<Path>,
}

impl Files {
    fn read(&mut self, input: &mut Input, builder: &mut Builder) -> Result<(), Error> {
        let (json, path) = (input.format == Ok(Format::JsonLines), Rc::from(&*input.path));
        let unit = if json { "line" } else { "map" };
        let mut number = 0u64;
        let cut = loop {
            number += 1;
            let next = if json { next::line(input) } else { next::map(input) };
            let failed = |cause: io::Error| input.error(format_args!("{unit} {number}: {cause}"));
            match next {
                Ok(Next::End) => break input.was_cut(),
                Ok(Next::Cut) => break true,
                Ok(Next::Line(Line::Unknown)) => {
                    self.tally.count(ProblemKind::UnknownEvent, || {
                        format!(
                            "{unit} {number} of {} was skipped: it is no record, since it has no \
                         `event_type`, and no fact that this release knows.",
                            input.path.display()
                        )
                    })
                }
                Ok(Next::Line(line)) => self.add(line, &path, builder).map_err(failed)?,
                Err(cause) => return Err(failed(cause)),
            }
        };
        if cut && self.coverage.file_is_empty() {
            let cause = format!("{unit} {number}: it ends before its first record");
            return Err(input.error(cause));
        } else if cut {
            builder.problem(input.truncated(format_args!("{unit} {}", number - 1)));
        }
        self.coverage.end_file(&input.path)
    }

    #[inline]
    fn add(&mut self, line: Line, path: &Rc<Path>, builder: &mut Builder) -> io::Result<()> {
        match line {
            Line::Record { worker, event, numbered } => {
                self.coverage.add(worker, &event);
                if numbered {
                    builder.push_numbered(worker, event)
                } else {
                    builder.push(worker, event)
                }
            }
            Line::Fact(fact) => self.check(&fact, path).and_then(|()| builder.fact(fact)),
            Line::Sample(sample) => builder.sample(sample),
            Line::Workers(workers) => {
                match claim(&mut self.workers, &workers, path, "the number of workers")? {
                    Some(earlier) => {
                        Err(io::Error::other(format!("an earlier line says {earlier} workers")))
                    }
                    None => Ok(()),
                }
            }
            Line::Blank | Line::Unknown => Ok(()),
        }
    }

    fn check(&mut self, fact: &Fact, path: &Rc<Path>) -> io::Result<()> {
        let (known, name, what) = match fact {
            Fact::Engine(engine) => (&mut self.engine, &engine.name, "the engine".to_owned()),
            Fact::Operator(Operator { operator_id: id, name, .. }) => {
                (self.operators.entry(*id).or_default(), name, format!("operator {id}"))
            }
            _ => return Ok(()),
        };
        if let Some(earlier) = claim(known, name, path, &what)? {
            self.tally.count(ProblemKind::MixedRuns, || {
                format!(
                    "{} calls {what} both {} and {}. The later name is used: if the file holds \
                     several runs, give one at a time.",
                    path.display(),
                    brief(&earlier),
                    brief(name)
                )
            });
        }
        Ok(())
    }
}

/// Notes that `path` says `value`. Returns what the same file said before, if that differs.
fn claim<T: Clone + PartialEq + Debug>(
    known: &mut Option<Claim<T>>,
    value: &T,
    path: &Rc<Path>,
    what: impl Display,
) -> io::Result<Option<T>> {
    let earlier = known.replace(Claim { value: value.clone(), path: path.clone() });
    match earlier.filter(|earlier| earlier.value != *value) {
        Some(earlier) if earlier.path != *path => Err(io::Error::other(format!(
            "{what} is {} here and {} in {}, so they are different runs: give one at a time",
            brief(value),
            brief(&earlier.value),
            earlier.path.display()
        ))),
        earlier => Ok(earlier.map(|earlier| earlier.value)),
    }
}

fn brief(value: &impl Debug) -> String {
    format!("{value:?}").chars().take(80).collect()
}
