//! The action that an agent wants to run, and the digests that tie an approval to it.

use super::binding::{Binding, CALL, MAIN_WORKTREE, PROJECT_ROOT, SESSION};
use super::digest::Digest;
use super::string_enum::{StringEnum, string_enum};
use crate::json::Json;

string_enum! {
    /// The agent's claim of what an action does.
    Effect { Read = "read", Write = "write", Execute = "execute", ExternalWrite = "external_write" }
}

pub struct Action<'a> {
    pub name: String,
    /// The arguments, which are always a JSON object.
    pub arguments: Json<'a>,
    pub effect: Option<Effect>,
}

impl Action<'_> {
    pub fn canonical(&self) -> CanonicalAction {
        let arguments = self.arguments.canonical();
        let effect =
            self.effect.map(|effect| format!(r#""effect":"{}","#, effect.as_str())).unwrap_or_default();
        let name = Json::string(self.name.as_str()).canonical();
        CanonicalAction(format!(r#"{{"arguments":{arguments},{effect}"name":{name}}}"#))
    }
}

/// An action's canonical JSON.
pub struct CanonicalAction(String);

impl CanonicalAction {
    /// The digest of `{"action": …, "binding": …}`. An approval is valid for exactly this digest.
    pub fn digest(&self, binding: &Binding) -> Digest {
        let binding = binding.to_json().canonical();
        Digest::of(&[br#"{"action":"#, self.0.as_bytes(), br#","binding":"#, binding.as_bytes(), b"}"])
    }

    /// A digest of the agent, the action and the binding without its `call`, its `session` and its project. It stays
    /// the same when the agent asks again in another call or session, so exact grants match on it.
    pub fn subject(&self, agent: &str, binding: &Binding) -> Digest {
        let lasting = binding.without(&[CALL, SESSION, PROJECT_ROOT, MAIN_WORKTREE]).to_json().canonical();
        Digest::of_list([agent.as_bytes(), self.0.as_bytes(), lasting.as_bytes()])
    }
}
