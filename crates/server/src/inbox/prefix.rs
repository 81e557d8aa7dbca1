//! Serves askd under the path in its public address. Handlers and templates write every path as if askd were at the
//! root of its host. This layer takes the prefix off requests, and puts it on the links and redirects in responses.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse as _, Redirect, Response};

use super::session::header_text;
use crate::service::internal_error;
use crate::web::{ErrorReply, Reply};

/// The attributes whose addresses a browser follows by itself. The script adds the prefix to those that it reads.
const LINK_ATTRIBUTES: [&str; 4] = ["href", "src", "action", "formaction"];

pub(crate) fn under_prefix(router: Router, prefix: &str) -> Router {
    if prefix.is_empty() {
        return router;
    }
    // A router's own layers run after it has chosen a route, so the path is changed in another router around it.
    Router::new().fallback_service(router).layer(from_fn_with_state(Arc::from(prefix), translate))
}

/// A request without the prefix is served too. It comes from a proxy that removes the prefix, or straight from an agent.
async fn translate(State(prefix): State<Arc<str>>, mut request: Request, next: Next) -> Reply {
    match request.uri().path_and_query().and_then(|target| target.as_str().strip_prefix(&*prefix)) {
        Some(rest) if rest.is_empty() || rest.starts_with('?') => {
            return Ok(Redirect::to(&format!("{prefix}/{rest}")).into_response());
        }
        Some(rest) if rest.starts_with('/') => *request.uri_mut() = rest.parse().map_err(failure)?,
        _ => {}
    }
    add_prefix(&prefix, next.run(request).await).await
}

async fn add_prefix(prefix: &str, response: Response) -> Reply {
    let (mut head, mut body) = response.into_parts();
    if let Some(path) = header_text(&head.headers, "location").filter(|to| to.starts_with('/')) {
        let location = HeaderValue::try_from(format!("{prefix}{path}")).map_err(failure)?;
        head.headers.insert(header::LOCATION, location);
    }
    if header_text(&head.headers, "content-type").is_some_and(|kind| kind.starts_with("text/html")) {
        let bytes = to_bytes(body, usize::MAX).await.map_err(failure)?;
        let mut page = String::from_utf8(bytes.into()).map_err(failure)?;
        // Templates write a quotation mark in any text or value as `&quot;`, so an agent's text never matches.
        for name in LINK_ATTRIBUTES {
            page = page.replace(&format!(r#" {name}="/"#), &format!(r#" {name}="{prefix}/"#));
        }
        head.headers.remove(header::CONTENT_LENGTH);
        body = Body::from(page);
    }
    Ok(Response::from_parts(head, body))
}

fn failure<E>(_: E) -> ErrorReply {
    ErrorReply(internal_error("the public address's path cannot be added or removed"))
}
