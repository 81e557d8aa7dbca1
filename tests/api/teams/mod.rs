//! What teams add: policy, several approvers, webhooks, Slack and sign-on.

mod policy;
mod slack;
mod votes;
mod webhooks;
