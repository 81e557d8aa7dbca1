//! Reading a client's message. Anything that the gate and a server could read differently is refused. A message
//! that passes is serialised again, so the server's parser sees only what the gate's parser understood.

use askd_core::json::{self, Json, Members, NESTING_CEILING, excerpt, repeated_key};
use askd_core::model::Digest;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::lines::MAX_LINE_BYTES;
use crate::gate::refusal_for_model;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
pub(super) const ID_IN_USE: &str = "a request with the same id has not been answered yet";
const ENVELOPE: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
/// Any other parameter could change what a call does without the person having seen it.
const CALL_PARAMS: [&str; 6] = ["name", "arguments", "_meta", "task", "inputResponses", "requestState"];

pub(super) enum Message {
    Call(Call),
    Cancel {
        request: Key,
        line: Vec<u8>,
    },
    /// Any other message. It has an id if it is a request.
    Other {
        id: Option<Key>,
        line: Vec<u8>,
    },
}

/// A request's id or state, or a progress token. Different spellings of one JSON value give the same key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key(Digest);

/// A `tools/call` request.
pub(super) struct Call {
    id: Json<'static>,
    pub(super) tool: String,
    /// This is always an object.
    pub(super) arguments: Json<'static>,
    params: Json<'static>,
}

/// A message that does not reach the server.
pub(super) struct Rejected {
    /// This is `None` unless the message is a request with an id that MCP allows.
    id: Option<Json<'static>>,
    is_notification: bool,
    code: i32,
    pub(super) why: String,
}

impl Key {
    pub(super) fn of(json: &Json<'_>) -> Self {
        Self(Digest::of(&[json.canonical().as_bytes()]))
    }

    pub(super) fn within(self, scope: Digest) -> Self {
        Self(Digest::of(&[&scope.0, &self.0.0]))
    }
}

impl Message {
    pub(super) fn read(line: &[u8]) -> Result<Self, Rejected> {
        let reject = |code, why: String| Rejected::new(line, code, why);
        if line.strip_suffix(b"\r").unwrap_or(line).contains(&b'\r') {
            return Err(reject(PARSE_ERROR, "it holds a carriage return, which may end a line".into()));
        }
        let message =
            json::parse_bytes(line, NESTING_CEILING).map_err(|it| reject(PARSE_ERROR, it.to_string()))?;
        let method = read_method(&message).map_err(|why| reject(INVALID_REQUEST, why))?;
        if method == Some("tools/call") {
            let id = message.get("id").filter(|id| is_valid_id(id));
            let id =
                id.ok_or_else(|| reject(INVALID_REQUEST, "a call needs a string or an integer id".into()))?;
            let call = Call::read(id, message.get("params").unwrap_or(&Json::Null));
            return call.map(Self::Call).map_err(|why| reject(INVALID_PARAMS, why));
        }
        let (id, line) = (method.and(message.get("id")).map(Key::of), to_line(&message));
        Ok(match (method, message.get("params").and_then(|params| params.get("requestId"))) {
            (Some("notifications/cancelled"), Some(request)) if id.is_none() => {
                Self::Cancel { request: Key::of(request), line }
            }
            _ => Self::Other { id, line },
        })
    }
}

/// Returns `None` for a response.
fn read_method<'a>(message: &'a Json<'_>) -> Result<Option<&'a str>, String> {
    known_members(message, &ENVELOPE, "a message")?;
    let Some(method) = message.get("method") else { return Ok(None) };
    let method = method.as_str().filter(|method| method.bytes().all(|byte| byte.is_ascii_graphic()));
    let method = method.ok_or("its method is not a string of visible ASCII")?;
    let letters: String = method.chars().filter(char::is_ascii_alphanumeric).collect();
    if method != "tools/call" && letters.eq_ignore_ascii_case("toolscall") {
        return Err(format!("a server could mistake the method {} for tools/call", excerpt(method)));
    }
    Ok(Some(method))
}

/// Some parsers match keys whatever their case, so an unknown key may be a known one to them.
fn known_members(object: &Json<'_>, known: &[&str], what: &str) -> Result<(), String> {
    let Json::Object(members) = object else {
        return Err(format!("{what} must be one object, not {}", object.type_name()));
    };
    match members.iter().find(|(key, _)| !known.contains(&key.as_ref())) {
        Some((key, _)) => Err(format!("{} is not known in {what}", excerpt(key))),
        None => Ok(()),
    }
}

fn is_valid_id(id: &Json<'_>) -> bool {
    id.as_str().is_some() || id.as_integer().is_some()
}

/// The members that tell requests, notifications and responses apart. The rest need not be strict JSON.
#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow, default, deserialize_with = "present")]
    id: Option<&'a RawValue>,
    method: Option<IgnoredAny>,
}

/// Keeps a member that is `null` apart from one that is absent.
fn present<'de, D: Deserializer<'de>>(member: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(member).map(Some)
}

impl<'a> Envelope<'a> {
    fn read(line: &'a [u8]) -> Option<Self> {
        // serde would also read a struct from an array.
        line.trim_ascii_start().starts_with(b"{").then(|| serde_json::from_slice(line).ok())?
    }

    fn id(&self) -> Option<Json<'a>> {
        json::parse(self.id?.get(), 0).ok()
    }
}

/// The request that `line` is the response to.
pub(super) fn answered_by(line: &[u8]) -> Option<Key> {
    Envelope::read(line).filter(|envelope| envelope.method.is_none())?.id().as_ref().map(Key::of)
}

impl Call {
    fn read(id: &Json<'_>, params: &Json<'_>) -> Result<Self, String> {
        known_members(params, &CALL_PARAMS, "a call's params")?;
        let tool = params.get("name").and_then(Json::as_str).ok_or("a call needs a string as its name")?;
        let arguments = match params.get("arguments") {
            None | Some(Json::Null) => &Vec::new(),
            Some(Json::Object(arguments)) => arguments,
            Some(other) => return Err(format!("arguments must be an object, not {}", other.type_name())),
        };
        Ok(Self {
            id: id.clone().into_owned(),
            tool: tool.to_owned(),
            arguments: Json::Object(arguments.clone()).into_owned(),
            params: params.clone().into_owned(),
        })
    }

    pub(super) fn key(&self) -> Key {
        Key::of(&self.id)
    }

    /// The name of an argument that a parser that ignores case would see twice.
    pub(super) fn ambiguous_argument(&self) -> Option<String> {
        let Json::Object(arguments) = &self.arguments else { return None };
        let folded = arguments.iter().map(|(key, _)| (key.to_uppercase().to_lowercase().into(), Json::Null));
        repeated_key(&folded.collect::<Members<'_>>()).map(excerpt)
    }

    pub(super) fn progress_token(&self) -> Option<&Json<'static>> {
        self.params.get("_meta")?.get("progressToken")
    }

    /// Whether this call answers a server's `input_required`.
    pub(super) fn is_retry(&self) -> bool {
        self.params.get("inputResponses").or(self.request_state()).is_some()
    }

    pub(super) fn request_state(&self) -> Option<&Json<'static>> {
        self.params.get("requestState")
    }

    /// The request for the server, with `arguments` in place of its own if they are given.
    pub(super) fn to_line(&self, arguments: Option<&Json<'_>>) -> Vec<u8> {
        let mut params: Json<'_> = self.params.clone();
        if let (Json::Object(params), Some(arguments)) = (&mut params, arguments) {
            params.retain(|(key, _)| key != "arguments");
            params.push(("arguments".into(), arguments.clone()));
        }
        envelope([("id", self.id.clone()), ("method", Json::string("tools/call")), ("params", params)])
    }

    /// The response that tells the model why the tool did not run.
    pub(super) fn refusal(&self, why: impl std::fmt::Display) -> Vec<u8> {
        // A call that asks for a task cannot be answered with a tool's result.
        if self.params.get("task").is_some() {
            return error(Some(&self.id), INTERNAL_ERROR, refusal_for_model(why));
        }
        let text =
            Json::object([("type", Json::string("text")), ("text", Json::string(refusal_for_model(why)))]);
        let mut result = vec![("content", Json::Array(vec![text])), ("isError", Json::Bool(true))];
        // From protocol 2026-07-28, each request names its version and each result its type.
        let version =
            self.params.get("_meta").and_then(|it| it.get("io.modelcontextprotocol/protocolVersion"));
        result.extend(version.map(|_| ("resultType", Json::string("complete"))));
        envelope([("id", self.id.clone()), ("result", Json::object(result))])
    }
}

impl Rejected {
    /// Keeps a request's id if that can be read, so that its sender is not left waiting.
    fn new(line: &[u8], code: i32, why: String) -> Self {
        let call = Envelope::read(line).filter(|envelope| envelope.method.is_some());
        let id = call.as_ref().and_then(Envelope::id).filter(is_valid_id).map(Json::into_owned);
        Self { id, is_notification: call.is_some_and(|envelope| envelope.id.is_none()), code, why }
    }

    pub(super) fn id_in_use(line: &[u8]) -> Self {
        Self::new(line, INVALID_REQUEST, ID_IN_USE.into())
    }

    pub(super) fn too_long() -> Self {
        Self::new(&[], INVALID_REQUEST, format!("it is over {MAX_LINE_BYTES} bytes"))
    }

    /// The error for the client. A notification gets none.
    pub(super) fn reply(&self) -> Option<Vec<u8>> {
        let message = format!("askd did not pass this message on: {}", self.why);
        (!self.is_notification).then(|| error(self.id.as_ref(), self.code, message))
    }
}

/// The error with which to answer `request` in the server's place.
pub(in crate::gate) fn error_for(request: &[u8], message: String) -> Vec<u8> {
    error(Envelope::read(request).and_then(|envelope| envelope.id()).as_ref(), INTERNAL_ERROR, message)
}

pub(super) fn progress(token: &Json<'_>, progress: u32, message: &str) -> Vec<u8> {
    let params = [
        ("progressToken", token.clone()),
        ("progress", Json::integer(progress)),
        ("message", Json::string(message)),
    ];
    envelope([("method", Json::string("notifications/progress")), ("params", Json::object(params))])
}

/// MCP leaves out an id that is not known, where plain JSON-RPC has `null`.
fn error(id: Option<&Json<'_>>, code: i32, message: String) -> Vec<u8> {
    let error = Json::object([("code", Json::integer(code)), ("message", Json::string(message))]);
    envelope(id.map(|id| ("id", id.clone())).into_iter().chain([("error", error)]))
}

fn envelope<'a>(members: impl IntoIterator<Item = (&'a str, Json<'a>)>) -> Vec<u8> {
    to_line(&Json::object([("jsonrpc", Json::string("2.0"))].into_iter().chain(members)))
}

pub(super) fn to_line(message: &Json<'_>) -> Vec<u8> {
    message.to_text().as_str().into()
}
