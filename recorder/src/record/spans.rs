//! The operators that stand for the program's own code: `(driver)` and its named spans.

use std::collections::BTreeMap;
use std::sync::Arc;

use tautline_logformat::Fact;
use tautline_logformat::fact::{Operator, Role};

/// The id of `(driver)`. Timely's ids count up from zero and never get this far, and JavaScript
/// holds twice as much exactly.
const DRIVER: u64 = 1_000_000_000_000_000;

#[derive(Default)]
pub struct Spans {
    ids: BTreeMap<&'static str, u64>,
    open: Vec<u64>,
}

impl Spans {
    /// Who the program's own time belongs to now.
    pub fn innermost(&self) -> u64 {
        self.open.last().copied().unwrap_or(DRIVER)
    }

    /// Opens a span, and returns its fact if it is the first of that name.
    pub fn enter(&mut self, name: &'static str) -> Option<Fact> {
        let known = self.ids.len();
        let id = *self.ids.entry(name).or_insert_with(|| id_of(name));
        self.open.push(id);
        (self.ids.len() > known).then(|| fact(id, name))
    }

    pub fn leave(&mut self, name: &str) {
        let id = self.ids.get(name);
        if let Some(index) = self.open.iter().rposition(|open| Some(open) == id) {
            self.open.remove(index);
        }
    }

    pub fn facts(&self) -> Arc<[Fact]> {
        let spans = self.ids.iter().map(|(name, &id)| fact(id, name));
        [fact(DRIVER, "(driver)")].into_iter().chain(spans).collect()
    }
}

/// An id on which all workers agree without talking, from the name's FNV-1a hash.
fn id_of(name: &str) -> u64 {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    DRIVER + 1 + name.bytes().fold(0xcbf2_9ce4_8422_2325, mix) % DRIVER
}

fn fact(id: u64, name: &str) -> Fact {
    let mut operator = Operator::new(id, name);
    operator.role = Role::Driver;
    operator.parent = (id != DRIVER).then_some(DRIVER);
    Fact::Operator(operator)
}
