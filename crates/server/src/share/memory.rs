//! Charging the current account for a request's body, and for a reply until its client has read it.
//!
//! Requests and replies have a semaphore each, and an account has at most one permit from each. A request takes them in
//! that order, so no two requests can wait for each other.

use bytes::Bytes;

use super::account::Account;
use super::semaphore::{OverShare, Permit};

/// A body up to this size takes no permit. The limit on connections bounds such bodies.
pub(crate) const SMALL_BODY_BYTES: usize = 16 << 10;
/// The same for a reply, or one write to a stream.
pub(crate) const SMALL_REPLY_BYTES: usize = 4 << 10;
/// A page takes at most this fraction of the room that its caller has left, and so pages get shorter under load.
const PAGES_PER_ROOM: usize = 8;
const MIN_PAGE_BYTES: usize = 128 << 10;

/// Bytes that keep their permits until the connection has written them.
struct Charged {
    bytes: Bytes,
    _permits: [Option<Permit>; 2],
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Waits for room for the request's body.
pub(crate) async fn reserve_request(bytes: usize) -> Result<(), OverShare> {
    if bytes > SMALL_BODY_BYTES
        && let Some(memory) = Account::with(|account| account.memory.clone())
    {
        let permit = Box::pin(memory.requests.acquire_or_refuse(Account::tenant(), bytes)).await?;
        Account::with(|account| account.request = Some(permit));
    }
    Ok(())
}

/// Waits for room for text that is about to be loaded. It replaces the account's earlier reservation.
pub(crate) async fn reserve_reply(bytes: usize) -> Result<(), OverShare> {
    Account::with(|account| account.reply = None);
    if bytes > SMALL_REPLY_BYTES
        && let Some(memory) = Account::with(|account| account.memory.clone())
    {
        let permit = Box::pin(memory.replies.acquire_or_refuse(Account::tenant(), bytes)).await?;
        Account::with(|account| account.reply = Some(permit));
    }
    Ok(())
}

/// Gives back the account's reservations. Call it before a long wait that holds no text.
pub(crate) fn release() {
    Account::with(|account| (account.request, account.reply) = (None, None));
}

/// How large a reply may be, within the caller's share.
pub(crate) fn reply_room() -> usize {
    Account::with(|Account { memory, tenant, reply, .. }| {
        let reserved = reply.as_ref().map_or(0, Permit::units);
        memory.as_ref().map_or(usize::MAX, |memory| reserved + memory.replies.room(*tenant))
    })
}

/// The size for the caller's next page, up to `max_bytes`.
pub(crate) fn page_bytes(max_bytes: usize) -> usize {
    (reply_room() / PAGES_PER_ROOM).max(MIN_PAGE_BYTES).min(max_bytes)
}

/// Moves the account's reservations to these bytes, and corrects them to their size. It never waits or fails, so it can
/// follow a commit.
pub(crate) fn charge(bytes: Bytes) -> Bytes {
    let _permits = Account::with(|Account { memory, tenant, request, reply, .. }| {
        let beyond_body = bytes.len().saturating_sub(request.as_ref().map_or(0, Permit::units));
        let mut reply = reply.take().or_else(|| Some(memory.as_ref()?.replies.empty(*tenant)));
        reply.iter_mut().for_each(|permit| permit.resize(beyond_body));
        [request.take(), reply]
    });
    if bytes.len() <= SMALL_REPLY_BYTES { bytes } else { Bytes::from_owner(Charged { bytes, _permits }) }
}
