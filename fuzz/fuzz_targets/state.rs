#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| muster_tests::fuzzing::state(input));
