//! Seeded choices (SplitMix64), and fresh ids.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

pub struct Random(AtomicU64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(AtomicU64::new(seed))
    }

    /// An independent generator. Give one to each task, so that its timing does not change another task's choices.
    pub fn fork(&self) -> Self {
        Self::new(self.next_u64())
    }

    pub fn below(&self, limit: usize) -> usize {
        (self.next_u64() % limit as u64) as usize
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<'a, T>(&self, choices: &'a [T]) -> &'a T {
        &choices[self.below(choices.len())]
    }

    pub fn millis(&self, limit: usize) -> Duration {
        Duration::from_millis(self.below(limit) as u64)
    }

    pub fn shuffle<T>(&self, items: &mut [T]) {
        (1..items.len()).rev().for_each(|last| items.swap(last, self.below(last + 1)));
    }

    pub fn next_u64(&self) -> u64 {
        let mixed = self.0.fetch_add(GAMMA, Ordering::Relaxed).wrapping_add(GAMMA);
        let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }
}

/// A fresh UUID, for use as an ask's id or as an `attempt`.
pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
