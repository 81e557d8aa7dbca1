//! The stylesheet, scripts and logo, compiled into the binary. Their address holds a digest of them all, so a browser
//! can cache them for ever.

use std::sync::LazyLock;

use askd_core::api::{Code, Problem};
use askd_core::model::Digest;
use axum::extract::RawPathParams;
use axum::http::header;
use axum::response::IntoResponse as _;
use axum::routing::get;

use super::Routes;
use crate::web::Reply;

macro_rules! files {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("assets/", $name)))),+] };
}

const STYLE: &str = concat!(
    include_str!("assets/base.css"),
    include_str!("assets/frame.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/page.css"),
    include_str!("assets/sheet.css"),
    include_str!("assets/list.css"),
    include_str!("assets/ask.css"),
    include_str!("assets/votes.css"),
    include_str!("assets/action.css"),
    include_str!("assets/plan.css"),
    include_str!("assets/manage.css"),
);

fn all() -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = files![
        "answering.js",
        "arming.js",
        "ask.js",
        "batch.js",
        "blockers.js",
        "clock.js",
        "dom.js",
        "drafts.js",
        "edit.js",
        "faults.js",
        "form.js",
        "frames.js",
        "inbox.js",
        "keys.js",
        "list.js",
        "live.js",
        "loader.js",
        "login.js",
        "logo.svg",
        "main.js",
        "notify.js",
        "proof.js",
        "server.js",
        "sheet.js",
        "stream.js",
        "submit.js",
        "worker.js"
    ];
    files.into_iter().chain([("style.css", STYLE)])
}

static VERSION: LazyLock<String> =
    LazyLock::new(|| hex::encode(&Digest::of_list(all().map(|(_, text)| text.as_bytes())).0[..6]));

pub(super) fn url(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

pub(super) fn routes() -> Routes {
    Routes::new().route("/assets/{version}/{name}", get(asset))
}

async fn asset(path: RawPathParams) -> Reply {
    let has = |key, value| path.iter().any(|param| param == (key, value));
    let (name, text) = all()
        .find(|(name, _)| has("name", *name))
        .ok_or_else(|| Problem::new(Code::NotFound, "There is no such file."))?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    // During an upgrade, a page from another replica may ask for another version. It gets this version's file, but must
    // not cache it.
    let keep = match has("version", VERSION.as_str()) {
        true => "public, max-age=31536000, immutable",
        false => "no-store",
    };
    Ok(([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, keep)], text).into_response())
}
