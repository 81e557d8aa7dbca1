//! Sharing a replica between its clients. Memory, processor time and read connections are each a [`FairSemaphore`],
//! and each request or stream runs under an [`Account`] that says whose it is.

mod account;
mod cpu;
mod memory;
mod semaphore;

pub(crate) use account::{Account, Memory};
use askd_core::api::{Code, Problem};
pub(crate) use cpu::CpuLimiter;
pub(crate) use memory::{
    SMALL_BODY_BYTES, SMALL_REPLY_BYTES, charge, page_bytes, release, reply_room, reserve_reply,
    reserve_request,
};
pub(crate) use semaphore::{FairSemaphore, OverShare, Permit};

impl From<OverShare> for Problem {
    fn from(_: OverShare) -> Self {
        Self::new(
            Code::TooMany,
            "This key or its workspace is using its share of the server. Finish sending and reading your other \
             requests, or make fewer at once, and try again.",
        )
    }
}
