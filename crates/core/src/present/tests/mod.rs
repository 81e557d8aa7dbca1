mod mask;
mod routing;
mod text;
mod views;
mod whole;

use super::*;
use crate::json::parse;

fn json(text: &str) -> Json<'_> {
    parse(text, 256).unwrap()
}

fn shown<'a>(name: &str, arguments: &'a str) -> Shown<'a> {
    action(Kind::Approval, name, Box::leak(Box::new(json(arguments))))
}

fn signed(lines: &DiffLines) -> Vec<String> {
    lines.iter().map(|line| format!("{}{}", line.change.sign(), line.text)).collect()
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(5);
    proptest::test_runner::Config { cases: 2_000, rng_seed, failure_persistence: None, ..Default::default() }
}
