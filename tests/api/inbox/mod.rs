//! The inbox as a browser's requests reach it. What it looks like is tested in tests/browser.

mod failed_sign_ins;
mod guard;
mod insights;
mod links;
mod me;
mod mine;
mod pages;
mod people;
mod pooler;
mod prefix;
mod public_url;
mod restore;
mod search;
mod sessions;
mod sizes;
mod suspensions;
mod votes;

use askd_testkit::*;

pub const PROOF: &str = "what-this-browser-keeps-in-its-own-storage";

/// A cookie, sent as one of the inbox's own pages would send it.
#[derive(Clone)]
pub struct Browser {
    pub client: Client,
    /// The cookie as `name=value`.
    pub cookie: String,
}

impl Browser {
    pub fn signed_out(server: &Server) -> Self {
        Self { client: server.anonymous(), cookie: "other=1".into() }
    }

    pub async fn sign_in(server: &Server, holder: &Client) -> Self {
        Self::from_reply(server, Self::signed_out(server).offer_key(&holder.secret).await)
    }

    pub fn offer_key(&self, key: &str) -> Call {
        self.submit("/login", &[("key", key), ("proof", PROOF), ("previous_proof", PROOF)])
    }

    #[track_caller]
    pub fn from_reply(server: &Server, reply: Reply) -> Self {
        let reply = reply.expect(303);
        let cookie = reply.header("set-cookie").expect("a cookie").split(';').next().unwrap();
        Self { client: server.anonymous(), cookie: cookie.into() }
    }

    pub fn on(&self, server: &Server) -> Self {
        Self { client: server.anonymous(), ..self.clone() }
    }

    pub fn token(&self) -> &str {
        self.cookie.split_once('=').unwrap().1
    }

    /// A request with the cookie, and no header that says where it comes from.
    pub fn call(&self, method: &str, path: &str) -> Call {
        self.client.call(method, path).header("cookie", &self.cookie)
    }

    pub fn get(&self, path: &str) -> Call {
        self.call("GET", path).header("askd-proof", PROOF)
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Call {
        self.post_unproven(path, body).header("askd-proof", PROOF)
    }

    pub fn post_unproven(&self, path: &str, body: impl ToString) -> Call {
        self.call("POST", path).header("sec-fetch-site", "same-origin").body(body.to_string())
    }

    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Call {
        let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={}", escape(value))).collect();
        self.post(path, fields.join("&"))
    }

    pub fn approve(&self, ask: &Ask) -> Call {
        self.post(
            &format!("/inbox/asks/{}/answer", ask.id),
            json!({"decision": "approve", "digest": ask["digest"]}),
        )
    }

    pub async fn page(&self, path: &str) -> String {
        html(self.get(path).await.expect(200))
    }

    pub async fn is_signed_in(&self) -> bool {
        let reply = self.get("/history").await;
        assert!([200, 303].contains(&reply.status), "{reply:?}");
        reply.status == 200
    }

    pub async fn watch(&self) -> Stream {
        let mut stream = self.get("/inbox/stream").stream().await;
        stream.until_ready().await;
        stream
    }
}

#[track_caller]
pub fn html(reply: Reply) -> String {
    assert_eq!(reply.header("content-type"), Some("text/html; charset=utf-8"), "{reply:?}");
    reply.text
}

/// The token of a new one-time link.
pub async fn link_token(holder: &Client) -> String {
    let link = holder.post("/v1/login-links", "").await.created();
    link["url"].text().split_once("/login/link#").expect("a token in the fragment").1.to_owned()
}

/// The asks that a page links to, in order.
pub fn linked(page: &str) -> Vec<&str> {
    page.split("href=\"/asks/").skip(1).map(|rest| &rest[..36]).collect()
}

pub fn next_page(page: &str) -> Option<String> {
    let (before, _) = page.split_once("\" rel=\"next\"")?;
    Some(before.rsplit('"').next()?.replace("&amp;", "&"))
}

/// A page's words, without its markup.
pub fn words(page: &str) -> String {
    let text: String =
        page.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect();
    text.replace("&quot;", "\"")
}

#[track_caller]
pub fn says(page: &str, expected: &[&str]) {
    let words = words(page);
    for expected in expected {
        assert!(words.contains(expected), "no {expected:?} in {words}");
    }
}

/// The secret that a page shows once.
pub fn secret(page: &str) -> String {
    page.split_once("id=\"secret\">").expect("a secret").1.split('<').next().unwrap().to_owned()
}
