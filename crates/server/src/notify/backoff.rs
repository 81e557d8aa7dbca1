//! How long to wait before retrying an endpoint that has failed.

use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// Returns the pause after this many consecutive failures. `jitter` takes up to half off, so that endpoints that failed
/// together spread out. The endpoint's `retry_after` can lengthen the pause.
pub(super) fn pause(failures: u32, retry_after: Option<Duration>, jitter: u8) -> Duration {
    let full =
        FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(failures.saturating_sub(1))).min(LONGEST_PAUSE);
    let jittered = full - full * u32::from(jitter) / 510;
    jittered.max(retry_after.unwrap_or_default().min(LONGEST_PAUSE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_doubles_up_to_a_cap_and_jitter_takes_at_most_half() {
        for (failures, seconds) in [(1, 1), (2, 2), (3, 4), (9, 256), (10, 300), (33, 300), (u32::MAX, 300)] {
            assert_eq!(pause(failures, None, 0), Duration::from_secs(seconds));
            assert_eq!(pause(failures, None, u8::MAX), Duration::from_secs(seconds) / 2);
        }
    }

    #[test]
    fn an_endpoint_can_lengthen_it_up_to_the_cap_but_not_shorten_it() {
        for (retry_after, seconds) in [(0, 4), (60, 60), (u64::MAX, 300)] {
            assert_eq!(pause(3, Some(Duration::from_secs(retry_after)), 0), Duration::from_secs(seconds));
        }
    }
}
