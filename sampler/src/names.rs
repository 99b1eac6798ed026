//! Readable names for functions, the same for every instance of a generic one.

/// The name for a symbol, which may be mangled.
pub fn of_symbol(symbol: &str) -> String {
    plain(&format!("{:#}", rustc_demangle::demangle(symbol)))
}

/// The name for a function in debug information, which lies in `file`.
///
/// With `debug = "line-tables-only"` a function has only its last name, such as `clone`. The
/// module that its file stands for then keeps it apart from others of that name.
pub fn of_function(name: &str, file: Option<&str>) -> String {
    let is_bare = rustc_demangle::try_demangle(name).is_err();
    match file.and_then(|file| file.strip_suffix(".rs")).filter(|_| is_bare) {
        Some(file) => {
            let modules = file.split('/').filter(|part| !["src", "mod", "lib"].contains(part));
            let mut path: Vec<_> = modules.map(module).collect();
            path.push(plain(name));
            path.join("::")
        }
        None => of_symbol(name),
    }
}

/// `differential_dataflow` for the folder `differential-dataflow-0.26.1`.
pub fn module(folder: &str) -> String {
    let is_name = |word: &&str| !word.contains('.');
    folder.split('-').take_while(is_name).collect::<Vec<_>>().join("_")
}

/// `name` without generic arguments, and with the two mangling schemes' spellings made one.
fn plain(name: &str) -> String {
    let (mut plain, mut depth, mut previous) = (String::new(), 0_usize, ' ');
    for (at, c) in name.char_indices() {
        let follows_name = previous.is_alphanumeric() || matches!(previous, '_' | '}');
        let is_turbofish = previous == ':' && !name[at..].starts_with("<impl ");
        match c {
            '<' if depth > 0 => depth += 1,
            '<' if follows_name || is_turbofish => {
                plain.truncate(plain.trim_end_matches(':').len());
                depth = 1;
            }
            // The older scheme writes the arrow of a function's type as `.>`.
            '>' if depth > 0 && !matches!(previous, '-' | '.') => depth -= 1,
            _ if depth > 0 => {}
            _ => plain.push(c),
        }
        previous = c;
    }
    let is_closure = |part: &str| part == "{{closure}}" || part.starts_with("{closure#");
    let parts = plain.split("::").map(|part| if is_closure(part) { "{closure}" } else { part });
    let plain = parts.collect::<Vec<_>>().join("::");
    let is_path = |text: &str| text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | ':'));
    match plain.strip_prefix('<').and_then(|rest| rest.split_once('>')) {
        Some((owner, method)) if is_path(owner) => format!("{owner}{method}"),
        _ => plain,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_of_a_generic_function_have_one_name() {
        for (name, expected) in [
            ("alloc::vec::Vec<T,A>::push", "alloc::vec::Vec::push"),
            ("<alloc::vec::Vec<(u8, Box<u8>)>>::push", "alloc::vec::Vec::push"),
            ("core::ptr::drop_in_place<Box<dyn Fn() .> u8>>", "core::ptr::drop_in_place"),
            ("core::ptr::drop_in_place::<fn() -> u8>", "core::ptr::drop_in_place"),
            ("<a::Map<I,F> as b::Extend<T>>::extend", "<a::Map as b::Extend>::extend"),
            ("alloc::slice::<impl [T]>::sort", "alloc::slice::<impl [T]>::sort"),
            ("shop::main::{{closure}}", "shop::main::{closure}"),
            ("shop::query::<u8>::{closure#12}", "shop::query::{closure}"),
            ("malloc", "malloc"),
        ] {
            assert_eq!(plain(name), expected);
        }
    }

    #[test]
    fn a_bare_name_gets_the_module_of_its_file() {
        assert_eq!(of_function("clone", Some("alloc/src/string.rs")), "alloc::string::clone");
        let file = "differential-dataflow-0.26.1/src/trace/mod.rs";
        let name = of_function("{closure#0}<u8>", Some(file));
        assert_eq!(name, "differential_dataflow::trace::{closure}");
        assert_eq!(of_function("_ZN4shop4main17h0123456789abcdefE", Some(file)), "shop::main");
        assert_eq!(of_function("_int_free", Some("malloc/malloc.c")), "_int_free");
    }
}
