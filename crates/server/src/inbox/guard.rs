//! The middleware around every handler of the inbox: the origin check, the session, the security headers and the error
//! page.

use askd_core::api::{Code, Problem};
use askd_core::model::Caller;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse as _, Redirect, Response};
use maud::html;

use super::layout::{self, layout};
use super::session::{self, header_text, needs_loader, wants_page};
use super::text;
use crate::service::Service;
use crate::web::{ErrorReply, Shared, SignedIn};

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         worker-src 'self'; manifest-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    // With `no-referrer`, a browser would send `Origin: null` with the inbox's own forms.
    ("referrer-policy", "same-origin"),
    // A page that opened the inbox must not be able to swap the ask under a keystroke.
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

fn is_for_script(request: &Request) -> bool {
    request.uri().path().starts_with("/inbox/")
}

pub(super) async fn protect(State(service): Shared, request: Request, next: Next) -> Response {
    let is_page = !is_for_script(&request);
    let mut response = if request.method().is_safe() || is_from_own_page(&service, request.headers()) {
        next.run(request).await
    } else {
        let detail = "This did not come from one of the inbox's own pages, so nothing was done. If it did, check that \
            ASKD_PUBLIC_URL is the address in the browser.";
        ErrorReply(Problem::new(Code::Forbidden, detail)).into_response()
    };
    if is_page {
        show_problem(&mut response, None);
    }
    with_headers(response)
}

/// Responds to a request that no route takes, with an error page for a browser and JSON for any other client.
pub(crate) fn unmatched(request: &Request, problem: Problem) -> Response {
    let mut response = ErrorReply(problem).into_response();
    if !wants_page(request.headers()) || request.uri().path().starts_with("/v1/") {
        return response;
    }
    show_problem(&mut response, None);
    with_headers(response)
}

fn with_headers(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Whether the request came from one of the inbox's own pages, judged by headers that no page can set or remove.
/// `SameSite` is not enough, because another port or a sibling domain counts as the same site. Browsers send
/// `Sec-Fetch-Site` only over HTTPS and to localhost.
fn is_from_own_page(service: &Service, headers: &HeaderMap) -> bool {
    let text = |name| header_text(headers, name);
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => {
            let is_host =
                |host| !service.public_url.is_https() && origin.strip_prefix("http://") == Some(host);
            origin == service.public_url.origin() || text("host").is_some_and(is_host)
        }
        (None, None) => false,
    }
}

pub(super) async fn require_session(State(service): Shared, mut request: Request, next: Next) -> Response {
    if request.method().is_safe() && needs_loader(&service, request.headers()) {
        return layout::loader().into_response();
    }
    let is_page = !is_for_script(&request);
    let session = match session::of(&service, request.headers()).await {
        Ok(Some(session)) => session,
        Ok(None) if is_page => {
            let wanted = request.uri().path_and_query().filter(|_| request.method().is_safe());
            return Redirect::to(&session::login_path(wanted.map_or("/", |wanted| wanted.as_str())))
                .into_response();
        }
        Ok(None) => {
            return ErrorReply(Problem::new(Code::Unauthenticated, "You are signed out. Sign in again."))
                .into_response();
        }
        Err(problem) => return ErrorReply(problem).into_response(),
    };
    request.extensions_mut().insert(SignedIn(session.clone()));
    let mut response = next.run(request).await;
    if is_page {
        show_problem(&mut response, Some(&session.caller));
    }
    response
}

/// Replaces a problem's JSON with an error page, keeping its status and headers.
fn show_problem(response: &mut Response, caller: Option<&Caller>) {
    let Some(problem) = response.extensions_mut().remove::<Problem>() else { return };
    let (title, detail) = match problem.code {
        Code::NotFound => {
            ("Not found", "There is nothing here that you may see. It may be in another workspace.")
        }
        Code::Unavailable => {
            ("Try again shortly", "The database is unavailable. If you changed something, check it.")
        }
        Code::Forbidden => ("Not allowed", problem.detail.as_str()),
        _ => ("That did not work", problem.detail.as_str()),
    };
    let body = html! {
        section.solo {
            h1 { (title) }
            p { (text::line(detail)) }
            p { a href="/" { "Go to the inbox" } }
        }
    };
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    response.headers_mut().remove(header::CONTENT_LENGTH);
    *response.body_mut() = Body::from(layout(title, caller, None, body).into_string());
}
