//! Recognising one point in one transaction from PostgreSQL's wire protocol.

/// A point in the write transaction whose traffic contains a marker.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    /// None of the message with the marker has reached the server.
    BeforeStatement,
    /// Half of that message has reached the server.
    InStatement,
    /// All of that message has reached the server, but not the Execute and Sync that follow.
    BeforeSync,
    /// The server has begun to send rows with the marker.
    InResult,
    /// COMMIT is on its way to the server.
    BeforeCommit,
    /// The server has committed, and its acknowledgement is on its way.
    AfterCommit,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sender {
    Client,
    Server,
}

/// What one connection's messages have shown so far.
#[derive(Default)]
pub struct Transaction {
    writes: bool,
    is_marked: bool,
}

fn contains(message: &[u8], part: &[u8]) -> bool {
    message.windows(part.len()).any(|window| window[0] == part[0] && window == part)
}

impl Transaction {
    /// Records one message. If the point in `wanted` falls within it, returns how many of its bytes come before that
    /// point.
    pub fn note(&mut self, sender: Sender, message: &[u8], wanted: Option<(Point, &[u8])>) -> Option<usize> {
        let is_query = sender == Sender::Client && message[0] == b'Q';
        if is_query && message[5..].starts_with(b"BEGIN") {
            *self = Self { writes: !contains(message, b"READ ONLY"), is_marked: false };
        }
        // The server is ready and in no transaction. A connection that has written may be used for reads next.
        if sender == Sender::Server && message == b"Z\0\0\0\x05I" {
            *self = Self::default();
        }
        let (point, marker) = wanted.filter(|_| self.writes)?;
        let marked_by = if point == Point::InResult { Sender::Server } else { Sender::Client };
        let has_marker = sender == marked_by && contains(message, marker);
        self.is_marked |= has_marker;

        let commits = self.is_marked && message.ends_with(b"COMMIT\0");
        match point {
            Point::BeforeStatement | Point::InResult => has_marker.then_some(0),
            Point::InStatement => has_marker.then_some(message.len() / 2),
            Point::BeforeSync => has_marker.then_some(message.len()),
            Point::BeforeCommit => (commits && is_query).then_some(0),
            Point::AfterCommit => (commits && sender == Sender::Server).then_some(0),
        }
    }
}
