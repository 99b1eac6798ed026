//! The everyday kinds of cost, which are recognised by the names of their functions.

use tautline_logformat::code::Frame;

use super::names::split;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    Allocation,
    Cloning,
    Comparison,
    Formatting,
    Hashing,
    Merging,
    Sorting,
}

impl Cost {
    pub const ALL: [Self; 7] = [
        Self::Allocation,
        Self::Cloning,
        Self::Comparison,
        Self::Formatting,
        Self::Hashing,
        Self::Merging,
        Self::Sorting,
    ];

    /// The kind of work that `frame` does. Of the user's own functions only the methods that can
    /// be derived have one, since the user may give any name to the others.
    pub fn of(frame: &Frame) -> Option<Self> {
        let (owner, name) = split(&frame.function);
        let has = |parts: &[&str]| parts.iter().any(|part| owner.contains(part));
        Some(match name.trim_start_matches('_') {
            "clone" | "clone_from" => Self::Cloning,
            "cmp" | "partial_cmp" | "eq" => Self::Comparison,
            "hash" => Self::Hashing,
            // The compiler puts these at the user's `#[global_allocator]`.
            "rust_alloc" | "rust_alloc_zeroed" | "rust_realloc" | "rust_dealloc" => {
                Self::Allocation
            }
            _ if frame.own => return None,
            "to_owned" | "to_vec" | "into_owned" => Self::Cloning,
            "format" | "to_string" | "write_fmt" => Self::Formatting,
            "hashed" | "hash_one" => Self::Hashing,
            "malloc"
            | "calloc"
            | "realloc"
            | "free"
            | "cfree"
            | "int_malloc"
            | "int_free"
            | "alloc"
            | "dealloc"
            | "allocate"
            | "deallocate"
            | "grow_one"
            | "grow_amortized"
            | "finish_grow"
            | "do_reserve_and_handle" => Self::Allocation,
            name if name.starts_with("sort") || has(&["slice::sort"]) => Self::Sorting,
            name if name.starts_with("merge") || has(&["Merger", "MergeVariant"]) => Self::Merging,
            _ if has(&["hashbrown", "hash::"]) => Self::Hashing,
            _ => return None,
        })
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Allocation => "allocation",
            Self::Cloning => "cloning",
            Self::Comparison => "comparison",
            Self::Formatting => "formatting",
            Self::Hashing => "hashing",
            Self::Merging => "merging",
            Self::Sorting => "sorting",
        }
    }

    /// What usually makes this cost smaller.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Allocation => {
                "Reuse buffers, keep values such as String and Vec out of the records, or try an \
                 allocator such as mimalloc."
            }
            Self::Cloning => {
                "Borrow the value or clone only the part that is kept, or replace it with an id."
            }
            Self::Comparison => "Use smaller keys, such as integer ids in place of strings.",
            Self::Formatting => {
                "Keep the values as they are, and make text of them only at the end."
            }
            Self::Hashing => "Hash a smaller key, use a faster hasher, or look up less often.",
            Self::Merging => {
                "Arrange fewer or smaller records: filter and drop unused fields first, and share \
                 one arrangement among its readers."
            }
            Self::Sorting => {
                "Sort fewer or smaller records: filter and drop unused fields first, or select the \
                 few that are needed without sorting all."
            }
        }
    }
}

#[test]
fn a_cost_is_known_by_its_function_in_either_spelling() {
    let cost = |function: &str| Cost::of(&Frame::new(0, function)).map(Cost::noun);
    assert_eq!(cost("<alloc::string::String as core::clone::Clone>::clone"), Some("cloning"));
    assert_eq!(cost("alloc::string::clone"), Some("cloning"));
    assert_eq!(cost("core::slice::<impl [T]>::sort_unstable_by"), Some("sorting"));
    assert_eq!(cost("std::collections::hash::map::HashMap::insert"), Some("hashing"));
    assert_eq!(cost("_int_malloc"), Some("allocation"));
    assert_eq!(cost("<a::MergeBatcher as a::Batcher>::seal"), None);
    let mut own = Frame::new(0, "shop::merge_orders");
    own.own = true;
    assert_eq!(Cost::of(&own), None);
}
