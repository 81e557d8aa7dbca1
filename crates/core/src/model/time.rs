//! Instants on the database's clock, and lengths of time.

use std::fmt;

use time::format_description::well_known::Rfc3339;
use time::{Duration, OffsetDateTime, UtcOffset};

use super::fields::{Field, Read};
use super::limits::DAY_SECONDS;

/// An instant in UTC. It is always written with six decimals, PostgreSQL's precision, because events are
/// hashed as they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(OffsetDateTime);

impl Timestamp {
    pub fn plus_seconds(self, seconds: u32) -> Self {
        self.plus(std::time::Duration::from_secs(seconds.into()))
    }

    /// Adds the whole microseconds of `duration`.
    pub fn plus(self, duration: std::time::Duration) -> Self {
        Self(self.0.saturating_add(Duration::microseconds(duration.as_micros() as i64)))
    }

    pub fn seconds_since(self, earlier: Self) -> f64 {
        (self.0 - earlier.0).as_seconds_f64()
    }

    pub fn unix_seconds(self) -> i64 {
        self.0.unix_timestamp()
    }

    pub fn unix_micros(self) -> i64 {
        self.unix_seconds() * 1_000_000 + i64::from(self.0.microsecond())
    }

    pub fn whole_seconds(self) -> Self {
        Self(self.0.truncate_to_second())
    }
}

impl From<OffsetDateTime> for Timestamp {
    fn from(instant: OffsetDateTime) -> Self {
        Self(instant.to_offset(UtcOffset::UTC))
    }
}

impl From<Timestamp> for OffsetDateTime {
    fn from(timestamp: Timestamp) -> Self {
        timestamp.0
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = self.0.to_calendar_date();
        let (hour, minute, second, micros) = self.0.to_hms_micro();
        // This is formatted by hand, because every response has several timestamps and `write!` pads slowly.
        let mut text = *b"0000-00-00T00:00:00.000000Z";
        let date = [(3, year.unsigned_abs()), (6, u8::from(month).into()), (9, day.into())];
        let time = [(12, hour.into()), (15, minute.into()), (18, second.into()), (25, micros)];
        for (mut at, mut value) in date.into_iter().chain(time) {
            while value > 0 {
                text[at] = b'0' + (value % 10) as u8;
                (at, value) = (at.saturating_sub(1), value / 10);
            }
        }
        f.write_str(std::str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

impl serde::Serialize for Timestamp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Timestamp {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        OffsetDateTime::parse(&text, &Rfc3339).map(Self::from).map_err(serde::de::Error::custom)
    }
}

/// Reads a length of time with its unit, and returns it trimmed and in lower case.
pub fn read_duration(field: Field<'_>, max_days: u32) -> Read<String> {
    let written = field.as_str()?.trim().to_ascii_lowercase();
    match parse_seconds(&written) {
        Ok(seconds) if seconds <= max_days * DAY_SECONDS && written.ends_with(char::is_alphabetic) => {
            Ok(written)
        }
        _ => {
            Err(field.invalid(format!("must be a length of time up to {max_days}d, such as 10m, 24h or 7d")))
        }
    }
}

/// Parses an RFC 3339 time, or a date. A date stands for its start in UTC, or with `is_end` for the next day's start.
pub fn parse_instant(text: &str, is_end: bool) -> Result<Timestamp, String> {
    // In a query string, an offset's plus sign arrives as a space.
    let text = text.trim().to_ascii_uppercase();
    let time =
        [text.clone(), text.replace(' ', "+")].iter().find_map(|it| OffsetDateTime::parse(it, &Rfc3339).ok());
    let day = || OffsetDateTime::parse(&format!("{text}T00:00:00Z"), &Rfc3339).ok();
    let day = || day().map(|start| start.saturating_add(Duration::days(is_end.into())));
    let instant =
        time.or_else(day).and_then(|it| it.checked_to_offset(UtcOffset::UTC)).filter(|it| it.year() >= 0);
    instant
        .map(Timestamp)
        .ok_or_else(|| "must be a date or a time, such as 2026-03-01 or 2026-03-01T09:30:00Z".into())
}

/// Returns the number of seconds in `90`, `90s`, `10m`, `1h30m` or `7d`.
pub fn parse_seconds(text: &str) -> Result<u32, String> {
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
    use super::parse_seconds as parse;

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
