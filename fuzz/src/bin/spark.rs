//! A Spark event log, after its first line.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tautline_fuzz::check(
    &[&b"{\"Event\":\"SparkListenerLogStart\"}\n"[..], bytes].concat()
));
