//! What was decided, and by what.

use super::string_enum::string_enum;

string_enum! {
    Decision { Approve = "approve", Deny = "deny" }
}

string_enum! {
    /// What decided: a person, a grant that a person gave earlier, or a policy.
    Via { Operator = "operator", Grant = "grant", Policy = "policy" }
}
