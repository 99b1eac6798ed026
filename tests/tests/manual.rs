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

#[test]
fn every_command_on_a_dataset_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(repository("datasets"), folder.path().join("datasets")).unwrap();
    let mut commands = 0;
    for (path, page) in pages() {
        for line in
            page.lines().filter(|line| line.starts_with("tautline ") && line.contains(" datasets/"))
        {
            let words = line.split_whitespace().skip(1).take_while(|word| *word != "#");
            let finished = run(tautline(words).current_dir(folder.path()));
            assert!(finished.status.success(), "{path:?}: {line}: {}", finished.stderr);
            commands += 1;
        }
    }
    assert!(commands >= 10, "only {commands} commands were found");
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let command =
        readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- ")).unwrap();
    let words = command.split_whitespace().take_while(|word| *word != "#");
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(run(tautline(words).current_dir(repository(""))).exits(0).stdout, shown);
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
