//! SnailTrail 1 records, after a first one that tells the format.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tautline_fuzz::check(
    &[&[0, 0, 4, 1, 0, 0, 0][..], bytes].concat()
));
