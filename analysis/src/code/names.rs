//! Reading the names of Rust functions, such as `<alloc::string::String as core::clone::Clone>::clone`.

use crate::catalog::short;

/// What the sampler calls a closure, as the last part of its name.
const CLOSURE: &str = "::{closure}";

pub fn is_closure(function: &str) -> bool {
    function.ends_with(CLOSURE)
}

/// The type or module that a function belongs to, and the function's own name.
pub fn split(function: &str) -> (&str, &str) {
    let (owner, name) = function.rsplit_once("::").unwrap_or(("", function));
    match owner.strip_prefix('<') {
        Some(inner) => (inner.split(" as ").next().unwrap_or(inner).trim_end_matches('>'), name),
        None => (owner.split("::<impl ").next().unwrap_or(owner), name),
    }
}

/// A name as people say it: `String::clone`, `main::{closure}` or `malloc`.
pub fn short_name(function: &str) -> String {
    let named = function.trim_end_matches(CLOSURE);
    let (owner, name) = split(named);
    let owner = owner.rsplit("::").next().unwrap_or(owner);
    match () {
        () if is_closure(function) => short(&format!("{name}{CLOSURE}")),
        () if owner.is_empty() => short(name),
        () => short(&format!("{owner}::{name}")),
    }
}

/// Whether a user who writes `name` means `function`. The last parts of its path are enough.
pub fn has_name(function: &str, name: &str) -> bool {
    let (owner, own_name) = split(function);
    let ends_with_name =
        |path: &str| path.strip_suffix(name).is_some_and(|it| it.is_empty() || it.ends_with("::"));
    function.ends_with(split(name).1)
        && (ends_with_name(function)
            || ends_with_name(&format!("{owner}::{own_name}"))
            || short_name(function) == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLONE: &str = "<alloc::string::String as core::clone::Clone>::clone";

    #[test]
    fn a_short_name_keeps_the_type_and_the_function() {
        let names =
            [CLONE, "alloc::slice::<impl [T]>::sort", "a::main::{closure}::{closure}", "free"];
        assert_eq!(
            names.map(short_name),
            ["String::clone", "slice::sort", "main::{closure}", "free"]
        );
    }

    #[test]
    fn a_function_is_found_by_whole_parts_of_its_name() {
        for name in [CLONE, "clone", "String::clone", "alloc::string::String::clone"] {
            assert!(has_name(CLONE, name), "{name}");
        }
        for name in ["lone", "ring::clone", "String", ""] {
            assert!(!has_name(CLONE, name), "{name}");
        }
    }
}
