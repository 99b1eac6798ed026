//! How to find an operator in the code.

use crate::catalog::{Catalog, short};

/// An operator's outer scopes, its neighbours and the type of its data, as far as they are known.
pub fn whereabouts(catalog: &Catalog, operator: u64) -> Option<String> {
    let names = |ids: Vec<u64>| {
        let mut names: Vec<_> =
            ids.into_iter().take(3).map(|id| short(&catalog.name(id))).collect();
        names.dedup();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let scopes = catalog.ancestors(operator).filter(|&scope| catalog.is_telling(scope));
    let mut scopes: Vec<_> = scopes.map(|scope| short(&catalog.name(scope))).collect();
    scopes.reverse();
    let types = catalog
        .inputs(operator)
        .chain(catalog.outputs(operator))
        .filter_map(|channel| channel.data_type.as_deref());
    let parts = [
        (scopes.len() > 1).then(|| format!("in {}", scopes.join(" › "))),
        names(catalog.inputs(operator).map(|channel| channel.from).collect())
            .map(|names| format!("after {names}")),
        names(catalog.outputs(operator).map(|channel| channel.to).collect())
            .map(|names| format!("before {names}")),
        types.map(data_type).min_by_key(String::len).map(|name| format!("on {}", short(&name))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// A Rust type as it is written in code: without module paths or the `Vec` that carries it.
fn data_type(full: &str) -> String {
    let mut name = String::new();
    for piece in full.split("::") {
        name.truncate(name.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len());
        name.push_str(piece);
    }
    name.strip_prefix("Vec<").and_then(|name| name.strip_suffix('>')).unwrap_or(&name).into()
}

#[test]
fn a_type_reads_as_it_is_written() {
    let full = "alloc::vec::Vec<((u64, alloc::string::String), timely::order::product::Product<u64, u32>)>";
    assert_eq!(data_type(full), "((u64, String), Product<u64, u32>)");
}
