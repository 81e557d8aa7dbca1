//! The verifier: it follows the hash chain from seq 1 to a checkpoint, and says what first went wrong.
//!
//! The first record that does not fit settles that the log was tampered with. The records after it only
//! decide the word for it: an event that turns up later was moved or displaced, not removed or changed.

use askd_core::json::{Json, excerpt};
use askd_core::model::digest::Digest;
use askd_core::model::event::Position;

use super::checkpoint::Checkpoint;
use super::finding::{Fault, Finding, Intact};
use super::records::Record;
use super::{integer, text};

pub type Outcome = Result<Intact, Finding>;

/// What the user knows of the log from elsewhere.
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
    /// The last seq at which the chain met a checkpoint. Events after it are so far only consistent.
    vouched: i64,
    state: State,
}

enum State {
    Sound,
    Suspect(Suspect),
    Broken(Finding),
}

/// The first record that did not fit, and what has been seen since.
struct Suspect {
    /// "The record on line 7".
    name: String,
    misfit: Misfit,
    /// The event that should have come has come later.
    due_came: bool,
    /// Its own seq has come again.
    repeated: bool,
}

enum Misfit {
    Unfinished,
    NoEvent(String),
    WrongHash,
    WrongSeq { seq: i64, is_copy_of_head: bool },
}

struct Event<'a> {
    seq: i64,
    hash: Digest,
    /// Every member but `hash`, known to askd or not.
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
        Ok(Self { checkpoint, earlier, head: Position::START, vouched: 0, state: State::Sound })
    }

    /// The seq of the checkpoint, which is how many events there should be.
    pub(super) fn length(&self) -> i64 {
        self.checkpoint.head.seq
    }

    pub(super) fn is_sound(&self) -> bool {
        matches!(self.state, State::Sound)
    }

    pub(super) fn push(&mut self, record: &Record<'_>) {
        match &mut self.state {
            State::Sound => self.state = self.step(record),
            State::Suspect(suspect) => {
                let Ok(event) = Event::read(record) else { return };
                // If the head itself is a forgery, the true next event does not follow it.
                let is_rival = matches!(suspect.misfit, Misfit::WrongSeq { seq, .. } if seq == self.head.seq);
                suspect.due_came |= event.follows(self.head) || (is_rival && event.seq == self.head.seq + 1);
                suspect.repeated |=
                    matches!(suspect.misfit, Misfit::WrongSeq { seq, .. } if seq == event.seq);
            }
            State::Broken(_) => {}
        }
    }

    fn step(&mut self, record: &Record<'_>) -> State {
        let due = self.head.seq + 1;
        let misfit = match Event::read(record) {
            Ok(event) if due <= self.length() && event.follows(self.head) => {
                return self.accept(&event).map_or_else(State::Broken, |()| State::Sound);
            }
            Ok(event) => {
                let (seq, is_copy_of_head) = (event.seq, event.hash == self.head.hash);
                if seq == due || event.follows_if_renumbered(self.head) {
                    Misfit::WrongHash
                } else {
                    Misfit::WrongSeq { seq, is_copy_of_head }
                }
            }
            Err(_) if record.unfinished => Misfit::Unfinished,
            Err(cause) => Misfit::NoEvent(cause),
        };
        let name =
            record.line.map_or("The server's record".into(), |line| format!("The record on line {line}"));
        State::Suspect(Suspect { name, misfit, due_came: false, repeated: false })
    }

    fn accept(&mut self, event: &Event<'_>) -> Result<(), Finding> {
        let (seq, workspace) = (event.seq, text(&event.hashed, "workspace").unwrap_or_default());
        if workspace != self.checkpoint.workspace {
            let (found, signed) = (excerpt(workspace), excerpt(&self.checkpoint.workspace));
            let fault = if seq == 1 { Fault::OtherWorkspace } else { Fault::Changed(seq) };
            return Err(fault.because(format!("Seq {seq} is of {found}, but the checkpoint is of {signed}.")));
        }
        self.head = Position { seq, hash: event.hash };

        let first = self.vouched + 1;
        for checkpoint in
            self.earlier.iter().chain([&self.checkpoint]).filter(|signed| signed.head.seq == seq)
        {
            if checkpoint.head != self.head {
                return Err(Fault::Rewritten(first, seq).because(format!(
                    "Each hash fits its event, but seq {seq} does not have the hash that was signed at {}. The \
                     log was hashed anew from some event in this range on, or restored from a backup and \
                     continued. Hashes cannot tell which event; an earlier export can.",
                    checkpoint.signed_at
                )));
            }
            self.vouched = seq;
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Outcome {
        match self.state {
            State::Broken(finding) => return Err(finding),
            State::Suspect(ref suspect) => return Err(self.diagnose(suspect)),
            State::Sound => {}
        }
        let last = self.head.seq;
        let cut_off = |by: &Checkpoint, remark: &str| {
            let (seq, at) = (by.head.seq, by.signed_at);
            let detail = format!("The log ends at seq {last}, but seq {seq} was signed at {at}.{remark}");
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
        let Suspect { name, misfit, due_came, repeated } = suspect;
        let (last, due) = (self.head.seq, self.head.seq + 1);
        let is_extra = *due_came || due > self.length();
        let (fault, detail) = match *misfit {
            Misfit::WrongSeq { seq, is_copy_of_head: false } if is_extra && seq == last => {
                (Fault::Inserted(seq), format!("and the one before it both claim to be seq {seq}."))
            }
            Misfit::WrongSeq { seq, .. } if is_extra && seq < due => {
                (Fault::Duplicated(seq), format!("is seq {seq} for a second time."))
            }
            _ if due > self.length() => {
                (Fault::Unsigned(due), format!("comes after seq {last}, where the checkpoint ends."))
            }
            Misfit::WrongSeq { seq, .. } if *due_came && !repeated && seq <= self.length() => {
                (Fault::Reordered(due), format!("is seq {seq}, and seq {due} comes later."))
            }
            _ if *due_came => (Fault::Inserted(due), format!("does not belong before seq {due}.")),
            Misfit::WrongSeq { seq, .. } => {
                let fault = if seq > due { Fault::Removed(due) } else { Fault::Changed(due) };
                (fault, format!("is seq {seq}, where seq {due} should be."))
            }
            Misfit::Unfinished => (Fault::CutOff(due), "ends in the middle, and the file with it.".into()),
            Misfit::NoEvent(ref cause) => (Fault::Changed(due), format!("{cause}.")),
            Misfit::WrongHash if last == self.vouched => {
                (Fault::Changed(due), "does not fit its hash.".into())
            }
            Misfit::WrongHash => (
                Fault::Changed(due),
                format!(
                    "does not fit its hash. It was changed, or else seq {last} was, and given a new hash."
                ),
            ),
        };
        fault.because(format!("{name} {detail}"))
    }
}
