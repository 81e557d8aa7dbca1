//! What was decided, and by what.

use super::string_enum::string_enum;

string_enum! {
    Decision { Approve = "approve", Deny = "deny" }
}

string_enum! {
    /// What decided: a member of staff, a grant that one gave earlier, a policy, or the end user.
    Via { Operator = "operator", Grant = "grant", Policy = "policy", User = "user" }
}

impl Via {
    pub fn is_person(self) -> bool {
        matches!(self, Self::Operator | Self::User)
    }
}
