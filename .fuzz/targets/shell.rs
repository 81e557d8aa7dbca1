#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| askd_server::fuzz::shell(input));
