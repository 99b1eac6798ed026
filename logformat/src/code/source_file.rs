//! Tells the user's own source files from those of libraries, and shortens their paths.

use std::path::{Component, Path, PathBuf};

use super::Location;

/// The folders in which a Cargo package keeps its code.
const CODE_FOLDERS: [&str; 4] = ["src", "examples", "tests", "benches"];

/// Runs of folders that lead to the standard library, or to packages that Cargo fetched.
const LIBRARY_STORES: [&[&str]; 6] = [
    &["rustc", "*", "library"],
    &["rustlib", "src", "rust", "library"],
    &["rust", "deps"],
    &["registry", "src", "*"],
    &["git", "checkouts", "*"],
    &["vendor"],
];

/// Packages that are libraries wherever they lie, since people often keep a copy or a fork of them.
const ENGINE_PACKAGES: [&str; 12] = [
    "timely",
    "timely-bytes",
    "timely-communication",
    "timely-container",
    "timely-logging",
    "differential-dataflow",
    "differential-dogs3",
    "columnar",
    "columnation",
    "tautline-logformat",
    "tautline-recorder",
    "tautline-timely",
];

/// Files by which timely and differential are known in a fork that has renamed them.
const TIMELY_FILE: &str = "src/progress/reachability.rs";
const DIFFERENTIAL_FILE: &str = "src/trace/implementations/spine_fueled.rs";
/// The folders that lie beside `timely` in its repository.
const BESIDE_TIMELY: [&str; 4] = ["bytes", "communication", "container", "logging"];

/// A file that a program's debug information names.
///
/// ```
/// use tautline_logformat::code::SourceFile;
///
/// let main = SourceFile::new("/home/me/shop/src/main.rs");
/// assert!(main.is_own());
/// assert_eq!(main.at(57, 11).to_string(), "src/main.rs:57");
/// assert!(!SourceFile::new("/rustc/59807616/library/core/src/iter/mod.rs").is_own());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    directory: String,
    file: String,
    own: bool,
}

impl SourceFile {
    /// The file at `path`. This looks for Cargo's files in the folders above it, so keep the result.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = without_dots(path.as_ref());
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
        let store = end_of_store(&parts);
        let code = code_folder(&path, &parts, store);
        let package: PathBuf = parts[..code].iter().collect();

        // No package can depend on another's examples or binaries, so these are the program itself.
        let is_program = matches!(
            parts[code..],
            ["examples" | "tests" | "benches", ..] | ["src", "main.rs"] | ["src", "bin", ..]
        );
        let own = path.extension().is_some_and(|extension| extension == "rs")
            && (is_program || (store.is_none() && !is_engine(&package)));

        let directory = if !own {
            package.parent().unwrap_or(&package)
        } else if path.is_relative() {
            Path::new("")
        } else {
            let workspace = package.ancestors().find(|folder| folder.join("Cargo.lock").is_file());
            workspace.unwrap_or(&package)
        };
        let file = parts[directory.iter().count()..].join("/");
        Self { directory: directory.to_string_lossy().into_owned(), file, own }
    }

    /// Whether it is the user's own code, as opposed to a library's.
    pub fn is_own(&self) -> bool {
        self.own
    }

    /// The place at `line` and `column` of this file.
    ///
    /// The user's files are named from the root of their workspace, as in `src/main.rs`. A library's
    /// are named from the folder above its package, as in `timely-0.32.0/src/worker.rs`.
    pub fn at(&self, line: u32, column: u32) -> Location {
        Location { directory: self.directory.clone(), ..Location::new(&self.file, line, column) }
    }
}

/// `path` with its `.` and `..` worked out, which `#[path]` attributes leave in debug information.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}

/// The index of the first of `parts` that lies inside one of the [`LIBRARY_STORES`].
fn end_of_store(parts: &[&str]) -> Option<usize> {
    // The standard library's own objects name their files from the root of Rust's repository.
    if parts.first() == Some(&"library") {
        return Some(1);
    }
    LIBRARY_STORES.iter().find_map(|store| {
        // A package's folder and a file follow, which tells a store from a module of the same name.
        let start = parts.windows(store.len() + 3).position(|run| {
            store.iter().zip(run).all(|(wanted, part)| *wanted == "*" || wanted == part)
        })?;
        Some(start + store.len())
    })
}

/// The index of the first of `parts` that lies inside the file's package.
fn code_folder(path: &Path, parts: &[&str], store: Option<usize>) -> usize {
    let is_code = |part: &&str| CODE_FOLDERS.contains(part);
    let by_manifest = || {
        let mut folders = path.ancestors().skip(1).filter(|folder| folder.is_absolute());
        Some(folders.find(|folder| folder.join("Cargo.toml").is_file())?.iter().count())
    };
    let found = match store {
        Some(start) => parts[start..].iter().position(is_code).map(|index| start + index),
        None => by_manifest().or_else(|| parts.iter().rposition(is_code)),
    };
    found.unwrap_or(parts.len().saturating_sub(1))
}

/// Whether the package in `folder` is one of the [`ENGINE_PACKAGES`].
///
/// Its manifest has its name. On a machine without the source, the folder's name must do.
fn is_engine(folder: &Path) -> bool {
    let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    let mut package = manifest.lines().skip_while(|line| line.trim() != "[package]");
    let declared = package.find_map(|line| {
        line.split_once('=').filter(|(key, _)| key.trim() == "name")?.1.split(['"', '\'']).nth(1)
    });
    let is_listed = |name: &str| {
        let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        let name = name.trim_end_matches('-').replace('_', "-");
        ENGINE_PACKAGES.iter().any(|listed| listed.trim_end_matches('3') == name)
    };
    let name_of = |folder: &Path| Some(folder.file_name()?.to_string_lossy().into_owned());
    match declared {
        Some(name) => is_listed(name) || is_renamed_engine(folder),
        None => {
            name_of(folder).is_some_and(|name| is_listed(&name))
                || folder.parent().and_then(name_of).is_some_and(|name| name == "timely-dataflow")
        }
    }
}

fn is_renamed_engine(folder: &Path) -> bool {
    let is_part = BESIDE_TIMELY.iter().any(|part| folder.ends_with(part));
    let timely = if is_part { folder.with_file_name("timely") } else { folder.to_owned() };
    timely.join(TIMELY_FILE).is_file() || folder.join(DIFFERENTIAL_FILE).is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(path: &str) -> (bool, String) {
        let file = SourceFile::new(path);
        (file.is_own(), file.at(1, 0).file)
    }

    #[test]
    fn libraries_are_named_from_their_package() {
        let registry = "/no/.cargo/registry/src/index-1949";
        for (path, short) in [
            ("/rustc/5980/library/alloc/src/string.rs", "alloc/src/string.rs"),
            ("library/std/src/rt.rs", "std/src/rt.rs"),
            ("/no/lib/rustlib/src/rust/library/core/src/cmp.rs", "core/src/cmp.rs"),
            ("/rust/deps/hashbrown-0.16.1/src/raw/mod.rs", "hashbrown-0.16.1/src/raw/mod.rs"),
            (&format!("{registry}/rand-0.9.0/src/tests/a.rs"), "rand-0.9.0/src/tests/a.rs"),
            ("/no/.cargo/git/checkouts/fork-12ab/3c4d/bytes/src/lib.rs", "bytes/src/lib.rs"),
            ("/no/shop/vendor/serde/src/lib.rs", "serde/src/lib.rs"),
            ("/no/timely-0.12.0/src/worker.rs", "timely-0.12.0/src/worker.rs"),
            ("/no/timely-dataflow/communication/src/lib.rs", "communication/src/lib.rs"),
            ("./nptl/pthread_create.c", "nptl/pthread_create.c"),
        ] {
            assert_eq!(read(path), (false, short.into()), "{path}");
        }
    }

    #[test]
    fn programs_are_the_users_wherever_they_lie() {
        let differential = "/no/.cargo/registry/src/index-1949/differential-dataflow-0.26.1";
        for (path, short) in [
            ("/no/src/shop/src/main.rs", "src/main.rs"),
            ("/no/shop/src/a/../vendor/orders.rs", "src/vendor/orders.rs"),
            ("./queries/src/lib.rs", "queries/src/lib.rs"),
            ("/no/differential-dataflow/examples/scc.rs", "examples/scc.rs"),
            (&format!("{differential}/examples/bfs.rs"), "examples/bfs.rs"),
        ] {
            assert_eq!(read(path), (true, short.into()), "{path}");
        }
    }

    #[test]
    fn manifests_name_the_workspace_and_the_package() {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let example = SourceFile::new(workspace.join("examples/src/cost.rs"));
        assert!(example.is_own());
        let place = example.at(3, 0);
        assert_eq!(place.file, "examples/src/cost.rs");
        assert!(Path::new(&place.directory).join(&place.file).is_file());
        assert!(!SourceFile::new(workspace.join("adapter/src/lib.rs")).is_own());
    }

    #[test]
    fn a_renamed_fork_is_a_library_but_its_neighbour_is_not() {
        let root = tempfile::tempdir().unwrap();
        for (package, file, own) in [
            ("timely", TIMELY_FILE, false),
            ("logging", "src/lib.rs", false),
            ("deltas", DIFFERENTIAL_FILE, false),
            ("queries", "src/lib.rs", true),
        ] {
            let folder = root.path().join(package);
            std::fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
            std::fs::write(folder.join(file), "").unwrap();
            std::fs::write(folder.join("Cargo.toml"), "[package]\nname = \"ours\"\n").unwrap();
            assert_eq!(SourceFile::new(folder.join(file)).is_own(), own, "{package}");
        }
    }

    #[test]
    fn odd_paths_are_nobodys() {
        for path in ["", "/", "..", "<unknown>"] {
            assert!(!SourceFile::new(path).is_own(), "{path}");
        }
    }
}
