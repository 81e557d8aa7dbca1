//! The policy for coding agents that `askd policy init coding` prints.

const CODING: &str = include_str!("coding.toml");
/// The rest of the file after this line is its third tier.
const THIRD_TIER: &str = "# Tier 3";

/// Returns the policy's file. Without `run_project_code`, the third tier's rule is commented out.
pub fn coding(run_project_code: bool) -> String {
    let (rest, tier) = CODING.split_at(CODING.find(THIRD_TIER).unwrap_or(CODING.len()));
    let prefix = |line: &str| if run_project_code || line.starts_with('#') { "" } else { "# " };
    tier.split_inclusive('\n').fold(rest.to_owned(), |file, line| file + prefix(line) + line)
}
