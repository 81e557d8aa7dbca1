//! The routes of the API, by resource. `roles` tries every route with every role.

mod asks;
mod consume;
mod cors;
mod events;
mod grants;
mod key_names;
mod keys;
mod policy;
mod principals;
mod roles;
mod status;
mod stream;
mod webhooks;
mod withdraw;
