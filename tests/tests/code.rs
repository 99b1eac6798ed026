//! Stack samples of a real program: what they blame, what they predict, and how they degrade.

#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tautline_tests::{
    Running, alone, analyze, binary, eventually, kinds, record, repository, run, tautline,
};

const SOURCE: &str = "tests/sampled/src/main.rs";
/// Worker 1's `audit` costs the most, but ends while worker 0 still pauses.
const AUDIT_OFF_THE_PATH: [&str; 6] = ["25", "0", "5000", "0", "35000", "10000"];
/// Worker 0 spends a fifth of its time in `prepare`, three in `parse`, and one in `checksum`.
const THREE_FUNCTIONS: [&str; 6] = ["25", "5000", "15000", "5000", "0", "0"];

/// The number of the program's line that holds `text`.
fn line_of(text: &str) -> u64 {
    let source = fs::read_to_string(repository(SOURCE)).unwrap();
    1 + source.lines().position(|line| line.contains(text)).unwrap() as u64
}

/// The time under the program's function `name`.
fn time_in(code: &Value, name: &str) -> f64 {
    let functions = code["by_function"].as_array().unwrap().iter();
    let mut named = functions.filter(|function| function["name"] == format!("sampled::{name}"));
    named.next().map_or(0.0, |function| function["total_ns"].as_f64().unwrap())
}

fn operator<'a>(analysis: &'a Value, field: &str, value: &str) -> &'a Value {
    let mut operators = analysis["operators"].as_array().unwrap().iter();
    operators.find(|it| it[field].as_str().unwrap().ends_with(value)).unwrap()
}

fn record_command(folder: &Path, flags: &[&str]) -> Command {
    let mut command = tautline(["record", "--format", "json", "--strict", "-o"]);
    command.arg(folder).args(flags).arg("--");
    command
}

/// The one sentence about what is missing, which the text must have too.
#[track_caller]
fn missing(folder: &Path, analysis: &Value) -> String {
    let [sentence] = &analysis["code"]["missing"].as_array().unwrap()[..] else {
        panic!("not one sentence in {}", analysis["code"]["missing"]);
    };
    let text = run(tautline(["analyze", "--strict"]).arg(folder)).exits(0).stdout;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains(sentence.as_str().unwrap()), "{text}");
    sentence.as_str().unwrap().into()
}

#[test]
fn the_path_names_the_cheap_function_on_it_and_busy_time_the_costly_one_beside_it() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let analysis = record(folder.path(), "sampled", &AUDIT_OFF_THE_PATH);
    let (path, busy) = (&analysis["code"], &analysis["code"]["busy"]);
    assert_eq!(path["by_function"][0]["name"], "sampled::parse");
    assert_eq!(busy["by_function"][0]["name"], "sampled::audit");
    assert!(time_in(path, "audit") < 0.3 * time_in(busy, "audit"), "{path}");
    assert_eq!(path["by_line"][0]["file"], SOURCE);
    assert_eq!(path["by_line"][0]["line"], line_of("spend!(microseconds, 4)"));
    // The pause is on the path too, and is no function's time.
    assert!(time_in(path, "parse") < 0.5 * analysis["duration_ns"].as_f64().unwrap());

    let what_if = |change| {
        let mut command = tautline(["what-if", "--format", "json", "--speedup-function", change]);
        let result = run(command.arg(folder.path())).json();
        result["duration_ns"].as_f64().unwrap() - result["predicted_ns"].as_f64().unwrap()
    };
    assert!(what_if("audit=10") < 0.4 * what_if("parse=10"));
}

#[test]
fn a_recording_leads_from_the_headline_to_the_line_and_its_gain() {
    let (_turn, scratch) = (alone(), tempfile::tempdir().unwrap());
    let [program, first, folder] = ["sampled", "first", "run"].map(|it| scratch.path().join(it));
    // A wrapper starts the program, and afterwards the program goes and the folder moves.
    fs::hard_link(binary("sampled"), &program)
        .or_else(|_| fs::copy(binary("sampled"), &program).map(drop))
        .unwrap();
    let mut command = record_command(&first, &[]);
    run(command.args(["sh", "-c", "\"$@\"; exit", "sh"]).arg(&program).args(THREE_FUNCTIONS))
        .json();
    fs::remove_file(program).unwrap();
    fs::rename(first, &folder).unwrap();

    let analysis = analyze(&folder, &[]);
    let (code, built) = (&analysis["code"], line_of("workers.inspect"));
    let (label, hot) = (format!("at {SOURCE}:{built}"), line_of("spend!(microseconds, 4)"));
    let headline = analysis["headline"].as_str().unwrap();
    assert!(headline.contains(&label), "{headline}");
    assert!(
        headline.ends_with(&format!("that is sampled::parse, at main.rs:{hot}.")),
        "{headline}"
    );
    assert!(kinds(&analysis, "findings").contains(&"hot_code"));
    assert_eq!(code["missing"], Value::Array(Vec::new()));

    let functions = ["prepare", "parse", "checksum"].map(|name| time_in(code, name));
    for (time, planted) in functions.iter().zip([0.2, 0.6, 0.2]) {
        assert!((time / functions.iter().sum::<f64>() - planted).abs() < 0.1, "{functions:?}");
    }
    let (loaded, driver) =
        (operator(&analysis, "label", &label), operator(&analysis, "role", "driver"));
    assert_eq!(loaded["location"]["line"], built);
    assert_eq!(time_in(&loaded["code"], "parse"), functions[1]);
    assert_eq!(time_in(&driver["code"], "prepare"), functions[0]);

    let what_if = |flag: &str, change: &str| {
        run(tautline(["what-if", "--format", "json", flag, change]).arg(&folder))
    };
    let predicted =
        |flag, change: &str| what_if(flag, change).json()["predicted_ns"].as_f64().unwrap();
    let gain =
        analysis["duration_ns"].as_f64().unwrap() - predicted("--speedup-function", "parse=2");
    assert!((gain / functions[1] - 0.5).abs() < 0.1, "{gain} of {functions:?}");
    let by_id = predicted("--speedup", &format!("{}=2", loaded["id"]));
    // The line also stands for the input that it reads, which takes a few microseconds.
    let by_line = predicted("--speedup", &format!("src/main.rs:{built}=2"));
    assert!((0.99 * by_id..=by_id).contains(&by_line), "{by_line} against {by_id}");
    what_if("--speedup", "main.rs:1=2").refuses(&["no operator was built at main.rs:1", &label]);
    what_if("--speedup-function", "pars=2").refuses(&["no sampled function", "sampled::parse"]);

    let folded =
        run(tautline(["export", "--to", "folded", "-o", "-"]).arg(&folder)).exits(0).stdout;
    let stacks = folded.lines().map(|line| line.rsplit_once(' ').unwrap());
    let parsing = stacks.filter(|(stack, _)| stack.contains(";sampled::parse ("));
    assert_eq!(parsing.map(|(_, ns)| ns.parse::<f64>().unwrap()).sum::<f64>(), functions[1]);

    let has_source = |flags: &[&str]| {
        let page = run(tautline(["report", "-o", "-"]).arg(&folder).args(flags)).exits(0).stdout;
        page.contains("spend!(microseconds, 4)")
    };
    assert!(has_source(&[]) && !has_source(&["--no-source"]));

    let lines = scratch.path().join("run.jsonl");
    run(tautline(["export", "--to", "jsonl", "-o"]).arg(&lines).arg(&folder)).exits(0);
    assert_eq!(analyze(lines, &[])["code"], *code);
    assert_eq!(analyze(&folder, &["--threads", "2"])["code"], *code);
}

#[test]
fn watch_and_attach_sample_too_and_save_what_they_sampled() {
    let (_turn, scratch) = (alone(), tempfile::tempdir().unwrap());
    let live = |command: &mut Command, folder: &Path| {
        let lines = run(command).exits(0).stdout;
        let summary: Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
        assert!(summary.to_string().contains("that is sampled::parse, at main.rs:"), "{summary}");
        assert_eq!(analyze(folder, &[])["code"]["by_function"][0]["name"], "sampled::parse");
    };
    let flags = ["--format", "json", "--no-dashboard", "-o"];
    let [watched, attached] = ["watched", "attached"].map(|name| scratch.path().join(name));
    let mut watch = tautline(["watch"]);
    live(watch.args(flags).arg(&watched).arg(binary("sampled")).args(THREE_FUNCTIONS), &watched);

    let mut endless = Command::new(binary("sampled"));
    endless.arg("1000000").args(&THREE_FUNCTIONS[1..]).env("TAUTLINE", "listen");
    let program = Running::start(&mut endless);
    let mut attach = tautline(["attach", &program.child.id().to_string(), "--duration", "2s"]);
    live(attach.args(flags).arg(&attached), &attached);
}

#[test]
fn no_sampling_leaves_the_lines_of_operators() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let mut command = record_command(folder.path(), &["--no-sampling"]);
    let analysis = run(command.arg(binary("sampled")).args(THREE_FUNCTIONS)).json();
    assert!(analysis["code"].is_null() && !folder.path().join("stacks").exists());
    assert!(analysis["headline"].as_str().unwrap().contains(SOURCE));
    run(tautline(["export", "--to", "folded", "-o", "-"]).arg(folder.path()))
        .refuses(&["no stack samples"]);
}

#[test]
fn a_handful_of_samples_supports_no_claim() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let analysis = record(folder.path(), "sampled", &["1", "0", "8000", "0", "0", "0"]);
    assert!(analysis["headline"].as_str().unwrap().ends_with("critical path."));
    assert!(!kinds(&analysis, "findings").contains(&"hot_code"));
}

/// Records a copy of the program from which `strip` has removed what `flag` says.
fn record_stripped(flag: &str) -> (Value, String) {
    let (_turn, scratch) = (alone(), tempfile::tempdir().unwrap());
    let [program, folder] = ["sampled", "run"].map(|name| scratch.path().join(name));
    run(Command::new("strip").args([flag, "-o"]).arg(&program).arg(binary("sampled"))).exits(0);
    let analysis = run(record_command(&folder, &[]).arg(program).args(THREE_FUNCTIONS)).json();
    assert_eq!(analysis["code"]["by_line"], Value::Array(Vec::new()));
    let sentence = missing(&folder, &analysis);
    (analysis, sentence)
}

#[test]
fn without_debug_information_functions_are_still_named() {
    let (analysis, sentence) = record_stripped("--strip-debug");
    assert!(time_in(&analysis["code"], "checksum") > 0.0);
    assert!(sentence.contains("no debug information") && sentence.contains("debug = \"limited\""));
}

#[test]
fn a_stripped_program_is_still_analysed() {
    let (analysis, sentence) = record_stripped("--strip-all");
    assert_eq!(analysis["code"]["by_function"][0]["name"], "[sampled]");
    assert!(sentence.contains("strip = false"));
}

#[test]
fn source_that_is_newer_than_the_program_is_not_shown() {
    let (_turn, scratch) = (alone(), tempfile::tempdir().unwrap());
    let [program, folder] = ["sampled", "run"].map(|name| scratch.path().join(name));
    run(Command::new("cp").arg(binary("sampled")).arg(&program)).exits(0);
    fs::File::open(&program).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let analysis = run(record_command(&folder, &[]).arg(program).args(THREE_FUNCTIONS)).json();
    assert!(missing(&folder, &analysis).contains("has changed since the program was built"));
    assert_eq!(analysis["code"]["by_line"][0]["file"], SOURCE);
}

/// Makes the kernel refuse `perf_event_open` to the command, as a container's filter does.
fn refuse_sampling(command: &mut Command) {
    let step = |code: u32, k: u32, jf: u8| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, libc::SYS_perf_event_open as u32, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    // SAFETY: both calls may be made between `fork` and `exec`, and the steps outlive them.
    unsafe {
        command.pre_exec(move || {
            let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            match libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const filter) {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error()),
            }
        });
    }
}

#[test]
fn a_kernel_that_refuses_leaves_the_rest_of_the_answer() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let mut command = record_command(folder.path(), &[]);
    refuse_sampling(command.arg(binary("sampled")).args(THREE_FUNCTIONS));
    let analysis = run(&mut command).json();
    assert_eq!(analysis["code"]["samples"], 0);
    assert!(analysis["headline"].as_str().unwrap().contains(SOURCE));
    assert!(missing(folder.path(), &analysis).contains("perf_event_paranoid"));
}

#[test]
fn a_stopped_sampler_does_not_stop_the_program_and_counts_what_it_lost() {
    let (_turn, folder) = (alone(), tempfile::tempdir().unwrap());
    let (done, recording) = (folder.path().join("done"), folder.path().join("run"));
    let mut command = record_command(&recording, &[]);
    command.args(["sh", "-c", "\"$@\"; touch \"$0\""]).arg(&done).arg(binary("sampled"));
    let recorder = Running::start(command.args(["100", "0", "15000", "0", "0", "0"]));
    let descriptors = format!("/proc/{}/fd", recorder.child.id());
    eventually("both workers are sampled", || {
        let targets = fs::read_dir(&descriptors).ok()?.flatten().map(|it| fs::read_link(it.path()));
        let events = targets.flatten().filter(|it| it.to_string_lossy().contains("perf_event"));
        (events.count() == 2).then_some(())
    });
    std::thread::sleep(Duration::from_millis(100));
    recorder.signal(libc::SIGSTOP);
    eventually("the program ends", || done.exists().then_some(()));
    recorder.signal(libc::SIGCONT);
    let analysis = recorder.finish().json();
    assert!(analysis["code"]["lost_samples"].as_u64().unwrap() > 100, "{}", analysis["code"]);
    assert!(missing(&recording, &analysis).contains("The sampler lost"));
}

#[test]
fn damaged_or_foreign_samples_cost_only_the_code_profile() {
    let (_turn, scratch) = (alone(), tempfile::tempdir().unwrap());
    let [folder, other] = ["run", "other"].map(|name| scratch.path().join(name));
    let whole = record(&folder, "sampled", &THREE_FUNCTIONS);
    let stacks = folder.join("stacks/worker-0.taut");
    let bytes = fs::read(&stacks).unwrap();
    fs::write(&stacks, &bytes[..bytes.len() - 10]).unwrap();
    let analysis = analyze(&folder, &["--strict"]);
    assert_eq!(analysis["critical_path"], whole["critical_path"]);
    assert!(analysis["code"]["missing"][0].as_str().unwrap().contains("is damaged"));

    record(&other, "sampled", &["10", "0", "10000", "0", "0", "0"]);
    fs::copy(other.join("stacks/worker-0.taut"), &stacks).unwrap();
    let analysis = analyze(&folder, &["--strict"]);
    assert_eq!(analysis["code"]["samples"], 0);
    assert!(analysis["code"]["missing"][0].as_str().unwrap().contains("another run"));
}

/// Worker 0 runs one operator for 100 ms, with a sample in each: 40 sort and 35 clone under line
/// 12, in two of its columns, and 25 are in another function.
fn a_line_with_two_costs() -> String {
    let code = |kind: &str, fields: Value| json!({"fact": {"code": {kind: fields}}});
    let at = |line, column| json!({"file": "src/main.rs", "line": line, "column": column});
    let frames = [
        ("shop::top", at(12, 5)),
        ("alloc::slice::<impl [T]>::sort_by_key", Value::Null),
        ("shop::top", at(12, 30)),
        ("<alloc::string::String as core::clone::Clone>::clone", Value::Null),
        ("shop::rank", at(30, 5)),
    ];
    let operator = json!({"operator_id": 1, "name": "Reduce", "location": at(10, 1)});
    let mut lines = vec![json!({"fact": {"operator": operator}})];
    lines.extend(frames.into_iter().enumerate().map(|(id, (function, at))| {
        let own = !at.is_null();
        code("frame", json!({"frame_id": id, "function": function, "own": own, "location": at}))
    }));
    let stacks = [&[0, 1][..], &[2, 3], &[4]].into_iter().enumerate();
    lines.extend(stacks.map(|(id, it)| code("stack", json!({"stack_id": id, "frames": it}))));
    let event = |ms: u64, event| {
        json!({"timestamp": ms * 1_000_000, "local_worker": 0, "epoch": 0, "operator_id": 1,
               "activity_type": "Processing", "event_type": event})
    };
    lines.push(event(0, "Start"));
    lines.extend((0..100_u64).map(|ms| {
        let stack = json!({"stack_id": u8::from(ms >= 40) + u8::from(ms >= 75), "ns": 1_000_000});
        json!({"timestamp": ms * 1_000_000 + 1, "local_worker": 0, "sample": {"stack": stack}})
    }));
    lines.push(event(100, "End"));
    lines.iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn a_line_with_several_costs_is_one_spot_and_can_be_sped_up() {
    let file = tempfile::NamedTempFile::with_suffix(".jsonl").unwrap();
    fs::write(&file, a_line_with_two_costs()).unwrap();
    let analysis = analyze(file.path(), &[]);
    let headline = analysis["headline"].as_str().unwrap();
    assert!(
        headline.ends_with("Most of that is sorting and cloning, under main.rs:12."),
        "{headline}"
    );
    let gain = analysis["findings"][0]["gain_ns"].as_f64().unwrap();
    assert!((gain - 37.5e6).abs() < 1e3, "{}", analysis["findings"]);
    let what_if = ["what-if", "--format", "json", "--speedup", "main.rs:12=3"];
    let predicted =
        run(tautline(what_if).arg(file.path())).json()["predicted_ns"].as_f64().unwrap();
    assert!((predicted - 50e6).abs() < 1e3, "{predicted}");
}

#[test]
fn a_global_allocator_is_not_the_line_to_open() {
    let file = tempfile::NamedTempFile::with_suffix(".jsonl").unwrap();
    let trace = a_line_with_two_costs().replace("shop::rank", "__rustc::__rust_alloc");
    fs::write(&file, trace).unwrap();
    let text = run(tautline(["analyze"]).arg(file.path())).exits(0).stdout;
    assert!(text.contains("25%  allocation, in ") && !text.contains("main.rs:30"), "{text}");
}

#[test]
fn a_run_that_is_killed_before_its_operators_have_lines_says_so() {
    let file = tempfile::NamedTempFile::with_suffix(".jsonl").unwrap();
    let lost = json!({"fact": {"problem": {"kind": "lost_worker", "count": 1, "message": "gone"}}});
    let trace = a_line_with_two_costs();
    let (_operator, rest) = trace.split_once('\n').unwrap();
    fs::write(&file, format!("{lost}\n{rest}")).unwrap();
    let text = run(tautline(["analyze"]).arg(file.path())).stdout;
    assert!(text.contains("before the program had looked up its operators' lines"), "{text}");
}
