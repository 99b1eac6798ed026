//! The manual's commands run, its output is real, and its links lead somewhere.

use std::fs;
use std::path::PathBuf;

use tautline_tests::{repository, run, tautline};

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository("docs")).unwrap().map(|file| file.unwrap().path());
    let paths = docs
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([repository("README.md")]);
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// A command line, up to a comment or a pipe.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split_whitespace().take_while(|word| !["#", "|"].contains(word))
}

/// A page's first block of code in `language`.
fn block<'a>(page: &'a str, language: &str) -> &'a str {
    page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

/// The manual's names for the reader's own runs are given to a dataset, and its rules to a file.
#[test]
fn every_command_on_a_recording_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let link =
        |name, to| std::os::unix::fs::symlink(repository(to), folder.path().join(name)).unwrap();
    link("datasets", "datasets");
    for name in ["run", "main", "branch"] {
        link(name, "datasets/relay");
    }
    let alerts = fs::read_to_string(repository("docs/alerts.md")).unwrap();
    fs::write(folder.path().join("rules.toml"), block(&alerts, "toml")).unwrap();

    let mut commands = 0;
    for (path, page) in pages() {
        for line in page.lines().filter_map(|line| line.strip_prefix("tautline ")) {
            let words: Vec<_> = words(line).filter(|word| *word != "--open").collect();
            let input = words.get(1).copied().unwrap_or("");
            if input.starts_with("datasets/") || ["run", "main"].contains(&input) {
                let finished = run(tautline(&words).current_dir(folder.path()));
                // The reader's limits may not suit the dataset.
                let most = i32::from(words[..2] == ["check", "run"]);
                let is_result = finished.status.code().is_some_and(|code| code <= most);
                assert!(is_result, "{path:?}: {line}: {}", finished.stderr);
                commands += 1;
            }
        }
    }
    assert!(commands >= 20, "only {commands} commands were found");
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let command =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let printed = run(tautline(words(command)).current_dir(repository(""))).exits(0).stdout;
    assert_eq!(printed, block(&readme, "text"));
}

#[test]
fn every_link_to_a_file_leads_to_one() {
    for (path, page) in pages() {
        let targets = page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(path.parent().unwrap().join(target).exists(), "{path:?} links to {target}");
        }
    }
}
