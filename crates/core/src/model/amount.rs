//! The exact decimal amounts that budgets add up.

use std::fmt;

const DECIMALS: usize = 18;
const UNIT: u128 = 10u128.pow(DECIMALS as u32);

/// A number from 0 to about 3 × 10²⁰, with up to 18 decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Amount(u128);

impl Amount {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(UNIT);
    pub const MAX: Self = Self(u128::MAX);

    /// Parses digits with an optional point. Returns `None` if the number is negative or does not fit exactly.
    pub fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let fraction = Some(fraction.trim_end_matches('0')).filter(|digits| digits.len() <= DECIMALS)?;
        format!("{whole}{fraction:0<DECIMALS$}").parse().ok().map(Self)
    }

    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:0DECIMALS$}", self.0 / UNIT, self.0 % UNIT);
        f.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}
