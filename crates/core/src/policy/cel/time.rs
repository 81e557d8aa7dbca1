//! CEL's timestamps and durations.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::error::{EvalError, EvalResult};
use super::number::{Arithmetic, Number};
use super::types::Type;
use super::value::Value;
use crate::model::StringEnum as _;
use crate::model::string_enum::string_enum;

/// The longest text that is read as a timestamp, a duration or a time zone.
const MAX_TEXT_BYTES: usize = 64;

string_enum! {
    /// A method that reads one field of a timestamp or a duration.
    Getter {
        FullYear = "getFullYear",
        Month = "getMonth",
        Date = "getDate",
        DayOfMonth = "getDayOfMonth",
        DayOfWeek = "getDayOfWeek",
        DayOfYear = "getDayOfYear",
        Hours = "getHours",
        Minutes = "getMinutes",
        Seconds = "getSeconds",
        Milliseconds = "getMilliseconds",
    }
}

/// Converts a value to a timestamp or a duration, or one of those to an int or a string.
pub(super) fn convert<'a>(value: Value<'a>, to: Type) -> Option<Value<'a>> {
    Some(match (to, value) {
        (_, same) if same.kind() == to => same,
        (_, Value::String(text)) if text.len() > MAX_TEXT_BYTES => return None,
        (Type::Timestamp, Value::String(text)) => Value::Timestamp(text.parse().ok()?),
        (Type::Timestamp, Value::Number(Number::Int(seconds))) => {
            Value::Timestamp(Timestamp::from_second(seconds).ok()?)
        }
        (Type::Duration, Value::String(text)) if text == "0" => Value::Duration(SignedDuration::ZERO),
        (Type::Duration, Value::String(text)) => Value::Duration(text.parse().ok()?),
        (Type::Int, Value::Timestamp(at)) => Value::Number(Number::Int(at.as_second())),
        (Type::String, Value::Timestamp(at)) => Value::String(at.to_string().into()),
        (Type::String, Value::Duration(length)) => Value::String(format!("{}s", length.as_secs_f64()).into()),
        _ => return None,
    })
}

/// Adds or subtracts. Returns `None` if CEL does not define that for these values.
pub(super) fn calculate<'a>(
    operator: Arithmetic,
    left: &Value<'a>,
    right: &Value<'a>,
) -> Option<EvalResult<'a, Value<'a>>> {
    use Arithmetic::{Add, Subtract};
    use Value::{Duration, Timestamp};
    let result = match (operator, left, right) {
        (Add, Timestamp(at), Duration(length)) | (Add, Duration(length), Timestamp(at)) => {
            at.checked_add(*length).ok().map(Timestamp)
        }
        (Subtract, Timestamp(at), Duration(length)) => at.checked_sub(*length).ok().map(Timestamp),
        (Subtract, Timestamp(later), Timestamp(earlier)) => Some(Duration(later.duration_since(*earlier))),
        (Add, Duration(left), Duration(right)) => left.checked_add(*right).map(Duration),
        (Subtract, Duration(left), Duration(right)) => left.checked_sub(*right).map(Duration),
        _ => return None,
    };
    Some(result.ok_or(EvalError::Overflow))
}

/// Reads a name such as `Europe/Paris`, or an offset such as `-08:00`.
pub(super) fn time_zone(name: &str) -> Option<TimeZone> {
    let Some((hours, minutes)) = name.get(..name.len().min(MAX_TEXT_BYTES))?.split_once(':') else {
        return TimeZone::get(name).ok().filter(|zone| !zone.is_unknown());
    };
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    let seconds = i32::from(hours.parse::<i8>().ok()?).abs() * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(if hours.starts_with('-') { -seconds } else { seconds }).ok().map(TimeZone::fixed)
}

pub(super) fn get<'a>(getter: Getter, of: &Value<'a>, zone: Option<&Value<'a>>) -> EvalResult<'a, Value<'a>> {
    let mismatch = EvalError::Types(getter.as_str(), of.kind(), zone.map(Value::kind));
    let (at, zone) = match (of, zone) {
        (Value::Timestamp(at), None) => (at, TimeZone::UTC),
        (Value::Timestamp(at), Some(Value::String(name))) => {
            (at, time_zone(name).ok_or(EvalError::TimeZone)?)
        }
        (Value::Duration(length), None) => {
            return Ok(Value::Number(Number::Int(match getter {
                Getter::Hours => length.as_hours(),
                Getter::Minutes => length.as_mins(),
                Getter::Seconds => length.as_secs(),
                Getter::Milliseconds => length.subsec_millis().into(),
                _ => return Err(mismatch),
            })));
        }
        _ => return Err(mismatch),
    };
    let local = zone.to_datetime(*at);
    // CEL counts months, and all days but `getDate`, from 0.
    let field: i16 = match getter {
        Getter::FullYear => local.year(),
        Getter::Month => (local.month() - 1).into(),
        Getter::Date => local.day().into(),
        Getter::DayOfMonth => (local.day() - 1).into(),
        Getter::DayOfWeek => local.weekday().to_sunday_zero_offset().into(),
        Getter::DayOfYear => local.day_of_year() - 1,
        Getter::Hours => local.hour().into(),
        Getter::Minutes => local.minute().into(),
        Getter::Seconds => local.second().into(),
        Getter::Milliseconds => local.millisecond(),
    };
    Ok(Value::Number(Number::Int(field.into())))
}
