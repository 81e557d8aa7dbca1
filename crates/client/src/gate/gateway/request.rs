//! Turns an HTTP request into the arguments of an ask. Anything that askd and the upstream could read differently is
//! refused, so that what is sent is what was shown.

use std::collections::HashMap;

use askd_core::json::{self, Json, JsonText, Members, NESTING_CEILING, excerpt};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, Method, Request};
use base64::Engine as _;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::Url;

use super::upstream::{HOP_BY_HOP, Upstream};

/// These headers are the gateway's to set, or describe only the client or one attempt. A `*` stands for any ending.
const DROPPED: &str = "accept-encoding baggage content-length cookie expect forwarded host sec-* sentry-trace traceparent \
    tracestate user-agent via x-forwarded-* x-real-ip x-request-id x-stainless-* x-stripe-client-*";
/// These headers can change a request's method, target or encoding.
const REFUSED: &str =
    "content-encoding content-transfer-encoding upgrade x-host x-http-* x-method* x-original-* x-rewrite-*";

/// Why a request is refused, in words that follow "because".
type Checked<T> = Result<T, String>;

/// A request as it will be sent, and as it is shown.
pub(super) struct Outgoing {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    pub(super) arguments: JsonText,
}

impl Outgoing {
    pub(super) fn new(request: Request<Bytes>, upstream: &Upstream) -> Checked<Self> {
        let (head, body) = request.into_parts();
        let (method, target) = (head.method, head.uri);
        if !["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"].contains(&method.as_str()) {
            return Err(format!("the gateway does not send the method {}", excerpt(method.as_str())));
        }
        if target.authority().is_some() || !target.path().starts_with('/') {
            return Err(
                "its target is not a path; use the gateway as the base URL, and not as a proxy".into()
            );
        }
        let path = read_path(target.path())?;
        let headers = forwarded_headers(&head.headers, upstream)?;
        let mut names = Names::default();
        let query = read_form(target.query().unwrap_or_default(), &mut names)?;
        let base = upstream.url.as_str().trim_end_matches('/');

        let mut arguments =
            vec![("method", Json::string(method.as_str())), ("path", Json::string(path)), ("query", query)];
        arguments.push(read_body(&body, &headers, &mut names)?);
        let shown = headers
            .iter()
            .map(|(name, value)| (name.as_str(), Json::string(value.to_str().unwrap_or_default())));
        arguments.extend([("headers", Json::object(shown)), ("upstream", Json::string(base))]);
        let arguments = Json::object(arguments).to_text();

        let mut url = upstream.url.clone();
        url.set_path(&format!("{}{}", upstream.url.path().trim_end_matches('/'), target.path()));
        url.set_query(target.query());
        Ok(Self { method, url, headers, body, arguments })
    }
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|it| it.strip_suffix('*').map_or(it == name, |start| name.starts_with(start)))
}

pub(super) fn forwarded_headers(given: &HeaderMap, upstream: &Upstream) -> Checked<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let is_key = name == AUTHORIZATION || upstream.credential_names().any(|it| it == name);
        if is_key || HOP_BY_HOP.contains(&name.as_str()) || is_listed(DROPPED, name.as_str()) {
            continue;
        }
        // Some servers read `_` and `.` in a name as `-`.
        let is_plain = name.as_str().bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if !is_plain || is_listed(REFUSED, name.as_str()) {
            return Err(format!("its header {name} could change how the upstream reads it"));
        }
        if value.to_str().is_err() || headers.insert(name, value.clone()).is_some() {
            return Err(format!("its header {name} is repeated, or is not ASCII"));
        }
    }
    Ok(headers)
}

/// Decodes a path, so that a rule for `/refunds` also sees `/%72efunds`.
fn read_path(written: &str) -> Checked<String> {
    let segments: Vec<_> = written.split('/').map(decode).collect::<Checked<_>>()?;
    let is_unclear = |segment: &String| {
        segment.contains(|c: char| c.is_control() || "/\\%;?#".contains(c))
            || segment.trim() != segment
            || (!segment.is_empty() && segment.trim_matches('.').is_empty())
    };
    if written.contains("//") || segments.iter().any(is_unclear) {
        return Err(
            "its path has a dot segment, an empty segment, or a character that servers read differently"
                .into(),
        );
    }
    Ok(segments.join("/"))
}

fn decode(text: &str) -> Checked<String> {
    let is_escape =
        |rest: &str| rest.get(..2).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let decoded =
        percent_decode_str(text).decode_utf8().ok().filter(|_| text.split('%').skip(1).all(is_escape));
    decoded.map(String::from).ok_or_else(|| format!("{} is not percent-encoded UTF-8", excerpt(text)))
}

/// The names of the parameters so far. Many servers merge a query with a body, and ignore case or brackets in a name.
#[derive(Default)]
struct Names(HashMap<String, String>);

impl Names {
    /// Only a name that ends in `[]` may be repeated.
    fn add(&mut self, name: &str, is_json: bool) -> Checked<()> {
        let words: Vec<_> = name.split(['[', ']', '.', ' ', '\0']).filter(|word| !word.is_empty()).collect();
        let folded = if is_json { name.to_owned() } else { words.join("_") }.to_uppercase().to_lowercase();
        if folded == "_method" || name.trim().eq_ignore_ascii_case(".method") {
            return Err(format!("its parameter {} could override its method", excerpt(name)));
        }
        match self.0.insert(folded, name.to_owned()) {
            Some(earlier) if earlier != name || !name.ends_with("[]") => {
                Err(format!("it has the key {} twice", excerpt(name)))
            }
            _ => Ok(()),
        }
    }
}

/// Reads a query or a form. Each value is a string, or a list of them if its name ends in `[]`.
fn read_form(text: &str, names: &mut Names) -> Checked<Json<'static>> {
    if text.contains(';') || text.trim_start().starts_with(['{', '[', '<', '\u{feff}']) {
        return Err("its query or form has a raw `;`, or looks like another format".into());
    }
    let (mut members, mut lists) = (Members::new(), HashMap::new());
    for pair in text.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let (name, value) =
            (decode(&name.replace('+', " "))?, Json::string(decode(&value.replace('+', " "))?));
        names.add(&name, false)?;
        if !name.ends_with("[]") {
            members.push((name.into(), value));
            continue;
        }
        let index = *lists.entry(name.clone()).or_insert(members.len());
        members.extend((index == members.len()).then(|| (name.into(), Json::Array(Vec::new()))));
        if let Json::Array(items) = &mut members[index].1 {
            items.push(value);
        }
    }
    Ok(Json::Object(members))
}

/// Returns the argument that shows the body.
fn read_body<'a>(
    body: &'a [u8],
    headers: &HeaderMap,
    names: &mut Names,
) -> Checked<(&'static str, Json<'a>)> {
    let content_type =
        headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default().to_ascii_lowercase();
    let (format, parameters) = content_type.split_once(';').unwrap_or((&content_type, ""));
    let mut charsets =
        parameters.split("charset").skip(1).map(|rest| rest.trim_start_matches([' ', '=', '"']));
    if format.contains(',') || !charsets.all(|it| it.starts_with("utf-8") || it.starts_with("utf8")) {
        return Err("its content type is not one type in UTF-8".into());
    }
    let shown = match (format.trim(), str::from_utf8(body)) {
        _ if body.is_empty() => Json::Null,
        (format, _) if format.ends_with("/json") || format.ends_with("+json") => {
            let value = json::parse_bytes(body, NESTING_CEILING)
                .map_err(|error| format!("its JSON is unclear: {error}"))?;
            check_keys(&value, names)?;
            value
        }
        ("application/x-www-form-urlencoded", text) => {
            read_form(text.map_err(|_| "its form is not UTF-8")?, names)?
        }
        ("", _) => return Err("it has a body without a content type".into()),
        (format, _) if format.starts_with("multipart/") && has_method_field(body) => {
            return Err("its field _method could override its method".into());
        }
        (_, Ok(text)) if !text.contains(|c: char| c.is_control() && !c.is_whitespace()) => Json::string(text),
        _ => {
            return Ok(("body_base64", Json::string(base64::engine::general_purpose::STANDARD.encode(body))));
        }
    };
    Ok(("body", shown))
}

fn has_method_field(multipart: &[u8]) -> bool {
    ["=_method", "=\"_method"].iter().any(|field| memchr::memmem::find(multipart, field.as_bytes()).is_some())
}

/// Some parsers match a key whatever its case, and so would see these keys twice.
fn check_keys(value: &Json<'_>, names: &mut Names) -> Checked<()> {
    match value {
        Json::Array(items) => items.iter().try_for_each(|item| check_keys(item, &mut Names::default())),
        Json::Object(members) => members.iter().try_for_each(|(name, member)| {
            names.add(name, true)?;
            check_keys(member, &mut Names::default())
        }),
        _ => Ok(()),
    }
}
