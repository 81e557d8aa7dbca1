#![no_main]

// libFuzzer's panic hook would abort on the panics of the shell parser, which askd catches. Any other still aborts.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |input: &str| askd_server::fuzz::shell(input));
