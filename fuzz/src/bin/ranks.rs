//! The PyTorch traces of two ranks, which a zero byte separates.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let trace = |(rank, events): (usize, &[u8])| {
        let head = format!(r#"{{"distributedInfo":{{"rank":{rank},"world_size":2}},"#);
        let trace = [head.as_bytes(), br#""traceEvents":["#, events].concat();
        tautline_fuzz::named_file(&format!("rank-{rank}.json"), &trace)
    };
    let files: Vec<_> = bytes.splitn(2, |&byte| byte == 0).enumerate().map(trace).collect();
    tautline_fuzz::check_files(&files, bytes.len());
});
