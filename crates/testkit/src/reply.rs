//! A response, and assertions on it.

use std::fmt;

use reqwest::header::HeaderMap;
use serde_json::Value;
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// The body as it came. Look here for key order and number spellings.
    pub text: String,
    /// This is `Null` if serde_json cannot read the body.
    pub json: Value,
    request: String,
}

impl Reply {
    pub(crate) async fn read(response: reqwest::Response, request: String) -> reqwest::Result<Self> {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = String::from_utf8(response.bytes().await?.into()).expect("a UTF-8 body");
        let json = serde_json::from_str(&text).unwrap_or_default();
        Ok(Self { status, headers, text, json, request })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:?}");
        self
    }

    /// The JSON of a 200.
    #[track_caller]
    pub fn ok(self) -> Value {
        self.expect(200).into_json()
    }

    /// The JSON of a 201.
    #[track_caller]
    pub fn created(self) -> Value {
        self.expect(201).into_json()
    }

    /// Asserts a well-formed problem with this status and code.
    #[track_caller]
    pub fn problem(self, status: u16, code: &str) -> Self {
        assert_eq!((self.status, self.json["code"].as_str()), (status, Some(code)), "{self:?}");
        assert_eq!(self.header("content-type"), Some("application/problem+json"), "{self:?}");
        assert_eq!(self.json["status"], status, "{self:?}");
        for field in ["type", "title", "detail"] {
            assert!(self.json[field].as_str().is_some_and(|text| !text.is_empty()), "no {field}: {self:?}");
        }
        assert!(self.header("x-request-id").is_some(), "no request id: {self:?}");
        if matches!(status, 429 | 503) {
            let seconds = self.header("retry-after").and_then(|value| value.parse::<u32>().ok());
            assert!(seconds.is_some(), "no Retry-After: {self:?}");
        }
        self
    }

    /// Asserts a 409 about an ask, and returns that ask.
    #[track_caller]
    pub fn conflict(self, code: &str) -> Value {
        let mut reply = self.problem(409, code);
        assert!(reply.json["ask"].is_object(), "no ask: {reply:?}");
        reply.json["ask"].take()
    }

    /// Asserts a 400 `invalid_field` at `pointer`.
    #[track_caller]
    pub fn invalid(self, pointer: &str) -> Self {
        self.problem(400, "invalid_field").pointer(pointer)
    }

    #[track_caller]
    pub fn pointer(self, pointer: &str) -> Self {
        assert_eq!(self.json["pointer"], pointer, "{self:?}");
        self
    }

    /// Asserts that the problem's `detail` holds `words`. Letter case and commas do not count.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let plain = |text: &str| text.to_lowercase().replace(',', "");
        assert!(plain(self.json["detail"].text()).contains(&plain(words)), "no {words:?} in {self:?}");
        self
    }

    #[track_caller]
    fn into_json(self) -> Value {
        assert_eq!(self.header("content-type"), Some("application/json"), "{self:?}");
        assert!(self.json.is_object(), "not a JSON object: {self:?}");
        self.json
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} -> {} {:.1500}", self.request, self.status, self.text)
    }
}

/// Readers that fail the test when a value has another type.
pub trait ValueExt {
    fn text(&self) -> &str;
    fn list(&self) -> &[Value];
    fn time(&self) -> OffsetDateTime;
    /// This object with `other`'s fields added or replaced.
    fn plus(&self, other: Value) -> Value;
}

impl ValueExt for Value {
    #[track_caller]
    fn text(&self) -> &str {
        let Value::String(text) = self else { panic!("not a string: {self}") };
        text
    }

    #[track_caller]
    fn list(&self) -> &[Value] {
        let Value::Array(items) = self else { panic!("not an array: {self}") };
        items
    }

    #[track_caller]
    fn time(&self) -> OffsetDateTime {
        assert!(self.text().ends_with('Z'), "not in UTC: {self}");
        OffsetDateTime::parse(self.text(), &Rfc3339).expect("an RFC 3339 time")
    }

    #[track_caller]
    fn plus(&self, other: Value) -> Value {
        let (Value::Object(mut fields), Value::Object(more)) = (self.clone(), other) else {
            panic!("not two objects")
        };
        fields.extend(more);
        Value::Object(fields)
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
    }
}
