//! The timely dataflow that ties the stages together.
//!
//! ```text
//! slices ─┬─ batches ── reduce ─┬─ timelines ── sections ── windows ── run ── outputs
//!         └─ messages ── join ──┘  by worker    thread 0    by section thread 0
//! ```

mod matching;
mod records;
mod row;

use std::rc::Rc;

pub use records::analyze;
use timely::dataflow::StreamVec;
use timely::dataflow::channels::pact::{Exchange, Pipeline};
use timely::dataflow::operators::Operator;

use crate::answers::run::RunSummary;
use crate::answers::windows::{self, Analysed};
use crate::sections::{Cutter, Section};
use crate::timeline::{Part, Shard};
use crate::{Config, Output, Placement, Slice, Time};

/// Analyses a run that is already cut into [`Slice`]s. They may enter on any thread.
///
/// This is the fast way in for a source that reads in bulk. [`analyze`] takes plain records.
pub fn analyze_slices<'scope>(
    slices: StreamVec<'scope, Time, Slice>,
    config: &Config,
    placement: &Placement,
) -> StreamVec<'scope, Time, Output> {
    let config = Rc::new(config.clone());
    let (thread, threads) = (slices.scope().index(), slices.scope().peers() as u64);
    let (batches, bundles) = matching::match_within_slices(slices, &config, placement);

    let mut shard = Shard::new(thread, config.clone(), placement);
    let parts: StreamVec<_, Part> =
        batches.binary(bundles, Pipeline, Pipeline, "Timelines", |_, _| {
            move |batches, bundles, output| {
                batches.for_each(|time, batches| {
                    batches.drain(..).for_each(|batch| shard.add_batch(batch));
                    output.session(&time).give_iterator(std::iter::from_fn(|| shard.next_part()));
                });
                bundles.for_each(|time, bundles| {
                    bundles.drain(..).for_each(|bundle| shard.add_bundle(bundle));
                    output.session(&time).give_iterator(std::iter::from_fn(|| shard.next_part()));
                });
            }
        });

    let mut cutter = Cutter::new(config.clone(), placement);
    let sections = stage(
        parts,
        "Sections",
        |_| 0,
        move |part, output| {
            cutter.add(part);
            output.extend(std::iter::from_fn(|| cutter.next_section()));
        },
    );

    // Thread 0 also runs the sequential stages, so it takes a quarter as many sections as another.
    let route = move |section: &Section| (section.index % (4 * threads - 3)).div_ceil(4);
    let shared = config.clone();
    let analysed: StreamVec<_, Analysed> =
        stage(sections, "Windows", route, move |section, output| {
            output.push(windows::analyse(section, &shared));
        });

    let mut run = RunSummary::new(config);
    stage(analysed, "Run", |_| 0, move |section, output| run.add(section, |item| output.push(item)))
}

/// Routes each item to a thread and hands it to `logic`. The stages keep their own order, so none
/// waits for a frontier, and what they produce leaves at the time of the item that completed it.
fn stage<'scope, I: timely::ExchangeData + Clone, O: 'static>(
    input: StreamVec<'scope, Time, I>,
    name: &str,
    route: impl Fn(&I) -> u64 + 'static,
    mut logic: impl FnMut(I, &mut Vec<O>) + 'static,
) -> StreamVec<'scope, Time, O> {
    input.unary(Exchange::new(route), name, |_, _| {
        move |input, output| {
            input.for_each(|time, items: &mut Vec<I>| {
                let mut produced = Vec::new();
                items.drain(..).for_each(|item| logic(item, &mut produced));
                output.session(&time).give_container(&mut produced);
            });
        }
    })
}
