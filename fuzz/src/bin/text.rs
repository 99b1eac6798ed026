//! Any file at all. The seeds are JSON Lines, MessagePack, Spark's codecs and a zip archive.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tautline_fuzz::check(bytes));
