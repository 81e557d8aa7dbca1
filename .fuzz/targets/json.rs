#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| askd_server::fuzz::json(input));
