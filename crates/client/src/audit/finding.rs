//! What the verifier concludes. The first line of each report has a fixed form, for scripts.

use std::fmt;

use askd_core::present::visible;

use super::checkpoint::Checkpoint;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Changed(i64),
    Removed(i64),
    Reordered(i64),
    Duplicated(i64),
    /// A record that does not belong in the log comes before this event.
    Inserted(i64),
    /// This event and all after it are missing.
    CutOff(i64),
    /// This event is past the checkpoint.
    Unsigned(i64),
    /// Every hash fits, but the chain does not match a checkpoint. The first change is in this range.
    Rewritten(i64, i64),
    NoCheckpoint,
    BadCheckpoint,
    OtherWorkspace,
}

/// The first thing that is wrong with a log.
#[derive(Debug)]
pub struct Finding {
    pub(super) fault: Fault,
    detail: String,
}

impl Fault {
    pub(super) fn because(self, detail: impl Into<String>) -> Finding {
        Finding { fault: self, detail: detail.into() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fault {
            Fault::Changed(seq) => writeln!(f, "TAMPERED at seq {seq}: changed"),
            Fault::Removed(seq) => writeln!(f, "TAMPERED at seq {seq}: removed"),
            Fault::Reordered(seq) => writeln!(f, "TAMPERED at seq {seq}: reordered"),
            Fault::Duplicated(seq) => writeln!(f, "TAMPERED at seq {seq}: duplicated"),
            Fault::Inserted(seq) => writeln!(f, "TAMPERED at seq {seq}: inserted"),
            Fault::CutOff(seq) => writeln!(f, "TAMPERED at seq {seq}: cut off"),
            Fault::Unsigned(seq) => writeln!(f, "TAMPERED at seq {seq}: unsigned"),
            Fault::Rewritten(first, last) => writeln!(f, "TAMPERED within seq {first} to {last}: rewritten"),
            Fault::NoCheckpoint => writeln!(f, "TAMPERED: no checkpoint"),
            Fault::BadCheckpoint => writeln!(f, "TAMPERED: bad checkpoint"),
            Fault::OtherWorkspace => writeln!(f, "TAMPERED: other workspace"),
        }?;
        f.write_str(&visible(&self.detail))
    }
}

/// A log in which nothing is wrong.
#[derive(Debug)]
pub struct Intact {
    pub(super) checkpoint: Checkpoint,
    pub(super) earlier: Option<Checkpoint>,
}

impl fmt::Display for Intact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Checkpoint { workspace, head, signed_at, kid } = &self.checkpoint;
        writeln!(f, "INTACT: {} events of workspace {}", head.seq, visible(workspace))?;
        writeln!(f, "The head, {}, was signed at {signed_at} by the key {kid}.", head.hash)?;
        match &self.earlier {
            Some(Checkpoint { head, signed_at, .. }) => {
                write!(f, "The events up to seq {} are those of the checkpoint of {signed_at}.", head.seq)
            }
            None => f.write_str("To detect a rewrite from before that time, give an earlier --checkpoint."),
        }
    }
}
