//! The gateway in front of a Streamable HTTP MCP server. Each request gets a relay of the kind that `askd mcp` has.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use askd_core::json::{self, Json, NESTING_CEILING};
use askd_core::model::binding::SESSION;
use askd_core::model::{Binding, Digest};
use axum::body::Body;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, Method, Response, StatusCode};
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
const JSON: &str = "application/json";
/// A proxy or a client may close a stream that stays silent.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) struct McpGateway {
    pass: Vec<String>,
    /// The calls of each agent. A call can span several requests.
    agents: Mutex<HashMap<String, Arc<Shared>>>,
}

impl McpGateway {
    pub(super) fn new(pass: Vec<String>) -> Self {
        Self { pass, agents: Mutex::default() }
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
        let shared = self.agents.lock().entry(agent).or_default().clone();
        let ((to_client, mut from_relay), (to_server, mut for_server)) = (mpsc::channel(1), mpsc::channel(1));
        let relay = Relay::new(config, Binding::from_iter(binding), self.pass.clone(), to_client);
        let relay =
            Arc::new(relay.sharing(shared, scope, context.closing.child_token(), context.tasks.clone()));

        match head.method {
            Method::POST if !body.trim_ascii().is_empty() => {
                check_mirrors(&headers, &body).map_err(bad_request)?
            }
            Method::GET | Method::DELETE => {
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
                        while let Some(Ok(line)) =
                            tokio::select! { line = lines.next() => line, () = events.closed() => None }
                        {
                            let _ = events.send(line).await;
                        }
                        Ok(None)
                    }
                    (StatusCode::OK, false) => {
                        read_whole(response.into_body()).await.map(Some).map_err(|it| it.message)
                    }
                    (status, _) => Err(format!("The MCP server answered {status}.")),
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
fn check_mirrors(headers: &HeaderMap, body: &[u8]) -> Result<(), String> {
    let message =
        json::parse_bytes(body, NESTING_CEILING).map_err(|error| format!("its JSON is unclear: {error}"))?;
    let method = message.get("method").and_then(Json::as_str);
    let tool = message.get("params").and_then(|params| params.get("name")?.as_str());
    let differs = |name, value: Option<&str>| headers.get(name).is_some_and(|it| it.to_str().ok() != value);
    // A name that is not ASCII is encoded in its header.
    let is_plain_call = method == Some("tools/call") && tool.is_some_and(str::is_ascii);
    if differs("mcp-method", method) || (is_plain_call && differs("mcp-name", tool)) {
        return Err("its header Mcp-Method or Mcp-Name does not match its message".into());
    }
    Ok(())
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
    FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES)).map_ok(move |line| {
        match line.strip_prefix("data:").and_then(|message| relay.observe(message.as_bytes())) {
            Some(changed) => [b"data: ", &changed[..], b"\n"].concat(),
            None => [line.as_bytes(), b"\n"].concat(),
        }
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
