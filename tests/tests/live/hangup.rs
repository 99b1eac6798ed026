//! A terminal that closes ends a recording as cleanly as Ctrl-C does.

use std::process::Command;

use tautline_tests::{analyze, binary};

use crate::support::*;

#[test]
fn a_hangup_keeps_every_window_and_leaves_no_temporary_file() {
    let folder = tempfile::tempdir().unwrap();
    let (profiler, address) = Profiler::listen(&["-o", folder.path().to_str().unwrap()]);
    let mut workers = puppets(&address);
    workers.iter_mut().for_each(|worker| worker.run(0..5));
    profiler.prints("window", |window| window["epoch"] == 4);
    // The shell sends one, and the kernel another.
    [libc::SIGHUP; 2].into_iter().for_each(|signal| profiler.0.signal(signal));
    let results = profiler.exits(0);

    let saved = analyze(folder.path(), &["--epochs"]);
    assert_eq!(saved["epochs"].as_array().unwrap(), &results.epochs()[..5]);
    assert_eq!(saved["complete"], true);
    for entry in std::fs::read_dir(&folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(name.ends_with(".taut") && !name.starts_with('.'), "{name} is left");
    }
}

#[test]
fn under_nohup_a_hangup_ends_nothing() {
    let mut command = Command::new("nohup");
    command.arg(binary("tautline")).args(["watch", "--format", "json", "--listen", "127.0.0.1:0"]);
    let profiler = Profiler::start(command.env_remove("TAUTLINE_TOKEN"));
    let mut workers = puppets(&profiler.address());
    profiler.0.signal(libc::SIGHUP);
    for epoch in 0..5 {
        workers.iter_mut().for_each(|worker| worker.run(epoch..epoch + 1));
        profiler.prints("window", |window| window["epoch"] == epoch);
    }
    workers.into_iter().for_each(|worker| worker.finish(5..9));
    assert_eq!(profiler.exits(0).windows.len(), 9);
}
