#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gridwright_core::fuzzing::arrow(data));
