//! The names of slices, which become operators.

use foldhash::HashMap;
use tautline_logformat::fact::Role;

use super::file::Slice;
use super::kinds::Kind;
use crate::spans::SpanTrace;

#[derive(Default)]
pub struct Interner {
    numbers: HashMap<Box<str>, u32>,
}

impl Interner {
    pub fn of(&mut self, text: &str) -> u32 {
        self.numbers.get(text).copied().unwrap_or_else(|| {
            let number = self.numbers.len() as u32;
            self.numbers.insert(text.into(), number);
            number
        })
    }
}

/// The names of the slices on CPUs and on GPUs, while the files are read.
#[derive(Default)]
pub struct Names([Interner; 2]);

/// The operator of each name. An operator's id is its index among the trace's operators.
pub struct Operators {
    ids: [Vec<u64>; 2],
}

impl Names {
    pub fn of(&mut self, kind: Kind, name: &str) -> u32 {
        // The address in `<built-in method add of Tensor object at 0x7f…>` would make each object
        // on each rank an operator of its own.
        if kind == Kind::Python
            && name.starts_with("<built-in method")
            && let Some((method, _)) = name.rsplit_once(" at 0x")
        {
            return self.0[0].of(&format!("{method}>"));
        }
        self.0[usize::from(kind.is_gpu())].of(name)
    }

    /// Numbers the names in their own order, so that the order of the events does not matter.
    pub fn into_operators(self, trace: &mut SpanTrace) -> Operators {
        let mut number = |names: Interner, scope: Option<&str>| {
            let mut names: Vec<_> = names.numbers.into_iter().collect();
            names.sort_unstable();
            let scope = scope.filter(|_| !names.is_empty());
            let parent = scope.map(|scope| trace.add_operator(scope, Role::Scope, None));
            let mut ids = vec![0; names.len()];
            for (name, index) in names {
                ids[index as usize] = trace.add_operator(name, Role::Operator, parent);
            }
            ids
        };
        let [cpu, gpu] = self.0;
        Operators { ids: [number(cpu, None), number(gpu, Some("GPU"))] }
    }
}

impl Operators {
    pub fn id(&self, slice: &Slice) -> u64 {
        self.ids[usize::from(slice.kind.is_gpu())][slice.name as usize]
    }

    pub fn name<'a>(&self, slice: &Slice, trace: &'a SpanTrace) -> &'a str {
        &trace.operators[self.id(slice) as usize].name
    }
}
