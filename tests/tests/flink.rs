//! Real Flink jobs on loopback, recorded by the agent in `flink/`.
//!
//! These need a JDK and Flink's jars, so they are ignored unless asked for. `scripts/test` runs all
//! but `thorough`, and `scripts/check-flink` runs everything on each release. The jobs' costs are
//! sleeps, so the answers do not depend on the number of cores.

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tautline_tests::{
    Finished, Running, alone, analyze, eventually, kinds, path_share, repository, run, tautline,
};
use tempfile::{TempDir, tempdir};

const CHECKPOINTS: &str = "execution.checkpointing.interval=400ms";
/// Four task managers of one slot each must use Netty between them.
const REMOTE: [&str; 2] =
    ["minicluster.number-of-taskmanagers=4", "taskmanager.numberOfTaskSlots=1"];

/// A JVM with the agent, which runs a class with these arguments.
fn jvm(destination: &str, arguments: &[&str]) -> Command {
    let release = std::env::var("TAUTLINE_FLINK").unwrap_or("2.3.0".into());
    // Fetching and compiling may take longer than a test waits for a job.
    assert!(Command::new(repository("flink/example")).arg(&release).status().unwrap().success());
    let mut command = Command::new(repository("flink/example"));
    command.arg(release).args(arguments).env("TAUTLINE", destination).env_remove("TAUTLINE_TOKEN");
    command.env("JAVA_FLAGS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    command
}

fn into(folder: &Path) -> String {
    format!("record:{}", folder.display())
}

#[track_caller]
fn without_warnings(finished: Finished) {
    let stderr = finished.exits(0).stderr;
    assert!(!stderr.contains("tautline:"), "{stderr}");
}

/// Records a job that must leave no problem, and returns its folder and its analysis.
#[track_caller]
fn record(arguments: &[&str]) -> (TempDir, Value) {
    let (_turn, folder) = (alone(), tempdir().unwrap());
    without_warnings(run(&mut jvm(&into(folder.path()), arguments)));
    let analysis = analyze(folder.path(), &[]);
    assert_eq!(analysis["problems"], serde_json::json!([]));
    (folder, analysis)
}

/// A `watch` that listens on loopback, and the destination that reaches it.
fn watch(flags: &[&str]) -> (Running, String) {
    let listen = ["watch", "--format", "json", "--no-dashboard", "--listen", "127.0.0.1:0"];
    let watch = Running::start(tautline(listen).args(flags).env_remove("TAUTLINE_TOKEN"));
    let address = eventually("it listens", || {
        Some(watch.so_far()[1].split_once("Listening on ")?.1.split_once(".\n")?.0.to_owned())
    });
    (watch, format!("connect:{address}"))
}

#[track_caller]
fn summary(watch: Running) -> Value {
    watch.finish().exits(0).stdout.lines().last().unwrap().parse().unwrap()
}

#[track_caller]
fn operator<'a>(analysis: &'a Value, name: &str) -> &'a Value {
    analysis["operators"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

/// The names of the operators that the findings of one kind blame.
fn blamed<'a>(analysis: &'a Value, kind: &str) -> Vec<&'a str> {
    let operators = analysis["operators"].as_array().unwrap();
    let findings = analysis["findings"].as_array().unwrap().iter().filter(|it| it["kind"] == kind);
    let operator = |id: &Value| operators.iter().find(|it| it["id"] == *id).unwrap();
    findings.map(|finding| operator(&finding["operator"])["name"].as_str().unwrap()).collect()
}

/// The seconds that an operator has on the path. Its share would depend on the JVM's start-up.
fn on_path(analysis: &Value, name: &str) -> f64 {
    path_share(analysis, name) * analysis["duration_ns"].as_f64().unwrap() / 1e9
}

/// The seconds that a change would gain.
fn gain(folder: &Path, change: &[&str]) -> f64 {
    let answer = run(tautline(["what-if", "--format", "json"]).arg(folder).args(change)).json();
    let recorded = analyze(folder, &[])["duration_ns"].as_f64().unwrap();
    (recorded - answer["predicted_ns"].as_f64().unwrap()) / 1e9
}

/// Waits until a subtask's stream has grown well past its names.
fn is_under_way(folder: &Path) {
    let size = || Some(folder.join("worker-1.taut").metadata().ok()?.len());
    eventually("the job is under way", || size().filter(|&bytes| bytes > 12_000));
}

#[test]
fn the_dataset_blames_the_end_of_the_chain() {
    let analysis = analyze(repository("datasets/flink-backpressure"), &[]);
    assert_eq!(blamed(&analysis, "backpressure"), ["Count"]);
    assert_eq!(blamed(&analysis, "data_skew"), ["Count"]);
    assert_eq!(analysis["engine"]["epoch"], "checkpoint");
    assert_eq!(analysis["problems"], serde_json::json!([]));
}

#[test]
#[ignore = "needs Flink"]
fn a_slow_map_is_told_from_its_chain_and_from_the_source_that_it_holds_up() {
    let (folder, analysis) = record(&["Orders", "records=3000", "parse=100", "format=2000"]);
    assert_eq!(blamed(&analysis, "backpressure"), ["Format"]);
    assert!(on_path(&analysis, "Format") > 2.4, "{analysis}");
    assert_eq!(operator(&analysis, "Format")["records_in"], 3000);
    assert!(gain(folder.path(), &["--speedup", "Format=2"]) > 1.0);
    assert!(gain(folder.path(), &["--speedup", "Parse=2"]) < 0.3);
}

/// The records are too small to fill a buffer, so only Flink's timed flushes wake the consumers.
#[test]
#[ignore = "needs Flink"]
fn one_of_three_maps_is_sped_up_before_subtasks_that_are_fed_by_flushes() {
    let job = ["Orders", "records=2000", "bytes=1", "parse=2000", "names=default"];
    let (folder, analysis) = record(&job);
    assert_eq!(analysis["critical_path"]["by_operator"][0]["name"], "Map[2]");
    assert_eq!(operator(&analysis, "Map[3]")["records_in"], 2000);
    assert!(!kinds(&analysis, "findings").contains(&"waiting_for_input"), "{analysis}");
    assert!(gain(folder.path(), &["--speedup", "Map[2]=2"]) > 1.6);
}

#[test]
#[ignore = "needs Flink"]
fn a_hot_key_that_moves_is_followed_over_remote_channels() {
    let job = ["Orders", "records=4000", "keys=moving", "count=1500", REMOTE[0], REMOTE[1]];
    let (_, analysis) = record(&job);
    assert_eq!(blamed(&analysis, "backpressure"), ["Count"]);
    // Each subtask has 1.5 s of Count, so a path with more must visit several in turn.
    assert!(on_path(&analysis, "Count") > 3.0, "{analysis}");
    assert!(!kinds(&analysis, "findings").contains(&"waiting_for_input"), "{analysis}");
    assert!(path_share(&analysis, "(backpressured)") < 0.05, "{analysis}");
}

#[test]
#[ignore = "needs Flink"]
fn a_rate_limit_is_blamed_on_no_operator() {
    let (folder, analysis) = record(&["Orders", "records=800", "rate=200", "enrich=1000"]);
    assert!(kinds(&analysis, "findings").contains(&"waiting_for_input"), "{analysis}");
    let findings = analysis["findings"].as_array().unwrap();
    assert!(findings.iter().all(|finding| finding["operator"].is_null()), "{analysis}");
    assert!(gain(folder.path(), &["--speedup", "Enrich=10"]) < 0.2);
}

#[test]
#[ignore = "needs Flink"]
fn a_slow_checkpoint_is_traced_to_the_snapshot_of_one_subtask() {
    let job = ["Orders", "records=3000", "enrich=1500", "snapshot=2000", CHECKPOINTS];
    let (_, analysis) = record(&job);
    let slowest = &analysis["timing"]["slowest"][0];
    assert_eq!(slowest["epoch"], 2);
    assert!(slowest["latency_ns"].as_u64().unwrap() >= 2_000_000_000);
    assert_eq!(slowest["critical_path"]["by_operator"][0]["name"], "Snapshot of Count");
    let worker = slowest["critical_path"]["by_worker"][0]["worker"].as_u64().unwrap();
    assert_eq!(analysis["worker_details"][worker as usize]["name"], "Count (4/4)");
}

#[test]
#[ignore = "needs Flink"]
fn watching_goes_on_after_a_restart() {
    let (_turn, folder) = (alone(), tempdir().unwrap());
    let (watch, destination) = watch(&["-o", folder.path().to_str().unwrap()]);
    let job = ["Orders", "records=3000", "enrich=2000", "fail=1500", CHECKPOINTS];
    without_warnings(run(&mut jvm(&destination, &job)));
    for analysis in [summary(watch), analyze(folder.path(), &[])] {
        assert_eq!(analysis["complete"], true, "{}", analysis["problems"]);
        assert!(kinds(&analysis, "findings").contains(&"restart"), "{analysis}");
        assert!(operator(&analysis, "Enrich")["records_in"].as_u64().unwrap() >= 3000);
    }
}

#[test]
#[ignore = "needs Flink"]
fn a_killed_job_leaves_what_it_wrote() {
    let (_turn, folder) = (alone(), tempdir().unwrap());
    let endless = ["Orders", "records=1000000", "enrich=1000"];
    let job = Running::start(&mut jvm(&into(folder.path()), &endless));
    is_under_way(folder.path());
    job.signal(libc::SIGKILL);
    job.finish();
    let analysis = analyze(folder.path(), &[]);
    assert!(kinds(&analysis, "problems").contains(&"lost_worker"));
    assert!(operator(&analysis, "Enrich")["records_in"].as_u64().unwrap() > 500);
}

mod thorough {
    use tautline_tests::free_addresses;

    use super::*;

    #[test]
    #[ignore = "needs Flink"]
    fn a_killed_profiler_leaves_the_job_running() {
        let _turn = alone();
        let (watch, destination) = watch(&[]);
        let job = Running::start(&mut jvm(&destination, &["Orders", "enrich=1500", CHECKPOINTS]));
        eventually("a window closes", || watch.so_far()[0].contains("\"window\"").then_some(()));
        watch.signal(libc::SIGKILL);
        assert!(job.finish().exits(0).stderr.contains("Orders took"));
    }

    #[test]
    #[ignore = "needs Flink"]
    fn a_job_that_is_ended_keeps_a_complete_recording() {
        let (_turn, folder) = (alone(), tempdir().unwrap());
        let endless = ["Orders", "records=1000000", "enrich=1000", CHECKPOINTS];
        let job = Running::start(&mut jvm(&into(folder.path()), &endless));
        is_under_way(folder.path());
        job.signal(libc::SIGTERM);
        job.finish();
        assert_eq!(analyze(folder.path(), &[])["problems"], serde_json::json!([]));
    }

    #[test]
    #[ignore = "needs Flink"]
    fn a_running_job_can_be_attached_to() {
        let _turn = alone();
        let endless = ["Orders", "records=1000000", "enrich=1000", CHECKPOINTS];
        let job = Running::start(&mut jvm("listen", &endless));
        // SAFETY: `geteuid` takes nothing and cannot fail.
        let (user, pid) = (unsafe { libc::geteuid() }, job.child.id().to_string());
        let socket = format!("/tmp/tautline-{user}/{pid}.sock");
        eventually("the job listens", || Path::new(&socket).exists().then_some(()));
        let attach = ["attach", "--format", "json", "--no-dashboard", "--duration", "5s", &pid];
        let analysis = summary(Running::start(&mut tautline(attach)));
        assert_eq!(analysis["critical_path"]["by_operator"][0]["name"], "Enrich", "{analysis}");
        job.signal(libc::SIGTERM);
        job.finish();
    }

    #[test]
    #[ignore = "needs Flink"]
    fn a_recording_holds_every_attempt() {
        let job = ["Orders", "records=3000", "enrich=2000", "fail=1500", CHECKPOINTS];
        let (folder, analysis) = record(&job);
        assert!(folder.path().join("worker-1-attempt-1.taut").exists());
        assert!(kinds(&analysis, "findings").contains(&"restart"), "{analysis}");
        assert!(on_path(&analysis, "Enrich") > 2.0, "{analysis}");
    }

    #[test]
    #[ignore = "needs Flink"]
    fn unaligned_checkpoints_overtake_the_buffers() {
        let unaligned = "execution.checkpointing.unaligned.enabled=true";
        let (_, analysis) =
            record(&["Orders", "records=2000", "keys=hot", "count=2000", CHECKPOINTS, unaligned]);
        assert_eq!(blamed(&analysis, "backpressure"), ["Count"]);
        assert!(analysis["timing"]["count"].as_u64().unwrap() >= 3);
    }

    #[test]
    #[ignore = "needs Flink"]
    fn an_sql_job_with_windows_and_a_join_is_recorded_whole() {
        let (_, analysis) = record(&["WindowedSql", "records=200000", CHECKPOINTS]);
        let operators = analysis["operators"].as_array().unwrap();
        let named = |start| {
            operators.iter().find(|it| it["name"].as_str().unwrap().starts_with(start)).unwrap()
        };
        assert_eq!(named("WindowAggregate")["records_in"], 200_000);
        assert_eq!(named("Join")["upstream"].as_array().unwrap().len(), 2);
    }

    #[test]
    #[ignore = "needs Flink"]
    fn a_wrong_setting_or_a_full_recording_does_not_break_the_job() {
        let (_turn, folder) = (alone(), tempdir().unwrap());
        let stderr = run(&mut jvm("recrod", &["Orders", "records=10"])).exits(0).stderr;
        assert!(stderr.contains("tautline: not recording: TAUTLINE is"), "{stderr}");
        let mut capped = jvm(&into(folder.path()), &["Orders", "records=20000"]);
        let stderr = run(capped.env("TAUTLINE_MAX_BYTES", "70000")).exits(0).stderr;
        assert_eq!(stderr.matches("size cap").count(), 1, "{stderr}");
        let files = folder.path().read_dir().unwrap();
        assert!(files.map(|it| it.unwrap().metadata().unwrap().len()).sum::<u64>() <= 70_000);
        assert!(kinds(&analyze(folder.path(), &[]), "problems").contains(&"dropped_records"));
    }

    /// The settings of a cluster on loopback. Flink's own scripts would work out the memory.
    fn cluster_settings(rpc_port: &str, rest_port: &str) -> String {
        let hosts = "jobmanager.rpc.address jobmanager.bind-host rest.address rest.bind-address \
                     taskmanager.host taskmanager.bind-host";
        let sizes = "task.heap.size task.off-heap.size framework.heap.size framework.off-heap.size \
                     network.min network.max managed.size jvm-metaspace.size jvm-overhead.min \
                     jvm-overhead.max";
        let hosts = hosts.split(' ').map(|key| format!("{key}: 127.0.0.1\n"));
        let sizes = sizes.split(' ').map(|key| format!("taskmanager.memory.{key}: 128m\n"));
        hosts.chain(sizes).collect::<String>()
            + &format!("jobmanager.rpc.port: {rpc_port}\nrest.port: {rest_port}\n")
            + "taskmanager.cpu.cores: 1\ntaskmanager.numberOfTaskSlots: 2\n"
    }

    #[test]
    #[ignore = "needs Flink"]
    fn a_standalone_cluster_is_one_run() {
        let (_turn, settings, folder) = (alone(), tempdir().unwrap(), tempdir().unwrap());
        let addresses = free_addresses(2);
        let [rpc, rest] = [0, 1].map(|index| addresses[index].rsplit_once(':').unwrap().1);
        std::fs::write(settings.path().join("config.yaml"), cluster_settings(rpc, rest)).unwrap();
        let start = |class: &str| {
            let class = format!("org.apache.flink.runtime.{class}");
            let arguments = [&class, "--configDir", settings.path().to_str().unwrap()];
            Running::start(&mut jvm(&into(folder.path()), &arguments))
        };
        let manager = start("entrypoint.StandaloneSessionClusterEntrypoint");
        let [first, second] = [(); 2].map(|()| start("taskexecutor.TaskManagerRunner"));
        eventually("the cluster answers", || std::net::TcpStream::connect(&addresses[1]).ok());

        let port = format!("rest.port={rest}");
        let job = ["Orders", "records=3000", "keys=hot", "count=1500", CHECKPOINTS, &port];
        run(jvm("off", &job).args(["execution.target=remote", "execution.attached=true"])).exits(0);
        for process in [first, second, manager] {
            process.signal(libc::SIGTERM);
            let stderr = process.finish().stderr;
            assert!(!stderr.contains("tautline:"), "{stderr}");
        }
        let analysis = analyze(folder.path(), &[]);
        assert_eq!(analysis["problems"], serde_json::json!([]));
        assert_eq!(blamed(&analysis, "backpressure"), ["Count"]);
        assert!(on_path(&analysis, "Count") > 3.0, "{analysis}");
        println!("{}", analysis["headline"]);
    }
}
