//! How long to wait before retrying an endpoint that has failed.

use std::time::Duration;

const FIRST: Duration = Duration::from_secs(1);
const LONGEST: Duration = Duration::from_secs(300);

/// Returns the pause after this many consecutive failures. `jitter` takes up to half off, so that endpoints that failed
/// together spread out. The endpoint's `retry_after` can lengthen the pause.
pub(super) fn pause(failures: u32, asked_for: Option<Duration>, chance: u8) -> Duration {
    let full = FIRST.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST);
    let own = full - full * u32::from(chance) / 510;
    own.max(asked_for.unwrap_or_default().min(LONGEST))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_a_cap_and_chance_takes_at_most_half() {
        for (failures, seconds) in [(1, 1), (2, 2), (3, 4), (9, 256), (10, 300), (33, 300), (u32::MAX, 300)] {
            assert_eq!(pause(failures, None, 0), Duration::from_secs(seconds));
            assert_eq!(pause(failures, None, u8::MAX), Duration::from_secs(seconds) / 2);
        }
    }

    #[test]
    fn an_endpoint_can_lengthen_it_up_to_the_cap_but_not_shorten_it() {
        for (asked_for, seconds) in [(0, 4), (60, 60), (u64::MAX, 300)] {
            assert_eq!(pause(3, Some(Duration::from_secs(asked_for)), 0), Duration::from_secs(seconds));
        }
    }
}
