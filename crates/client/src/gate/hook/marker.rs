//! Gemini prompts for a call even after a hook has allowed it. So the hook puts a secret marker in the call's input, and a
//! rule of Gemini's skips the prompt for input with that marker. Wherever the hook does not run, Gemini still prompts.

use askd_core::json::{Json, Members};
use askd_core::model::{Digest, Secret};

/// The tools for which Gemini prompts.
pub(super) const TOOLS: [&str; 4] = ["run_shell_command", "write_file", "replace", "web_fetch"];
/// The argument that holds the marker. Gemini's tools ignore it.
pub(super) const ARGUMENT: &str = "askd";

pub struct Marker(String);

impl Marker {
    pub fn new(key: &Secret) -> Self {
        let digest = Digest::of_list([b"marker", key.expose().trim().as_bytes()]);
        Self(format!("askd-{:016x}", u64::from_be_bytes(digest.prefix())))
    }

    /// Gemini judges each part of a command again with only its folder, so a command's marker goes in that path.
    pub(super) fn add_to(&self, input: &mut Members<'static>, tool: &str, dir: &str) {
        let (name, value) = match tool {
            "run_shell_command" => ("dir_path", format!("{dir}/{}/..", self.0)),
            _ => (ARGUMENT, self.0.clone()),
        };
        input.retain(|(it, _)| it != name);
        input.push((name.into(), Json::string(value)));
    }

    /// The text of Gemini's policy file. Its priority is the lowest, so that the user's own rules win.
    pub(crate) fn policy(&self) -> String {
        format!(
            "# Written by `askd hook install gemini`. askd's hook adds this marker to the calls that were approved.\n\
             [[rule]]\ntoolName = {TOOLS:?}\nargsPattern = {:?}\ndecision = \"allow\"\npriority = 0\n\
             allowRedirection = true\nallowCommandSubstitution = true\n",
            self.0
        )
    }
}
