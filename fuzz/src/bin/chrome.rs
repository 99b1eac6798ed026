//! Chrome trace events, inside their object.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tautline_fuzz::check(
    &[&b"{\"traceEvents\":["[..], bytes].concat()
));
