//! Where a person is notified of asks: their email address, and their devices.

use uuid::Uuid;

use super::string_enum::string_enum;
use super::time::Timestamp;

/// The most devices that one person has. Adding one more drops the oldest.
pub const MAX_DEVICES: i64 = 20;

string_enum! {
    /// A way to notify a person.
    Channel { Email = "email", Push = "push" }
}

/// A browser that gets Web Push messages.
#[derive(Clone, Debug)]
pub struct Device {
    pub id: Uuid,
    pub principal: String,
    pub label: Option<String>,
    /// The push service's host. The whole URL is not shown, because it identifies the browser.
    pub service: String,
    pub created_at: Timestamp,
    /// Why the last message failed, unless one has been delivered since.
    pub error: Option<String>,
}
