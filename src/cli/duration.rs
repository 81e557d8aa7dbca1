//! Lengths of time on a command line.

/// Returns the number of seconds in `90`, `90s`, `10m`, `1h30m` or `7d`.
pub(super) fn parse(text: &str) -> Result<u32, String> {
    let seconds = |part: &str| {
        let units = [('s', 1), ('m', 60), ('h', 60 * 60), ('d', 24 * 60 * 60)];
        let (count, unit) = units.iter().find_map(|(name, unit)| Some((part.strip_suffix(*name)?, *unit)))?;
        count.parse::<u32>().ok()?.checked_mul(unit)
    };
    let mut parts = text.split_inclusive(char::is_alphabetic);
    let total =
        text.parse().ok().or_else(|| parts.try_fold(0u32, |sum, part| sum.checked_add(seconds(part)?)));
    total
        .filter(|total| *total > 0)
        .ok_or_else(|| "give a length of time such as 90s, 10m, 1h30m or 7d".into())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_duration_is_seconds_or_a_sum_of_whole_units() {
        for (text, seconds) in [("90", 90), ("90s", 90), ("10m", 600), ("1h30m", 5400), ("7d", 604_800)] {
            assert_eq!(parse(text), Ok(seconds), "{text}");
        }
        for text in ["", "0", "0s", "m", "-1s", "1.5h", "1h30", "10ms", "10 m", "1é", "99999d"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
