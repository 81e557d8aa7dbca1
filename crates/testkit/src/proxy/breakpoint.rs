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
    /// COMMIT is on its way to the server, or the Sync that commits a batch of one statement.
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
    /// Whether it is a batch of one statement, with no BEGIN or COMMIT.
    is_implicit: bool,
    is_marked: bool,
    /// The names of the prepared statements that are such batches.
    implicit_statements: Vec<Vec<u8>>,
}

/// The NUL-terminated string at this index of a message's body.
fn string_at(message: &[u8], index: usize) -> &[u8] {
    message[5..].split(|byte| *byte == 0).nth(index).unwrap_or_default()
}

fn contains(message: &[u8], part: &[u8]) -> bool {
    message.windows(part.len()).any(|window| window[0] == part[0] && window == part)
}

impl Transaction {
    /// Records one message. If the point in `wanted` falls within it, returns how many of its bytes come before that
    /// point.
    pub fn note(&mut self, sender: Sender, message: &[u8], wanted: Option<(Point, &[u8])>) -> Option<usize> {
        let is_query = sender == Sender::Client && message[0] == b'Q';
        match (sender, message) {
            _ if is_query && message[5..].starts_with(b"BEGIN") => {
                self.writes = !contains(message, b"READ ONLY");
            }
            (Sender::Client, [b'P', ..]) if !self.writes && contains(message, b"guard AS") => {
                self.implicit_statements.push(string_at(message, 0).to_vec());
            }
            (Sender::Client, [b'B', ..])
                if self.implicit_statements.iter().any(|it| it == string_at(message, 1)) =>
            {
                (self.writes, self.is_implicit) = (true, true);
            }
            // The server is ready and in no transaction. A connection that has written may be used for reads next.
            (Sender::Server, b"Z\0\0\0\x05I") => {
                (self.writes, self.is_implicit, self.is_marked) = Default::default()
            }
            _ => {}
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
            Point::BeforeCommit if self.is_implicit => {
                (self.is_marked && sender == Sender::Client && message[0] == b'S').then_some(0)
            }
            Point::BeforeCommit => (commits && is_query).then_some(0),
            Point::AfterCommit if self.is_implicit => {
                (self.is_marked && self.is_implicit_commit(sender, message)).then_some(0)
            }
            Point::AfterCommit => (commits && sender == Sender::Server).then_some(0),
        }
    }

    /// A batch of one statement returns a row only if it has written, and the server sends that after the commit.
    pub fn is_implicit_commit(&self, sender: Sender, message: &[u8]) -> bool {
        self.is_implicit && sender == Sender::Server && message.starts_with(b"D")
    }
}
