//! The regular expressions of `matches`, compiled with the policy.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::error::{EvalResult, Fuel};
use super::re2::Translated;

/// The compiled size of a pattern of weight 1.
const UNIT_BYTES: usize = 8 << 10;
const WEIGHTS: [usize; 4] = [1, 4, 16, 64];
/// How many bytes of text a pattern of weight 1 searches for one step of fuel.
const BYTES_PER_STEP: usize = 4;
const POLICY_WEIGHT: usize = 1024;
/// How much of `POLICY_WEIGHT` it costs to case-fold one wide character class.
const FOLD_WEIGHT: usize = 4;
/// The size of the search cache for a pattern of weight 1. `MAX_CACHE_BYTES` caps it for any weight.
const CACHE_BYTES: usize = 32 << 10;
const MAX_CACHE_BYTES: usize = 128 << 10;

#[derive(Debug)]
pub(super) struct Pattern {
    regex: Regex,
    /// The pattern's compiled size, in units of `UNIT_BYTES`. At worst, a search takes time in proportion to this times
    /// the text's length.
    weight: usize,
}

/// The total weight of the patterns compiled so far for one policy.
#[derive(Default)]
pub struct PatternBudget(usize);

impl PatternBudget {
    pub fn used_bytes(&self) -> usize {
        self.0 * UNIT_BYTES
    }

    fn take(&mut self, weight: usize) -> Result<(), String> {
        self.0 += weight;
        if self.0 > POLICY_WEIGHT {
            return Err("the policy's patterns are too large together; use fewer or simpler ones".into());
        }
        Ok(())
    }
}

impl Pattern {
    pub(super) fn compile(source: &str, budget: &mut PatternBudget) -> Result<Self, String> {
        let invalid = |cause: &str| format!("this pattern is not valid: {cause}");
        let translated = Translated::new(source).map_err(|cause| invalid(&cause))?;
        budget.take(translated.folds() * FOLD_WEIGHT)?;
        for weight in WEIGHTS {
            let build = |with_prefilter: bool| {
                let limits = Regex::config()
                    .auto_prefilter(with_prefilter)
                    .nfa_size_limit(Some(weight * UNIT_BYTES))
                    .hybrid_cache_capacity(MAX_CACHE_BYTES.min(weight * CACHE_BYTES));
                let syntax = syntax::Config::new().nest_limit(32);
                Regex::builder().configure(limits).syntax(syntax).build(&translated.source).map_err(Box::new)
            };
            match build(false) {
                Ok(plain) => {
                    budget.take(weight)?;
                    // The prefilters for literal text do not count towards the size limit, and can take megabytes.
                    let is_small =
                        |quick: &Regex| quick.memory_usage() <= plain.memory_usage() + weight * UNIT_BYTES;
                    let quick = build(true).ok().filter(is_small);
                    return Ok(Self { regex: quick.unwrap_or(plain), weight });
                }
                Err(error) if error.size_limit().is_some() => {}
                Err(error) => {
                    let message = error.syntax_error().map_or_else(|| error.to_string(), ToString::to_string);
                    let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
                    return Err(invalid(cause));
                }
            }
        }
        Err("this pattern is too large; use smaller counts in {}".into())
    }

    pub(super) fn is_in(&self, text: &str, fuel: &mut Fuel) -> EvalResult<'static, bool> {
        fuel.spend(text.len().saturating_mul(self.weight) / BYTES_PER_STEP)?;
        Ok(self.regex.is_match(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_words_takes_about_the_room_that_is_counted() {
        let word = |seed: u8| hex::encode(crate::model::digest::Digest::of(&[&[seed]]).prefix::<16>());
        let words: Vec<_> = (0..100).map(word).collect();
        let mut budget = PatternBudget::default();
        let pattern = Pattern::compile(&words.join("|"), &mut budget).unwrap();
        assert!(pattern.regex.memory_usage() <= 3 * budget.used_bytes());
        assert_eq!(pattern.is_in(&words[99], &mut Fuel::new(1000)), Ok(true));
    }
}
