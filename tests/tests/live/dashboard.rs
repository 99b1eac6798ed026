//! The dashboard's server, without a browser: who gets in, and `/metrics`.

use std::io::{Read, Write};

use tautline_logformat::Fact;
use tautline_logformat::fact::Operator;
use tautline_tests::{eventually, run, tautline};

use crate::support::*;

#[test]
fn every_route_needs_the_token_and_the_right_host() {
    let mut command = live("watch", &["--listen", "127.0.0.1:0"]);
    let profiler = Profiler::start(command.env("TAUTLINE_TOKEN", "sesame"));
    let (address, token) = server(&profiler);
    assert!(address.starts_with("127.0.0.1:") && token.len() == 32);
    assert_ne!(token, server(&Profiler::listen(&[]).0).1);

    let status = |path: &str, fields: &str| get(&address, path, fields).0;
    let own = format!("Host: {address}");
    for route in ["", "data", "main.js", "metrics"] {
        let path = format!("/{token}/{route}");
        assert_eq!([status(&path, &own), status(&path, "Host: localhost:1")], [200, 200]);
        assert_eq!(status(&path, "Host: elsewhere.test"), 403);
        assert_eq!(status(&format!("/{}/{route}", &token[1..]), &own), 401);
        assert_eq!(status(&format!("/{route}"), &own), 401);
    }
    let mut response = String::new();
    let request = format!("GET /{token} HTTP/1.0\r\n{own}\r\n\r\n");
    send(&address, request.as_bytes()).read_to_string(&mut response).unwrap();
    assert!(response.contains(" 307 ") && response.contains(&format!("location: {token}/\r\n")));
    assert_eq!(status(&format!("/{}", &token[1..]), &own), 401);
    let bearer = |token| status("/metrics", &format!("{own}\r\nAuthorization: Bearer {token}"));
    assert_eq!([bearer("sesame"), bearer(&token), bearer("guess")], [200, 200, 401]);
    assert_eq!(status(&format!("/{token}/data?span=long"), &own), 400);

    let mut idle: Vec<_> = (0..70).map(|_| send(&address, b"")).collect();
    assert_eq!(status(&format!("/{token}/"), &own), 200);
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0, "the oldest connection is closed");
    idle[69].write_all(b"GET").unwrap();
}

#[test]
fn the_page_of_a_whole_run_has_the_waits_of_its_summary() {
    let (profiler, port) = Profiler::listen(&[]);
    let mut workers = puppets(&port);
    workers.iter_mut().for_each(|worker| worker.run(0..5));
    let (address, token) = server(&profiler);
    let page = |query: &str| {
        let (_, data) = get(&address, &format!("/{token}/data?{query}"), "Host: localhost");
        data.parse::<serde_json::Value>().unwrap()["page"].take()
    };
    let whole =
        eventually("five windows are shown", || Some(page("")).filter(|it| it["windows"] == 5));
    let part = page(&format!("until={}&span={}", 39 * MS, 20 * MS));
    assert_eq!([&part["start_ns"], &part["duration_ns"]], [19 * MS, 20 * MS]);

    workers.into_iter().for_each(|mut worker| worker.writer.goodbye().unwrap());
    let waited = &profiler.exits(0).summary["waits"]["by_pair"][0];
    assert_eq!((&waited["waiter"], &waited["cause"]), (&1.into(), &0.into()));
    assert_eq!(whole["waits"][0], serde_json::json!(["1", "0", waited["ns"]]));
}

#[test]
fn the_page_and_the_terminal_predict_what_the_command_does() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = tautline(["watch", "--listen", "127.0.0.1:0", "-o"]);
    let profiler = Profiler::start(command.arg(folder.path()).env_remove("TAUTLINE_TOKEN"));
    let mut workers = puppets(&profiler.address());
    workers.iter_mut().for_each(|worker| worker.run(0..20));
    let (address, token) = server(&profiler);
    let page = |query: &str| {
        let (_, data) = get(&address, &format!("/{token}/data?{query}"), "Host: localhost");
        data.parse::<serde_json::Value>().unwrap()["page"].take()
    };
    let whole =
        eventually("all windows are shown", || Some(page("")).filter(|it| it["windows"] == 20));
    let part = page(&format!("until={}&span={}", 99 * MS, 50 * MS));
    let said = profiler.says("With operator 1 twice as fast, the latest stretch would take ");
    workers.into_iter().for_each(|mut worker| worker.writer.goodbye().unwrap());
    profiler.0.finish().exits(0);

    let predicted = |factor: &str, range: &str| {
        let mut command = tautline(["what-if", "--format", "json", "--epoch-range", range]);
        run(command.args(["--speedup", &format!("1={factor}")]).arg(folder.path())).json()
    };
    for (page, range) in [(&whole, "0..19"), (&part, "5..9")] {
        assert_eq!(page["doubling"]["predicted_ns"], predicted("2", range)["predicted_ns"]);
        assert_eq!(page["curves"][0]["points"][2][1], predicted("4", range)["predicted_ns"]);
    }
    let ms = whole["doubling"]["predicted_ns"].as_f64().unwrap() / 1e6;
    assert!(ms < 199.0 && said.starts_with(&format!("{ms:.0} ms instead of 199 ms")), "{said}");
}

#[test]
fn a_bottleneck_that_moves_is_named_after_two_seconds() {
    let (profiler, port) = Profiler::listen(&[]);
    let mut workers = puppets(&port);
    workers.iter_mut().for_each(|worker| worker.run(0..800));
    workers[1].operator = 7;
    workers.iter_mut().for_each(|worker| worker.run(800..1000));
    let (address, token) = server(&profiler);
    let data = eventually("all windows are shown", || {
        let (_, data) = get(&address, &format!("/{token}/data"), "Host: localhost");
        data.parse::<serde_json::Value>().ok().filter(|it| it["page"]["windows"] == 1000)
    });
    assert_ne!(data["page"]["operators"][0]["id"], "7");
    let moved = data["moved"].as_str().unwrap();
    assert!(moved.starts_with("In the last 2.00 s, operator 7 is "), "{moved}");
}

#[test]
fn metrics_count_what_has_closed() {
    let (profiler, port) = Profiler::listen(&["--max-epoch", "1ms"]);
    let mut workers = puppets(&port);
    workers[0].writer.fact(&Fact::Operator(Operator::new(0, "a \"b\\"))).unwrap();
    workers.iter_mut().for_each(|worker| worker.run(0..5));
    let (address, token) = server(&profiler);
    let metrics = eventually("five windows are counted", || {
        let (_, text) = get(&address, &format!("/{token}/metrics"), "Host: localhost");
        let counted = ["tautline_windows_total{complete=\"true\"} 5", " 30.0"];
        counted.iter().all(|line| text.contains(line)).then_some(text)
    });
    let lines = [
        r#"tautline_critical_path_seconds_total{activity="Processing",operator="a \"b\\",worker="0"} 0.02"#,
        r#"tautline_alerts_firing{rule="--max-epoch"} 1.0"#,
        r#"tautline_workers{state="lost"} 0.0"#,
        "tautline_epoch_latency_seconds_count 5",
        "# EOF",
    ];
    for line in lines {
        assert!(metrics.lines().any(|it| it == line), "no {line} in\n{metrics}");
    }
}
