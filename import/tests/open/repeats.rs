use std::collections::BTreeMap;

use tautline_import::Options;
use tautline_logformat::fact::{Channel, Operator, Role};
use tautline_logformat::recording::Writer;
use tautline_logformat::{ActivityType, Event, EventType, Fact};

use crate::common::*;

/// A scope with one operator, whose id lies `gap` beyond its own.
fn dataflow(id: u64, name: &str, gap: u64) -> [Fact; 3] {
    let (mut scope, mut inner) = (Operator::new(id, name), Operator::new(id + gap, "Map"));
    (scope.role, inner.parent) = (Role::Scope, Some(id));
    let channel = Channel::new(id + gap + 1, id, id + gap);
    [Fact::Operator(scope), Fact::Operator(inner), Fact::Channel(channel)]
}

/// The name of the scope around each record's operator, and how many operators there are.
fn scopes(contents: &Contents) -> (Vec<&str>, usize) {
    let operators = contents.facts.iter().filter_map(|fact| match fact {
        Fact::Operator(operator) => Some((operator.operator_id, operator)),
        _ => None,
    });
    let operators: BTreeMap<_, _> = operators.collect();
    let scope = |event: &Event| {
        let parent = operators[&event.operator_id().unwrap()].parent.unwrap();
        operators[&parent].name.as_str()
    };
    (contents.records[&0].iter().map(scope).collect(), operators.len())
}

#[test]
fn only_whole_copies_are_summed_and_each_counts_once() {
    // `Outer` is built around a `Query`, so its ids are not all its own. `Few` is stated twice.
    let kinds = [(0, "Few", 1), (0, "Few", 1), (20, "Query", 1), (10, "Outer", 20)];
    let mut writer = Writer::new(Vec::new(), &header(0, 1)).unwrap();
    let mut expected = Vec::new();
    for round in 0..12 {
        for (offset, name, gap) in kinds.into_iter().filter(|kind| round < 8 || kind.1 != "Few") {
            let id = 100 * round + offset;
            dataflow(id, name, gap).iter().for_each(|fact| writer.fact(fact).unwrap());
            let start = Event::new(round, ActivityType::Processing, EventType::Start);
            writer.push(&start.with_operator_id(id + gap)).unwrap();
            expected.push(if name == "Query" { "Query (repeated)" } else { name });
        }
    }
    writer.goodbye().unwrap();

    let (folder, mut options) = (Folder::new(), Options::default());
    options.sum_repeated_dataflows = true;
    let trace = tautline_import::open(&[folder.file("0.taut", writer.get_mut())], &options);
    let contents = Contents::of(&trace.unwrap()).unwrap();
    assert_eq!(scopes(&contents), (expected, 2 * (8 + 1 + 12)));
}
