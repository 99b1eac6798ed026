//! Whatever happens to the recording, the program goes on, and what is lost is counted.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use tautline_logformat::ProblemKind;
use tautline_timely::Builder;

use crate::programs::{Exchanger, alone, execute, record_with};
use crate::recorded::{Recorded, assert_clean};

/// Runs [`as_a_child`] in a process of its own.
fn child(scenario: &str, folder: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "failures::as_a_child", "--ignored", "--nocapture"]);
    command.env("SCENARIO", scenario).env("TAUTLINE", format!("record:{}", folder.display()));
    command
}

fn limit_file_size(bytes: libc::rlim_t) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` outlives the call.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit) }, 0);
}

#[test]
#[ignore = "the other tests run it as a program"]
fn as_a_child() {
    let Ok(scenario) = std::env::var("SCENARIO") else { return };
    execute(2, move |worker| {
        tautline_timely::attach(worker);
        let mut exchanger = Exchanger::new(worker);
        exchanger.run(worker, 100);
        match &*scenario {
            "hang" => {
                println!("\nhanging");
                std::thread::sleep(Duration::from_secs(60));
            }
            "full disk" => {
                for limit in [20_000, libc::RLIM_INFINITY] {
                    limit_file_size(limit);
                    exchanger.run(worker, 2000);
                    std::thread::sleep(Duration::from_millis(500));
                }
            }
            _ => {}
        }
    });
}

#[test]
fn a_killed_program_leaves_every_step_of_a_second_before() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let mut program = child("hang", folder.path()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(program.stdout.take().unwrap()).lines();
    (0..2).for_each(|_| assert!(lines.any(|line| line.unwrap() == "hanging")));
    std::thread::sleep(Duration::from_secs(1));
    program.kill().unwrap();
    program.wait().unwrap();
    let run = Recorded::of_folder(folder.path());
    assert_eq!(run.len(), 2);
    for worker in run {
        assert_eq!(worker.epochs(), Vec::from_iter(0..=100));
        assert!(!worker.goodbye);
    }
}

#[test]
fn a_full_disk_costs_counted_records_and_recording_resumes() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let output = child("full disk", folder.path()).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    assert_eq!(said.matches("records are being dropped").count(), 1, "{said}");
    for worker in Recorded::of_folder(folder.path()) {
        assert!(worker.gaps().iter().map(|gap| gap.records).sum::<u64>() > 10_000);
        assert!(worker.goodbye && worker.epochs().last() == Some(&4100));
    }
}

#[test]
fn a_recording_is_never_overwritten() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let run = |name| child("short", folder.path()).env("TAUTLINE_RUN", name).output().unwrap();
    assert!(run("first").stderr.is_empty());
    let second = run("second");
    let said = String::from_utf8_lossy(&second.stderr);
    assert!(second.status.success());
    assert_eq!(said.matches("already holds a recording").count(), 1, "{said}");
    let run = Recorded::of_folder(folder.path());
    assert_clean(&run);
    assert!(run.iter().all(|worker| worker.header.run == "first"));
}

#[test]
fn processes_of_one_host_share_a_clock_and_files_hold_no_token() {
    let _turn = alone();
    let headers = [(); 2].map(|()| {
        let folder = tempfile::tempdir().unwrap();
        child("short", folder.path()).env("TAUTLINE_TOKEN", "secret").output().unwrap();
        Recorded::of_folder(folder.path()).remove(0).header
    });
    assert_ne!(headers[0].pid, headers[1].pid);
    assert_eq!(headers[0].clock, headers[1].clock);
    assert_eq!(headers[0].token, None);
}

#[test]
fn a_wrong_setting_is_explained_and_the_program_runs() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    for (name, value) in [("TAUTLINE", "recrod:x"), ("TAUTLINE_MAX_BYTES", "10MB")] {
        let output = child("short", folder.path()).env(name, value).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success());
        assert_eq!(said.matches(&format!("{name} is \"{value}\"")).count(), 1, "{said}");
    }
    assert!(Recorded::of_folder(folder.path()).is_empty());
}

#[test]
fn the_size_cap_holds_and_is_reported() {
    for cap in [4000, 30_000, 300_000] {
        let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
        let path = folder.path().to_owned();
        execute(2, move |worker| {
            Builder::new().record(&path).max_bytes(cap).attach(worker);
            Exchanger::new(worker).run(worker, 5000);
        });
        let files = std::fs::read_dir(folder.path()).unwrap();
        let size: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
        assert!((cap - 4000..=cap).contains(&size), "{size} bytes under a cap of {cap}");
        for worker in Recorded::of_folder(folder.path()) {
            assert!(worker.goodbye && !worker.damaged);
            assert_eq!(worker.problems()[0].kind, ProblemKind::DroppedRecords);
        }
    }
    let roomy = |builder: Builder| builder.max_bytes(1 << 30);
    assert_clean(&record_with(2, roomy, |worker| Exchanger::new(worker).run(worker, 1000)));
}

#[test]
fn a_worker_that_panics_leaves_its_records_and_no_goodbye() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let path = folder.path().to_owned();
    let guards = timely::execute(timely::Config::thread(), move |worker| {
        Builder::new().record(&path).attach(worker);
        Exchanger::new(worker).run(worker, 3);
        Exchanger::doing(worker, || panic!("on purpose")).run(worker, 1);
    });
    assert!(guards.unwrap().join()[0].is_err());
    let run = Recorded::of_folder(folder.path());
    assert!(!run[0].goodbye && run[0].epochs().contains(&3));
}
