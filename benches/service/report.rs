//! Statistics, and the table of results.

use std::fmt;
use std::time::Duration;

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(&mut Vec::from_iter(values), 0.5)
}

fn quantile(values: &mut [f64], fraction: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values[((values.len() - 1) as f64 * fraction).round() as usize]
}

/// Latencies in milliseconds.
#[derive(Clone, Copy)]
pub struct Percentiles {
    pub p50: f64,
    pub p99: f64,
}

impl Percentiles {
    pub fn of(samples: impl IntoIterator<Item = Duration>) -> Self {
        let mut millis: Vec<f64> = samples.into_iter().map(|sample| sample.as_secs_f64() * 1e3).collect();
        Self { p50: quantile(&mut millis, 0.5), p99: quantile(&mut millis, 0.99) }
    }

    pub fn median(rounds: &[Self]) -> Self {
        Self {
            p50: median(rounds.iter().map(|round| round.p50)),
            p99: median(rounds.iter().map(|round| round.p99)),
        }
    }
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "p50 {:.2} ms, p99 {:.2} ms", self.p50, self.p99)
    }
}

/// Lifecycles a second, and how long one took.
#[derive(Clone, Copy)]
pub struct Rate {
    pub per_second: f64,
    pub latency: Percentiles,
}

impl Rate {
    pub fn median(rounds: &[Self]) -> Self {
        Self {
            per_second: median(rounds.iter().map(|round| round.per_second)),
            latency: Percentiles::median(&Vec::from_iter(rounds.iter().map(|round| round.latency))),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}/s; p50 {:.1} ms, p99 {:.1} ms", self.per_second, self.latency.p50, self.latency.p99)
    }
}

/// A figure and the bound that it should keep.
pub enum Target {
    None,
    RatioAtLeast(f64, f64),
    RatioAtMost(f64, f64),
    MegabytesUnder(f64, f64),
}

#[derive(Default)]
pub struct Table(Vec<String>);

impl Table {
    pub fn row(&mut self, measure: impl fmt::Display, result: impl fmt::Display, target: Target) {
        let verdict = |is_met| if is_met { "met" } else { "**missed**" };
        let against = match target {
            Target::None => String::new(),
            Target::RatioAtLeast(ratio, bound) => {
                format!("{ratio:.2}×; at least {bound}×: {}", verdict(ratio >= bound))
            }
            Target::RatioAtMost(ratio, bound) => {
                format!("{ratio:.2}×; at most {bound}×: {}", verdict(ratio <= bound))
            }
            Target::MegabytesUnder(size, bound) => format!("under {bound} MB: {}", verdict(size < bound)),
        };
        let row = format!("| {measure} | {result} | {against} |");
        eprintln!("{row}");
        self.0.push(row);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "| measure | result | target |\n|---|---|---|\n{}", self.0.join("\n"))
    }
}
