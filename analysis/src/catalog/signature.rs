//! Shortening a C++ signature, such as a GPU kernel's name, by the parts that say least.

/// `name` in at most `most` characters, if that can be had by leaving out its namespaces, its
/// parameters and its innermost template arguments. Any other name is returned as it is.
pub fn brief(name: &str, most: usize) -> String {
    let fits = |text: &String| text.chars().count() <= most;
    if name.chars().nth(most).is_none() || !name.contains("::") && !name.starts_with("void ") {
        return name.into();
    }
    let plain = name.trim_start_matches("void ").replace("(anonymous namespace)::", "");
    let plain = without_namespaces(&plain);
    (0..3).rev().map(|depth| to_depth(&plain, depth)).find(fits).unwrap_or(plain)
}

fn without_namespaces(name: &str) -> String {
    let (qualifiers, last) = name.rsplit_once("::").unwrap_or(("", name));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    qualifiers.split("::").map(|part| part.trim_end_matches(is_word)).chain([last]).collect()
}

/// Leaves out what is in parentheses, and the template arguments that nest deeper than `most`.
fn to_depth(name: &str, most: usize) -> String {
    let (mut kept, mut angles, mut parentheses) = (String::new(), 0usize, 0usize);
    for c in name.chars() {
        angles += usize::from(c == '<');
        parentheses += usize::from(c == '(');
        if parentheses == 0 && angles <= most {
            kept.push(c);
        }
        angles = angles.saturating_sub(usize::from(c == '>'));
        parentheses = parentheses.saturating_sub(usize::from(c == ')'));
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::brief;

    #[test]
    fn a_kernel_keeps_what_tells_it_apart() {
        let name = "void at::native::elementwise<4, at::native::Add<float>, at::Array<char*, 3> >\
                    (int, at::native::Add<float>)";
        assert_eq!(brief(name, 200), name);
        assert_eq!(brief(name, 60), "elementwise<4, Add<float>, Array<char*, 3> >");
        assert_eq!(brief(name, 30), "elementwise<4, Add, Array >");
        assert_eq!(brief("Stage 1 (a long name)", 10), "Stage 1 (a long name)");
    }
}
