//! A real Prometheus and a real Alertmanager, on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use tautline_tests::{Running, eventually, free_addresses};

use crate::support::*;

/// Starts `command` with `config` and with its data in `folder`, and returns it with its address.
fn serve(command: &mut Command, folder: &Path, config: Value) -> (Running, String) {
    // JSON is YAML too.
    std::fs::write(folder.join("config.yml"), config.to_string()).unwrap();
    let address = free_addresses(1).remove(0);
    command.args(["--config.file=config.yml", &format!("--web.listen-address={address}")]);
    (Running::start(command.current_dir(folder).env("NO_PROXY", "*")), address)
}

/// Waits until the JSON at `path` passes `test`, and returns it.
#[track_caller]
fn answers(address: &str, path: &str, test: impl Fn(&Value) -> bool) -> Value {
    eventually(&format!("{path} has the answer"), || {
        std::thread::sleep(Duration::from_millis(50));
        let (mut socket, mut response) = (TcpStream::connect(address).ok()?, String::new());
        write!(socket, "GET {path} HTTP/1.0\r\n\r\n").ok()?;
        socket.read_to_string(&mut response).ok()?;
        response.split_once("\r\n\r\n")?.1.parse().ok().filter(&test)
    })
}

#[test]
#[ignore = "needs Prometheus"]
fn prometheus_scrapes_the_metrics() {
    let mut command = live("watch", &["--listen", "127.0.0.1:0"]);
    let profiler = Profiler::start(command.env_remove("TAUTLINE_TOKEN"));
    let mut workers = puppets(&profiler.address());
    workers.iter_mut().for_each(|worker| worker.run(0..5));
    let (target, token) = server(&profiler);
    let job = json!({"job_name": "tautline", "scrape_interval": "1s",
        "authorization": {"credentials": token}, "static_configs": [{"targets": [target]}]});
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("prometheus");
    command.arg("--storage.tsdb.path=data");
    let (_prometheus, address) =
        serve(&mut command, folder.path(), json!({"scrape_configs": [job]}));

    let expected = [
        ("tautline_epoch_latency_seconds_count", "5"),
        ("tautline_critical_path_seconds_total%7Boperator=%22operator%200%22%7D", "0.02"),
        ("tautline_workers%7Bstate=%22lost%22%7D", "0"),
        ("up", "1"),
    ];
    for (query, value) in expected {
        let path = format!("/api/v1/query?query={query}");
        answers(&address, &path, |answer| answer["data"]["result"][0]["value"][1] == value);
    }
}

#[test]
#[ignore = "needs Alertmanager"]
fn alertmanager_takes_an_alert_and_its_end() {
    let folder = tempfile::tempdir().unwrap();
    let config = json!({"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]});
    let mut command = Command::new("prometheus-alertmanager");
    // With no address for a cluster, it listens on no other port.
    command.args(["--storage.path=data", "--cluster.listen-address="]);
    let (_alertmanager, address) = serve(&mut command, folder.path(), config);
    let alerts = |count| {
        answers(&address, "/api/v2/alerts", |all| {
            all.as_array().is_some_and(|it| it.len() == count)
        })
    };
    alerts(0);

    let mut command = live("watch", &["--listen", "127.0.0.1:0", "--max-epoch", "15ms"]);
    command.args(["--alertmanager", &format!("http://{address}/")]).env("NO_PROXY", "*");
    let profiler = Profiler::start(&mut command);
    let mut workers = puppets(&profiler.address());
    for worker in &mut workers {
        worker.run(0..3);
        worker.run(5..6);
    }
    let alert = &alerts(1)[0];
    assert_eq!(alert["status"]["state"], "active");
    assert_eq!(alert["annotations"]["summary"], "Epoch 5 took 30.0 ms; the limit is 15.0 ms.");
    let labels = ["alertname", "measure", "run"].map(|name| &alert["labels"][name]);
    assert_eq!(labels, ["--max-epoch", "epoch_latency", "ours"]);

    workers.into_iter().for_each(|worker| worker.finish(6..8));
    assert!(!profiler.exits(1).stderr.contains("Alertmanager"));
    alerts(0);
}
