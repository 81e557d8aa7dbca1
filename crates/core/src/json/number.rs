//! Computes the canonical form of a number. It works on the decimal digits, so that none is lost.

use std::fmt::Write as _;

/// The most digits that the parser allows in an exponent. This keeps the arithmetic here within `i64`.
pub(super) const EXPONENT_DIGITS: usize = 9;

/// Writes a valid JSON number's significant digits, laid out as ECMAScript's `Number::toString` does.
pub(super) fn write_canonical(out: &mut String, spelling: &str) {
    let unsigned = spelling.trim_start_matches('-');
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = [whole, fraction].concat();
    let from_first = all_digits.trim_start_matches('0');
    let digits = from_first.trim_end_matches('0');
    if digits.is_empty() {
        out.push('0');
        return;
    }
    if unsigned.len() < spelling.len() {
        out.push('-');
    }

    // The value is 0.DIGITS times ten to the power of `point`.
    let exponent: i64 = exponent.parse().expect("the parser bounds the exponent");
    let point = from_first.len() as i64 - fraction.len() as i64 + exponent;
    let zeros = |count: usize| std::iter::repeat_n('0', count);
    match point {
        1..=21 => match digits.split_at_checked(point as usize) {
            Some((before, after)) if !after.is_empty() => out.extend([before, ".", after]),
            _ => {
                out.push_str(digits);
                out.extend(zeros(point as usize - digits.len()));
            }
        },
        -5..=0 => {
            out.push_str("0.");
            out.extend(zeros(point.unsigned_abs() as usize));
            out.push_str(digits);
        }
        _ => {
            let (first, rest) = digits.split_at(1);
            let dot = if rest.is_empty() { "" } else { "." };
            let _ = write!(out, "{first}{dot}{rest}e{:+}", point - 1);
        }
    }
}
