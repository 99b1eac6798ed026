//! Any file at all. The seeds are JSON Lines, MessagePack and Spark's lz4.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tautline_fuzz::check(bytes));
