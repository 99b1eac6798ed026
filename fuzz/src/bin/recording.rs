//! A recording's file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tautline_fuzz::check(&tautline_fuzz::sealed(bytes)));
