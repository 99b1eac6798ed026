//! The one name by which every result calls an operator, such as `reduce at src/main.rs:57`.

use std::collections::{BTreeMap, BTreeSet};

use tautline_logformat::code::Location;
use tautline_logformat::fact::Operator;

use super::{printable, short, shorten, signature};

/// The most callers that a label names.
const MOST_CALLERS: usize = 2;
/// The most characters of an operator's own name in a label.
const LONGEST_NAME: usize = 120;
/// The most characters of a file's path in a label.
const LONGEST_PATH: usize = 40;

/// Tells apart the operators that one line built for different callers, as a helper function does.
#[derive(Clone, Debug, Default)]
pub struct Labels(BTreeMap<(String, Location), Namesakes>);

/// The operators that have one name and one location.
#[derive(Clone, Debug)]
struct Namesakes {
    first_callers: Vec<Location>,
    /// The positions in their lists of callers at which one of them first differs from the first.
    forks: BTreeSet<usize>,
}

impl Labels {
    pub fn add(&mut self, operator: &Operator) {
        let Some(location) = &operator.location else { return };
        let new = || Namesakes { first_callers: operator.callers.clone(), forks: BTreeSet::new() };
        let namesakes = self.0.entry((operator.name.clone(), location.clone())).or_insert_with(new);
        let mut callers = namesakes.first_callers.iter().zip(&operator.callers);
        namesakes.forks.extend(callers.position(|(a, b)| (&a.file, a.line) != (&b.file, b.line)));
    }

    /// The label of an operator whose location is known.
    pub fn get(&self, operator: &Operator) -> Option<String> {
        let location = operator.location.as_ref()?;
        let label = match kind(operator) {
            // Some engines put the line in the name themselves.
            name if name.contains(&brief_place(location)) => name,
            name => format!("{name} at {}", place(location)),
        };
        let forks = &self.0.get(&(operator.name.clone(), location.clone()))?.forks;
        let callers = forks.iter().filter_map(|&fork| operator.callers.get(fork));
        let callers: Vec<_> = callers.take(MOST_CALLERS).map(brief_place).collect();
        Some(match callers[..] {
            [] => label,
            _ => format!("{label} (called from {})", callers.join(", ")),
        })
    }
}

/// The call that the user wrote, with the operator's own name unless the call says the same.
fn kind(operator: &Operator) -> String {
    let letters = |text: &str| text.to_lowercase().replace('_', "");
    match &operator.call {
        Some(call) if letters(call).starts_with(&letters(&operator.name)) => short(call),
        Some(call) => format!("{} in {}", own_name(&operator.name), short(call)),
        None => own_name(&operator.name),
    }
}

/// An operator's name as a part of its label.
pub fn own_name(name: &str) -> String {
    shorten(&printable(&signature::brief(name, LONGEST_NAME)), LONGEST_NAME)
}

/// `src/main.rs:57`. A long path loses its first folders.
pub fn place(location: &Location) -> String {
    let mut file = &*location.file;
    while let Some((_, rest)) = file.split_once('/').filter(|_| file.len() > LONGEST_PATH) {
        file = rest;
    }
    format!("{}:{}", short(file), location.line)
}

/// `main.rs:57`. A name that many files share keeps the folders that tell them apart.
pub fn brief_place(location: &Location) -> String {
    match location.file.rsplit('/').next() {
        None | Some("mod.rs" | "lib.rs") => place(location),
        Some(name) => format!("{}:{}", short(name), location.line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operator(name: &str, call: &str, callers: &[u32]) -> Operator {
        let mut operator = Operator::new(0, name);
        operator.location = Some(Location::new("src/main.rs", 57, 11));
        operator.callers = callers.iter().map(|&it| Location::new("src/main.rs", it, 1)).collect();
        operator.call = Some(call.into());
        operator
    }

    fn labels(operators: &[Operator]) -> Vec<String> {
        let mut labels = Labels::default();
        operators.iter().for_each(|operator| labels.add(operator));
        operators.iter().filter_map(|operator| labels.get(operator)).collect()
    }

    #[test]
    fn the_operators_of_one_call_have_different_labels() {
        let built = [operator("Arrange", "join_map", &[9]), operator("Join", "join_map", &[9])];
        let expected = ["Arrange in join_map at src/main.rs:57", "join_map at src/main.rs:57"];
        assert_eq!(labels(&built), expected);
    }

    #[test]
    fn a_helper_is_told_apart_by_the_caller_that_differs() {
        let built = [108, 109].map(|line| operator("Reduce", "reduce", &[50, line, 200]));
        let label = |line| format!("reduce at src/main.rs:57 (called from main.rs:{line})");
        assert_eq!(labels(&built), [label(108), label(109)]);
    }
}
