//! The stylesheet, scripts and icons, compiled into the binary. Their address holds a digest of them all, so a browser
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
    ($($name:literal),+) => { [$(($name, include_bytes!(concat!("assets/", $name)).as_slice())),+] };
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
    include_str!("assets/insights.css"),
);

fn all() -> impl Iterator<Item = (&'static str, &'static [u8])> {
    let files = files![
        "answering.js",
        "arming.js",
        "ask.js",
        "batch.js",
        "blockers.js",
        "clock.js",
        "copy.js",
        "dom.js",
        "drafts.js",
        "edit.js",
        "export.js",
        "faults.js",
        "form.js",
        "frames.js",
        "icon-192.png",
        "icon-512.png",
        "icon-maskable.png",
        "inbox.js",
        "keys.js",
        "list.js",
        "live.js",
        "loader.js",
        "login.js",
        "logo.svg",
        "main.js",
        "manifest.json",
        "notify.js",
        "prefix.js",
        "proof.js",
        "push.js",
        "server.js",
        "service-worker.js",
        "sheet.js",
        "stream.js",
        "submit.js",
        "worker.js"
    ];
    files.into_iter().chain([("style.css", STYLE.as_bytes())])
}

static VERSION: LazyLock<String> =
    LazyLock::new(|| hex::encode(&Digest::of_list(all().map(|(_, bytes)| bytes)).0[..6]));

pub(super) fn url(name: &str) -> String {
    format!("/assets/{}/{name}", *VERSION)
}

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/assets/{version}/{name}", get(asset))
        // An installed app keeps these addresses across upgrades, and a service worker's address sets its scope.
        .route("/manifest.json", get(async || file("manifest.json", false)))
        .route("/service-worker.js", get(async || file("service-worker.js", false)))
}

async fn asset(path: RawPathParams) -> Reply {
    let param = |wanted| path.iter().find(|(key, _)| *key == wanted).map_or("", |(_, value)| value);
    // During an upgrade, a page from another replica may ask for another version. It gets this version's file, but must
    // not cache it.
    file(param("name"), param("version") == *VERSION)
}

fn file(name: &str, may_cache: bool) -> Reply {
    let (_, bytes) = all()
        .find(|(known, _)| *known == name)
        .ok_or_else(|| Problem::new(Code::NotFound, "There is no such file."))?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("json") => "application/manifest+json",
        _ => "text/javascript; charset=utf-8",
    };
    let keep = if may_cache { "public, max-age=31536000, immutable" } else { "no-store" };
    Ok(([(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, keep)], bytes).into_response())
}
