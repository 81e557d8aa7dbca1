//! The routes of the API, by resource. `roles` tries every route with every role.

mod asks;
mod consume;
mod cors;
mod erase;
mod events;
mod export;
mod grants;
mod key_leaks;
mod key_names;
mod keys;
mod people;
mod policy;
mod portals;
mod principals;
mod roles;
mod search;
mod status;
mod stream;
mod webhooks;
mod withdraw;
