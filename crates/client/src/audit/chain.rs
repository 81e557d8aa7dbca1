//! The verifier. It follows the hash chain from seq 1 to a checkpoint, and says what first went wrong.
//!
//! The first record that does not fit proves that the log was tampered with. The records after it only decide how the
//! tampering is described. For example, an event that appears later was moved or displaced, not removed or changed.

use askd_core::json::{Json, excerpt};
use askd_core::model::{Digest, Position};

use super::checkpoint::Checkpoint;
use super::finding::{Fault, Finding, Intact};
use super::records::Record;
use super::{integer, text};

pub type Outcome = Result<Intact, Finding>;

/// What the user knows about the log from elsewhere.
#[derive(Default)]
pub struct Expected {
    pub earlier: Option<Checkpoint>,
    pub workspace: Option<String>,
}

pub(super) struct Chain {
    checkpoint: Checkpoint,
    earlier: Option<Checkpoint>,
    /// The last event that fitted.
    head: Position,
    /// The last seq at which the chain matched a checkpoint. No signature is known to cover later events yet.
    last_signed: i64,
    state: State,
}

enum State {
    Valid,
    Suspect(Suspect),
    Broken(Finding),
}

/// The first record that did not fit, and what has been seen since.
struct Suspect {
    /// How a report names the record, such as "The record on line 7".
    name: String,
    mismatch: Mismatch,
    /// Whether the event that belonged in its place has appeared since.
    expected_came_later: bool,
    /// Whether the record's own seq has appeared again.
    repeated: bool,
}

enum Mismatch {
    Unfinished,
    Malformed(String),
    WrongHash,
    WrongSeq { seq: i64, is_copy_of_head: bool },
}

struct Event<'a> {
    seq: i64,
    hash: Digest,
    /// Every member except `hash`, including those that askd does not know.
    hashed: Json<'a>,
}

impl<'a> Event<'a> {
    fn read(record: &Record<'a>) -> Result<Self, String> {
        let json = record.parse()?;
        let seq = integer(&json, "seq").filter(|seq| *seq > 0).ok_or("has no \"seq\" of 1 or more")?;
        let hash = text(&json, "hash").filter(|hash| !hash.bytes().any(|byte| byte.is_ascii_uppercase()));
        let (Some(hash), Json::Object(mut members)) = (hash.and_then(Digest::parse), json) else {
            return Err("has no \"hash\" of \"sha256:\" and 64 lower-case hex digits".into());
        };
        members.retain(|(key, _)| key != "hash");
        Ok(Self { seq, hash, hashed: Json::Object(members) })
    }

    fn follows(&self, head: Position) -> bool {
        self.seq == head.seq + 1 && head.after(&self.hashed).hash == self.hash
    }

    /// Whether this is the next event with nothing but its number changed.
    fn follows_if_renumbered(mut self, head: Position) -> bool {
        self.seq = head.seq + 1;
        if let Json::Object(members) = &mut self.hashed {
            members.retain(|(key, _)| key != "seq");
            members.push(("seq".into(), Json::integer(self.seq)));
        }
        self.follows(head)
    }
}

impl Chain {
    pub(super) fn new(checkpoint: Checkpoint, expected: Expected) -> Result<Self, Finding> {
        let Expected { earlier, workspace } = expected;
        let mut names = workspace.iter().chain(earlier.iter().map(|earlier| &earlier.workspace));
        if let Some(name) = names.find(|name| **name != checkpoint.workspace) {
            let (found, name) = (excerpt(&checkpoint.workspace), excerpt(name));
            return Err(Fault::OtherWorkspace.because(format!("This is the log of {found}, not of {name}.")));
        }
        Ok(Self { checkpoint, earlier, head: Position::START, last_signed: 0, state: State::Valid })
    }

    /// The seq of the checkpoint, which is how many events there should be.
    pub(super) fn length(&self) -> i64 {
        self.checkpoint.head.seq
    }

    pub(super) fn is_valid(&self) -> bool {
        matches!(self.state, State::Valid)
    }

    pub(super) fn push(&mut self, record: &Record<'_>) {
        match &mut self.state {
            State::Valid => self.state = self.step(record),
            State::Suspect(suspect) => {
                let Ok(event) = Event::read(record) else { return };
                // If the head itself is a forgery, the true next event does not follow it.
                let repeats_head =
                    matches!(suspect.mismatch, Mismatch::WrongSeq { seq, .. } if seq == self.head.seq);
                suspect.expected_came_later |=
                    event.follows(self.head) || (repeats_head && event.seq == self.head.seq + 1);
                suspect.repeated |=
                    matches!(suspect.mismatch, Mismatch::WrongSeq { seq, .. } if seq == event.seq);
            }
            State::Broken(_) => {}
        }
    }

    fn step(&mut self, record: &Record<'_>) -> State {
        let expected = self.head.seq + 1;
        let mismatch = match Event::read(record) {
            Ok(event) if expected <= self.length() && event.follows(self.head) => {
                return self.accept(&event).map_or_else(State::Broken, |()| State::Valid);
            }
            Ok(event) => {
                let (seq, is_copy_of_head) = (event.seq, event.hash == self.head.hash);
                if seq == expected || event.follows_if_renumbered(self.head) {
                    Mismatch::WrongHash
                } else {
                    Mismatch::WrongSeq { seq, is_copy_of_head }
                }
            }
            Err(_) if record.unfinished => Mismatch::Unfinished,
            Err(cause) => Mismatch::Malformed(cause),
        };
        let name =
            record.line.map_or("The server's record".into(), |line| format!("The record on line {line}"));
        State::Suspect(Suspect { name, mismatch, expected_came_later: false, repeated: false })
    }

    fn accept(&mut self, event: &Event<'_>) -> Result<(), Finding> {
        let (seq, workspace) = (event.seq, text(&event.hashed, "workspace").unwrap_or_default());
        if workspace != self.checkpoint.workspace {
            let (found, signed) = (excerpt(workspace), excerpt(&self.checkpoint.workspace));
            let fault = if seq == 1 { Fault::OtherWorkspace } else { Fault::Changed(seq) };
            return Err(fault
                .because(format!("Seq {seq} belongs to {found}, but the checkpoint belongs to {signed}.")));
        }
        self.head = Position { seq, hash: event.hash };

        let first = self.last_signed + 1;
        for checkpoint in
            self.earlier.iter().chain([&self.checkpoint]).filter(|signed| signed.head.seq == seq)
        {
            if checkpoint.head != self.head {
                return Err(Fault::Rewritten(first, seq).because(format!(
                    "Each hash fits its event, but seq {seq} does not have the hash that was signed at {}. The \
                     log was rehashed from some event in this range onwards, or was restored from a backup and \
                     continued. The hashes cannot show which event that is, but an earlier export can.",
                    checkpoint.signed_at
                )));
            }
            self.last_signed = seq;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Outcome {
        match self.state {
            State::Broken(finding) => return Err(finding),
            State::Suspect(ref suspect) => return Err(self.diagnose(suspect)),
            State::Valid => {}
        }
        let last = self.head.seq;
        let cut_off = |by: &Checkpoint, note: &str| {
            let (seq, at) = (by.head.seq, by.signed_at);
            let detail = format!("The log ends at seq {last}, but seq {seq} was signed at {at}.{note}");
            Err(Fault::CutOff(last + 1).because(detail))
        };
        match &self.earlier {
            _ if last < self.length() => cut_off(&self.checkpoint, ""),
            Some(earlier) if last < earlier.head.seq => {
                cut_off(earlier, " Its end was removed, or it is a copy from before that time.")
            }
            _ => Ok(Intact { checkpoint: self.checkpoint, earlier: self.earlier }),
        }
    }

    fn diagnose(&self, suspect: &Suspect) -> Finding {
        let Suspect { name, mismatch, expected_came_later, repeated } = suspect;
        let (last, expected) = (self.head.seq, self.head.seq + 1);
        let is_extra = *expected_came_later || expected > self.length();
        let (fault, detail) = match *mismatch {
            Mismatch::WrongSeq { seq, is_copy_of_head: false } if is_extra && seq == last => {
                (Fault::Inserted(seq), format!("and the one before it both claim to be seq {seq}."))
            }
            Mismatch::WrongSeq { seq, .. } if is_extra && seq < expected => {
                (Fault::Duplicated(seq), format!("is seq {seq} for a second time."))
            }
            _ if expected > self.length() => {
                (Fault::Unsigned(expected), format!("comes after seq {last}, where the checkpoint ends."))
            }
            Mismatch::WrongSeq { seq, .. } if *expected_came_later && !repeated && seq <= self.length() => {
                (Fault::Reordered(expected), format!("is seq {seq}, and seq {expected} comes later."))
            }
            _ if *expected_came_later => {
                (Fault::Inserted(expected), format!("does not belong before seq {expected}."))
            }
            Mismatch::WrongSeq { seq, .. } => {
                let fault = if seq > expected { Fault::Removed(expected) } else { Fault::Changed(expected) };
                (fault, format!("is seq {seq}, where seq {expected} should be."))
            }
            Mismatch::Unfinished => {
                (Fault::CutOff(expected), "is incomplete, because the file ends in the middle of it.".into())
            }
            Mismatch::Malformed(ref cause) => (Fault::Changed(expected), format!("{cause}.")),
            Mismatch::WrongHash if last == self.last_signed => {
                (Fault::Changed(expected), "does not fit its hash.".into())
            }
            Mismatch::WrongHash => (
                Fault::Changed(expected),
                format!(
                    "does not fit its hash. It was changed, or else seq {last} was, and given a new hash."
                ),
            ),
        };
        fault.because(format!("{name} {detail}"))
    }
}
