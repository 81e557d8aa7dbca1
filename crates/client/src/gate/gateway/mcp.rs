//! The gateway in front of a Streamable HTTP MCP server. Each request gets a relay of the kind that `askd mcp` has.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};
use std::time::Duration;

use askd_core::json::{self, Json, NESTING_CEILING};
use askd_core::model::binding::SESSION;
use askd_core::model::{Binding, Digest};
use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, Method, Response, StatusCode};
use base64::Engine as _;
use bytes::Bytes;
use futures_util::{Stream, StreamExt as _, TryStreamExt as _};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;
use uuid::Uuid;

use super::failure::Failure;
use super::request::forwarded_headers;
use super::{Context, Received};
use crate::gate::mcp::{MAX_LINE_BYTES, Relay, Shared, error_for};

const EVENT_STREAM: &str = "text/event-stream";
const PARAMETER: &str = "mcp-param-";
const JSON: &str = "application/json";
/// A proxy or a client may close a stream that stays silent.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) struct McpGateway {
    pass: Vec<String>,
    /// The calls of each agent. A call can span several requests.
    agents: Mutex<HashMap<String, Arc<Shared>>>,
    held: Mutex<Vec<Held>>,
}

/// A call that is waiting for approval. Another request can end it in ways that its own relay does not see.
struct Held {
    agent: String,
    session: Option<Digest>,
    id: Option<String>,
    relay: Weak<Relay>,
}

impl McpGateway {
    pub(super) fn new(pass: Vec<String>) -> Self {
        Self { pass, agents: Mutex::default(), held: Mutex::default() }
    }

    /// Cancels an agent's held calls in a session, or only the one with an `id`. Clients without a session can use the
    /// same id, and then none of their calls is cancelled.
    fn cancel(&self, agent: &str, session: Option<Digest>, id: Option<String>) {
        let held = self.held.lock();
        let named = held
            .iter()
            .filter(|it| it.agent == agent && it.session == session && (id.is_none() || it.id == id));
        let relays: Vec<_> = named.filter_map(|it| it.relay.upgrade()).collect();
        if session.is_some() || relays.len() == 1 {
            relays.iter().for_each(|relay| relay.closing.cancel());
        }
    }

    pub(super) async fn handle(
        &self,
        context: &Context,
        received: Received,
    ) -> Result<Response<Body>, Failure> {
        let Received { config, agent, request, share } = received;
        let (head, body) = request.into_parts();
        let url = context.upstream.url.clone();
        if !["/", "/mcp", url.path()].contains(&head.uri.path()) || head.uri.query().is_some() {
            return Err(Failure::new(
                StatusCode::NOT_FOUND,
                "the MCP server is at the gateway's own address",
            ));
        }
        let bad_request = |why| Failure::new(StatusCode::BAD_REQUEST, why);
        let mut headers = forwarded_headers(&head.headers, &context.upstream).map_err(bad_request)?;
        // Nobody is shown the headers, so only the protocol's own pass.
        let is_known = |name: &str| name.starts_with("mcp-") || ["accept", "last-event-id"].contains(&name);
        headers = headers
            .iter()
            .filter(|(name, _)| is_known(name.as_str()))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();

        let session = headers.get("mcp-session-id").map(|id| Digest::of(&[id.as_bytes()]));
        let mut binding = vec![("server".to_owned(), url.to_string())];
        binding.extend(
            session.map(|digest| (SESSION.to_owned(), Uuid::from_bytes(digest.prefix()).to_string())),
        );
        // Without a session, a message's id means nothing outside its own request.
        let scope = session.unwrap_or_else(|| Digest::of(&[Uuid::new_v4().as_bytes()]));
        let shared = self.agents.lock().entry(agent.clone()).or_default().clone();
        let ((to_client, mut from_relay), (to_server, mut for_server)) = (mpsc::channel(1), mpsc::channel(1));
        // An edit could not change a header that repeats an argument.
        let is_editable = !headers.keys().any(|name| name.as_str().starts_with(PARAMETER));
        let relay =
            Relay::new(config, Binding::from_iter(binding), self.pass.clone(), to_client, is_editable);
        let relay =
            Arc::new(relay.sharing(shared, scope, context.closing.child_token(), context.tasks.clone()));

        match head.method {
            Method::POST => {}
            Method::GET | Method::DELETE => {
                if head.method == Method::DELETE && session.is_some() {
                    self.cancel(&agent, session, None);
                }
                return observed(
                    relay,
                    context.upstream.send(head.method, url, headers, Bytes::new()).await?,
                )
                .await;
            }
            _ => {
                return Err(Failure::new(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "MCP has only GET, DELETE, and POST with a message",
                ));
            }
        }
        let message = json::parse_bytes(&body, NESTING_CEILING);
        let message = message.map_err(|error| bad_request(format!("its JSON is unclear: {error}")))?;
        check_mirrors(&headers, &message).map_err(bad_request)?;
        if let Some(id) = message.get("params").and_then(|params| params.get("requestId"))
            && session.is_none()
            && message.get("method") == Some(&Json::string("notifications/cancelled"))
        {
            self.cancel(&agent, None, Some(id.canonical()));
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        let is_held = relay.handle_line(Ok(body.to_vec()), &to_server).await;
        drop(to_server);
        if !is_held {
            return match (for_server.try_recv(), from_relay.try_recv()) {
                (Ok(line), _) => {
                    observed(relay, context.upstream.send(Method::POST, url, headers, line.into()).await?)
                        .await
                }
                (_, Ok(refusal)) => Ok(respond(StatusCode::OK, JSON, refusal.into())),
                _ => Ok(respond(StatusCode::ACCEPTED, JSON, Body::empty())),
            };
        }

        let mut held = self.held.lock();
        held.retain(|it| it.relay.strong_count() > 0);
        held.push(Held {
            agent,
            session,
            id: message.get("id").map(Json::canonical),
            relay: Arc::downgrade(&relay),
        });
        drop(held);

        // A held call is answered with a stream: first the relay's messages, and then the upstream's.
        let (events, receiver) = mpsc::channel(1);
        let upstream = context.upstream.clone();
        context.tasks.spawn(async move {
            let _share = share;
            let approved = loop {
                tokio::select! {
                    biased;
                    Some(line) = from_relay.recv() => drop(events.send(event(&line)).await),
                    () = events.closed(), if !relay.closing.is_cancelled() => relay.closing.cancel(),
                    line = for_server.recv() => break line,
                }
            };
            let Some(call) = approved.map(Bytes::from) else { return };
            let reply = async {
                let response =
                    upstream.send(Method::POST, url, headers, call.clone()).await.map_err(|it| it.message)?;
                match (response.status(), is_stream(&response)) {
                    (StatusCode::OK, true) => {
                        let mut lines = std::pin::pin!(observed_lines(relay.clone(), response.into_body()));
                        while let Some(line) =
                            tokio::select! { line = lines.next() => line, () = events.closed() => None }
                        {
                            let _ =
                                events.send(line.map_err(|_| "The MCP server's stream broke off.")?).await;
                        }
                        Ok(None)
                    }
                    (StatusCode::OK, false) => {
                        read_whole(response.into_body()).await.map(Some).map_err(|it| it.message)
                    }
                    (status, _) => {
                        let body = read_whole(response.into_body()).await.unwrap_or_default();
                        Err(format!("The MCP server answered {status}: {}", String::from_utf8_lossy(&body)))
                    }
                }
            };
            if let Some(message) = reply.await.unwrap_or_else(|why| Some(error_for(&call, why).into())) {
                relay.observe(&message);
                let _ = events.send(event(&message)).await;
            }
        });
        let next = |mut receiver: mpsc::Receiver<Vec<u8>>| async move {
            let item =
                tokio::time::timeout(KEEP_ALIVE, receiver.recv()).await.unwrap_or(Some(b":\n".to_vec()))?;
            Some((Ok::<_, Infallible>(item), receiver))
        };
        Ok(respond(
            StatusCode::OK,
            EVENT_STREAM,
            Body::from_stream(futures_util::stream::unfold(receiver, next)),
        ))
    }
}

/// These headers repeat a part of the message, and a server could go by either.
fn check_mirrors(headers: &HeaderMap, message: &Json<'_>) -> Result<(), String> {
    let method = message.get("method").and_then(Json::as_str);
    let tool = message.get("params").and_then(|params| params.get("name")?.as_str());
    let arguments = message.get("params").and_then(|params| params.get("arguments")).unwrap_or(&Json::Null);
    for (name, value) in headers {
        let value = value.to_str().unwrap_or_default();
        let encoded = value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?="));
        let decoded = encoded.and_then(|it| {
            String::from_utf8(base64::engine::general_purpose::STANDARD.decode(it).ok()?).ok()
        });
        let value = decoded.as_deref().unwrap_or(value);
        let matches = match name.as_str() {
            "mcp-method" => method == Some(value),
            "mcp-name" => method != Some("tools/call") || tool == Some(value),
            name => !name.starts_with(PARAMETER) || has_value(arguments, value),
        };
        if !matches {
            return Err(format!("its header {name} does not match its message"));
        }
    }
    Ok(())
}

fn has_value(arguments: &Json<'_>, text: &str) -> bool {
    match arguments {
        Json::Object(members) => members.iter().any(|(_, member)| has_value(member, text)),
        value => value.as_str().map_or_else(|| value.canonical() == text, |it| it == text),
    }
}

/// Passes on the upstream's response, and lets the relay see each message in it.
async fn observed(relay: Arc<Relay>, response: Response<Body>) -> Result<Response<Body>, Failure> {
    let is_stream = is_stream(&response);
    let (mut head, body) = response.into_parts();
    if is_stream {
        head.headers.remove(CONTENT_LENGTH);
        let closing = relay.closing.clone().cancelled_owned();
        return Ok(Response::from_parts(
            head,
            Body::from_stream(observed_lines(relay, body).take_until(closing)),
        ));
    }
    let message = read_whole(body).await?;
    relay.observe(&message);
    Ok(Response::from_parts(head, message.into()))
}

fn observed_lines(relay: Arc<Relay>, body: Body) -> impl Stream<Item = Result<Vec<u8>, LinesCodecError>> {
    let reader = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    let mut data = Vec::new();
    FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES)).map(move |line| {
        let line = line?;
        // An event's data can take several lines, so it is passed on when the event ends.
        Ok(match line.strip_prefix("data:") {
            Some(more) if data.len() + more.len() > MAX_LINE_BYTES => {
                return Err(LinesCodecError::MaxLineLengthExceeded);
            }
            Some(more) => {
                data.extend(more.bytes().chain([b' ']));
                Vec::new()
            }
            None if line.is_empty() && !data.is_empty() => {
                let message = std::mem::take(&mut data);
                [b"data: ", relay.observe(&message).unwrap_or(message).trim_ascii(), b"\n\n"].concat()
            }
            None => [line.as_bytes(), b"\n"].concat(),
        })
    })
}

async fn read_whole(body: Body) -> Result<Bytes, Failure> {
    axum::body::to_bytes(body, MAX_LINE_BYTES).await.map_err(|_| Failure {
        status: StatusCode::BAD_GATEWAY,
        message: format!("The MCP server's reply broke off, or is over {MAX_LINE_BYTES} bytes."),
    })
}

fn is_stream(response: &Response<Body>) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(EVENT_STREAM.as_bytes()))
}

/// JSON has line breaks only between its tokens, so leaving them out changes nothing.
fn event(message: &[u8]) -> Vec<u8> {
    let line = message.iter().filter(|byte| !b"\r\n".contains(byte));
    b"event: message\ndata: ".iter().chain(line).chain(b"\n\n").copied().collect()
}

fn respond(status: StatusCode, content_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-cache")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
