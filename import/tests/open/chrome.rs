use serde_json::{Value, json};
use tautline_logformat::ProblemKind::{
    BadEvent, ClockSkew, DroppedRecords, NoEdges, Truncated, UnknownEvent, UnmatchedEnd,
    UnmatchedReceive, UnmatchedSend, UnmatchedStart,
};

use crate::common::*;
use crate::view::View;

pub fn slice(tid: u32, name: &str, ts: i64, dur: u64) -> Value {
    json!({"ph": "X", "pid": 1, "tid": tid, "name": name, "ts": ts, "dur": dur})
}

fn point(ph: &str, tid: u32, ts: i64) -> Value {
    json!({"ph": ph, "pid": 1, "tid": tid, "name": "flow", "ts": ts, "id": 7})
}

pub fn with(mut event: Value, fields: Value) -> Value {
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

pub fn view(events: &[Value]) -> View {
    View::new(read_bytes(json!({"traceEvents": events}).to_string()).unwrap(), 1_000)
}

#[test]
fn times_are_exact_and_metadata_does_not_set_the_start() {
    let text = r#"[{"ph":"M","ts":0,"pid":"1","tid":2,"name":"thread_name","args":{"name":"main"}},
        {"ph":"X","pid":1,"tid":"2","name":"caf\u00e9","ts":1712195495519689.047,"dur":0.002}]"#;
    let view = View::new(read_bytes(text).unwrap(), 1);
    assert_eq!(view.contents.records[&0][0].timestamp, 1_712_195_495_519_689_047);
    assert_eq!((view.workers(), view.work(0)), (vec!["process 1 main 2"], vec![(0, 2, "café")]));
}

#[test]
fn every_container_gives_the_same_trace() {
    let (a, b) = (slice(1, "a", 0, 5), slice(2, "b", 5, 5));
    let clean = view(&[a.clone(), b.clone()]).contents;
    let padding = "1.5e+3,".repeat(400_000);
    for text in [
        format!("[{b},{a}]"),
        format!("\u{feff}[\r\n{a:#},\r\n{b},\r\n{{}}]\r\n"),
        format!("[{a},{b}"),
        format!("[{a},{b}]").replace("id\":1,", "id\":1.0,"),
        format!("[{a},\n{b},\n"),
        format!("{{\"schemaVersion\":1,\"x\":[{padding}1],\"traceEvents\":[{a},{b}],\"y\":2}}"),
    ] {
        assert_eq!(read_bytes(gzip(text)).unwrap(), clean);
    }
    for cut in [format!("[{a},{b},{{\"ts\":1."), format!("{{\"traceEvents\":[{a},{b},")] {
        let contents = read_bytes(cut).unwrap();
        assert_eq!((&contents.records, contents.kinds()), (&clean.records, vec![Truncated]));
    }
}

#[test]
fn a_bad_event_is_skipped_and_named_and_the_rest_is_read() {
    let (a, b) = (slice(1, "a", 0, 5), slice(2, "b", 5, 5));
    let clean = view(&[a.clone(), b.clone()]).contents;
    for (bad, cause) in [
        (with(b.clone(), json!({"ts": "5ms"})).to_string().as_str(), "5ms"),
        (r#"{"ph":"X","pid":1,"tid":1,"name":"c","ts":1,"dur":NaN}"#, "`dur` in microseconds"),
        (r#"{"ph":"X","pid":1,"tid":1,"name":"c"}"#, "no `ts`"),
        (r#"{"ph":"X","args":{"a":[1},"ts":1}"#, "expected"),
        (r#"{"ph":"X","ph":"X"}"#, "duplicate"),
        ("null", "a trace event"),
    ] {
        for text in
            [format!("[{a},\n{bad},\n{b}]"), format!("{{\"traceEvents\":[{a},{b},\n{bad}]}}")]
        {
            let contents = read_bytes(&text).unwrap();
            assert_eq!(
                (&contents.records, contents.kinds()),
                (&clean.records, vec![BadEvent]),
                "{text}"
            );
            assert_eq!(contents.problems[0].count, 1, "{text}");
            assert_mentions(
                &contents.problems[0].message,
                &["input, line 2, event", "skipped", cause],
            );
        }
    }
    let all_bad = json!([with(a, json!({"ts": "5ms"}))]).to_string();
    assert_mentions(read_bytes(all_bad).unwrap_err(), &["no records", "microseconds"]);
}

#[test]
fn unescaped_text_is_repaired_wherever_it_lies() {
    let event = r#"{"ph":"X","pid":1,"tid":1,"name":"say("hi") in C:\new\dir\","ts":1,"dur":2},"#;
    let events = event.repeat(20_000);
    let text = format!(r#"{{"traceEvents":[{events}{{}}],"traceName":"C:\Users\a.json"}}"#);
    let view = View::new(read_bytes(text).unwrap(), 1_000);
    assert_eq!(view.contents.records[&0].len(), 40_000);
    assert_eq!(view.operator(Some(0)), r#"say("hi") in C:\new\dir\"#);
    assert_eq!((view.contents.kinds(), view.contents.problems[0].count), (vec![BadEvent], 20_001));
}

#[test]
fn a_profiler_that_dropped_events_is_believed() {
    let (a, log) = (slice(1, "a", 0, 5), ["Exceeded max GPU buffer count (33 > 33)"]);
    let overflowed = json!({"ph": "M", "name": "trace_buffer_overflowed", "pid": 1});
    for text in [json!({"traceEvents": [a], "WARNING": log}), json!([a, overflowed])] {
        assert_eq!(read_bytes(text.to_string()).unwrap().kinds(), [DroppedRecords]);
    }
}

#[test]
fn odd_slices_are_kept_and_counted() {
    let no_duration = with(slice(1, "open", 8, 0), json!({"dur": null}));
    let view = view(&[
        point("E", 1, 4),
        point("B", 1, 2),
        point("E", 1, -9),
        point("b", 1, 0),
        slice(1, "a", -2, 5),
        no_duration,
        slice(1, "c", 9, 3),
    ]);
    assert_eq!(view.work(0), [(0, 5, "a"), (4, 6, "flow"), (10, 14, "open"), (11, 14, "c")]);
    assert_eq!(view.contents.kinds(), [UnmatchedStart, UnmatchedEnd, UnknownEvent]);
}

fn threads() -> Vec<Value> {
    vec![slice(1, "a", 0, 100), slice(2, "b", 20, 10), slice(2, "c", 60, 10), slice(3, "d", 40, 50)]
}

#[test]
fn flows_bind_to_the_enclosing_or_the_next_slice() {
    let enclosed = with(point("f", 3, 85), json!({"bp": "e", "id": "0x7"}));
    let flows = vec![
        point("f", 2, 1),
        point("s", 1, 5),
        point("t", 3, 45),
        point("f", 2, 50),
        point("s", 1, 50),
        enclosed,
        point("s", 1, 95),
    ];
    let view = view(&[threads(), flows].concat());
    assert_eq!(view.messages(), [(0, 5, 2, 45), (2, 45, 1, 60), (0, 50, 2, 85)]);
    assert_eq!(view.contents.kinds(), [UnmatchedSend, UnmatchedReceive]);
}

#[test]
fn a_flow_may_end_with_a_step_or_be_bound_to_slices() {
    let stepped = view(&[threads(), vec![point("s", 2, 30), point("t", 3, 40)]].concat());
    assert_eq!((stepped.messages(), stepped.contents.kinds()), (vec![(1, 30, 2, 40)], vec![]));
    let bound = |slice, field: &str| with(slice, json!({"bind_id": "x", field: true}));
    let view = view(&[
        bound(slice(1, "a", 0, 10), "flow_out"),
        bound(slice(2, "b", 5, 1), "flow_in"),
        bound(slice(3, "c", 30, 1), "flow_in"),
    ]);
    assert_eq!(view.messages(), [(0, 5, 1, 5), (0, 10, 2, 30)]);
}

pub fn call(name: &str, correlation: u32, ts: i64, dur: u64) -> Value {
    with(
        slice(1, name, ts, dur),
        json!({"cat": "cuda_runtime", "args": {"correlation": correlation}}),
    )
}

/// A launch at `launched`, its flow, and its kernel on `stream`.
pub fn kernel(correlation: u32, launched: i64, stream: u32, ts: i64, dur: u64) -> Vec<Value> {
    vec![
        call("cudaLaunchKernel", correlation, launched, 1),
        with(point("s", 1, launched), json!({"id": correlation, "cat": "ac2g"})),
        with(
            point("f", stream, ts),
            json!({"id": correlation, "cat": "ac2g", "pid": 0, "bp": "e"}),
        ),
        with(
            slice(stream, "gemm", ts, dur),
            json!({"pid": 0, "cat": "kernel", "args": {"correlation": correlation}}),
        ),
    ]
}

fn sync(args: Value) -> Value {
    with(slice(99, "Sync", 0, 1), json!({"pid": 0, "cat": "cuda_sync", "args": args}))
}

pub fn training() -> Vec<Value> {
    let cpu = vec![
        with(slice(0, "PyTorch Profiler (0)", -50, 500), json!({"cat": "Trace", "pid": "Spans"})),
        with(slice(7, "ProfilerStep#4", 5, 90), json!({"cat": "gpu_user_annotation", "pid": 0})),
        slice(1, "ProfilerStep#4", 0, 10),
        slice(1, "ProfilerStep#5", 10, 90),
        call("cudaDeviceSynchronize", 3, 20, 75),
    ];
    [cpu, kernel(1, 2, 7, 5, 40), kernel(2, 12, 7, 46, 44)].concat()
}

#[test]
fn a_cpu_waits_for_its_kernels_which_belong_to_the_step_that_launched_them() {
    let view = view(&training());
    assert_eq!(view.workers(), ["process 1 thread 1", "GPU 0 thread 7"]);
    assert_eq!((view.length(), view.waits(0)), (100, vec![(20, 90)]));
    assert_eq!(view.work(1), [(5, 45, "gemm"), (46, 90, "gemm")]);
    assert_eq!(view.messages(), [(0, 3, 1, 5), (0, 13, 1, 46), (1, 90, 0, 90)]);
    assert_eq!(view.epochs(), ["ProfilerStep#4", "ProfilerStep#5"]);
    let epochs: Vec<_> = view.contents.records[&1].iter().map(|event| event.epoch).collect();
    assert_eq!(epochs, [4, 4, 4, 5, 5, 5, 5]);
}

#[test]
fn a_wait_covers_only_its_own_stream_and_event() {
    let mut on_event = json!({"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 10});
    on_event["correlation"] = json!(11);
    let waits = vec![
        call("cudaEventRecord", 10, 2, 1),
        call("cudaEventSynchronize", 11, 10, 22),
        sync(on_event.clone()),
        call("cudaStreamWaitEvent", 12, 4, 1),
        sync(with(on_event, json!({"correlation": 12, "stream": 8}))),
        call("cudaStreamSynchronize", 13, 40, 12),
    ];
    let view = view(
        &[kernel(1, 0, 7, 3, 27), kernel(2, 3, 7, 30, 60), kernel(3, 6, 8, 31, 19), waits].concat(),
    );
    assert_eq!(view.waits(0), [(10, 30), (40, 50)]);
    assert!(view.messages().contains(&(1, 30, 2, 31)));
}

#[test]
fn an_idle_stream_is_linked_once_however_often_it_is_awaited() {
    let syncs = (0..50).rev().map(|index| call("cudaDeviceSynchronize", 9, 20 + 2 * index, 1));
    let view = view(&[kernel(1, 0, 7, 5, 5), syncs.collect()].concat());
    assert_eq!(view.messages(), [(0, 1, 1, 5), (1, 10, 0, 20)]);
}

#[test]
fn a_kernel_that_seems_to_precede_its_launch_is_still_linked() {
    let view = view(&kernel(1, 2, 7, 0, 10));
    assert_eq!((view.messages().len(), view.contents.kinds()), (1, vec![ClockSkew]));
}

#[test]
fn work_leaves_for_the_gpu_when_its_call_ends_or_it_begins() {
    let sent = |name, begins| {
        let mut events = kernel(1, 0, 7, begins, 5);
        events[0] = call(name, 1, 0, 20);
        view(&events).messages()[0].1
    };
    assert_eq!([sent("cudaLaunchKernel", 30), sent("cudaLaunchKernel", 12)], [20, 12]);
    assert_eq!([sent("cudaMemcpyAsync", 30), sent("cudaMemcpyAsync", 12)], [20, 0]);
}

#[test]
fn of_all_calls_only_a_launch_needs_both_ends_of_its_flow() {
    let problems = |name, phase| {
        let end = with(point(phase, 1, 0), json!({"cat": "ac2g", "bp": "e"}));
        view(&[call(name, 7, 0, 1), end]).contents.kinds()
    };
    assert_eq!([problems("cudaMalloc", "f"), problems("cudaMemsetAsync", "s")], [[], []]);
    assert_eq!(problems("cudaLaunchKernel", "s"), [UnmatchedSend]);
    assert_eq!(view(&kernel(1, 0, 7, 5, 5)[2..]).contents.kinds(), [UnmatchedReceive]);
}

#[test]
fn several_files_are_said_to_be_side_by_side() {
    let folder = Folder::new();
    for name in ["a.json", "b.json"] {
        folder.file(name, json!(training()).to_string());
    }
    let contents = folder.read().unwrap();
    assert_eq!((contents.records.len(), contents.kinds()), (4, vec![NoEdges]));
    assert_mentions(&contents.problems[0].message, &["a.json", "b.json", "different runs"]);
}

#[test]
fn the_main_thread_waits_for_the_backward_pass() {
    let backward = |ts| slice(2, "autograd::engine::evaluate_function: Add", ts, 20);
    let view = view(&[
        slice(1, "ProfilerStep#1", 0, 100),
        slice(1, "forward", 1, 9),
        backward(20),
        backward(50),
    ]);
    assert_eq!(
        (view.waits(0), view.messages()),
        (vec![(20, 70)], vec![(0, 20, 1, 20), (1, 70, 0, 70)])
    );
}

#[test]
fn rays_idleness_is_waiting() {
    let view =
        view(&[slice(1, "task", 0, 9), with(slice(1, "ray.get", 2, 5), json!({"cat": "ray.get"}))]);
    assert_eq!(view.waits(0), [(2, 7)]);
}

#[test]
fn kernels_find_their_launches_without_flows_on_any_accelerator() {
    let with_flows = view(&kernel(1, 0, 7, 5, 5));
    let mut events = kernel(1, 0, 7, 5, 5);
    events.retain(|event| event["ph"] == "X");
    assert_eq!(view(&events).contents, with_flows.contents);
    events[0]["cat"] = json!("privateuse1_runtime");
    events[1] = with(
        events[1].take(),
        json!({"cat": "npu_task", "args": {"correlation": "1", "stream": 7}}),
    );
    assert_eq!(view(&events).contents, with_flows.contents);
    assert_eq!(view(&events[1..]).contents.kinds(), [UnmatchedReceive]);
}

#[test]
fn a_queued_kernel_that_starts_as_another_streams_ends_waited_for_it() {
    let linked = |start| {
        let messages =
            view(&[kernel(1, 0, 7, 5, 995), kernel(2, 3, 8, start, 10)].concat()).messages();
        messages.contains(&(1, 1_000, 2, start as u64))
    };
    assert_eq!([linked(1_004), linked(1_500)], [true, false]);
}
