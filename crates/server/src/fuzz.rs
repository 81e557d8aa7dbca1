//! Entry points for the targets in `.fuzz/`. Each panics if its input reveals a bug.

use std::sync::LazyLock;

use askd_core::json::Json;
use askd_core::model::{Action, KeyPair, Request, Ticket, Token};
use askd_core::policy::{Policy, file, preset};

use crate::feed::LogPosition;
use crate::web::Params;

/// The JSON parser and writers.
pub fn json(input: &[u8]) {
    askd_core::json::round_trip::check(input);
}

/// The analysis of a shell command, and its routing by the coding preset.
pub fn shell(command: &str) {
    static PRESET: LazyLock<Policy> =
        LazyLock::new(|| Policy::compile(1, &file::read(&preset::coding(true)).unwrap()).unwrap());
    let action = Action {
        name: "Bash".into(),
        arguments: Json::object([("command", Json::string(command))]),
        effect: None,
    };
    let request =
        Request::new("bot", &action, [("cwd".to_owned(), "/srv/app".to_owned())].into_iter().collect());
    let routing =
        PRESET.route(&request, &action.arguments.to_text(), time::OffsetDateTime::UNIX_EPOCH.into());
    assert!(routing.coverage.choices().iter().all(|pattern| pattern.is_wide()));
}

/// The small parsers: query strings, stream ids, tickets and signing keys.
pub fn tokens(input: &str) {
    let _ = (Params::parse(input), Ticket::parse(input), Token::parse(input), KeyPair::parse(input));
    if let Some(position) = LogPosition::from_id(input, 0) {
        assert_eq!(position.to_id(0), input);
    }
}
