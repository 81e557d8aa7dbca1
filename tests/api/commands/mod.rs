//! Starting and stopping `askd serve`, and managing the root key.

mod root_key;
mod shutdown;
mod startup;
