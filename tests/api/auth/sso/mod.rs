//! Single sign-on, against a provider that can be made to misbehave.

mod accounts;
mod attempts;
mod claims;
mod hosted;
mod people;
mod provider;
mod settings;
mod tokens;

use askd_testkit::*;
use provider::{CLIENT, Provider, SECRET, query};

use crate::inbox::{Browser, PROOF, html};

const CALLBACK: &str = "/login/oidc/callback";

/// The claims of `NAME@example.com`.
fn person(name: &str, groups: &[&str]) -> Value {
    json!({"sub": format!("id-{name}"), "email": format!("{name}@example.com"), "email_verified": true, "groups": groups})
}

fn ana() -> Value {
    person("ana", &["staff"])
}

fn settings(issuer: &str) -> [(&str, &str); 7] {
    [
        ("ASKD_OIDC_ISSUER", issuer),
        ("ASKD_OIDC_CLIENT_ID", CLIENT),
        ("ASKD_OIDC_CLIENT_SECRET", SECRET),
        ("ASKD_OIDC_ADMINS", "it"),
        ("ASKD_OIDC_OPERATORS", r"staff, cn=ops\,dc=example,"),
        ("ASKD_OIDC_AUDITORS", "compliance"),
        ("ASKD_OIDC_GROUPS", r"finance, cn=ops\,dc=example=sre, on-call=sre"),
    ]
}

/// The provider's address that a sign-in leads to.
async fn begin(server: &Server, next: &str) -> String {
    let reply = Browser::signed_out(server).submit("/login/oidc", &[("next", next), ("proof", PROOF)]).await;
    reply.expect(200).header("refresh").unwrap().strip_prefix("0; url=").unwrap().to_owned()
}

fn finish(server: &Server, url: &str, code: &str) -> Call {
    Browser::signed_out(server)
        .submit(CALLBACK, &[("state", &query(url)["state"]), ("code", code), ("proof", PROOF)])
}

#[track_caller]
fn refused(reply: Reply, status: u16, words: &str) {
    assert_eq!(reply.header("set-cookie"), None);
    let page = html(reply.expect(status));
    assert!(page.contains(words), "no {words:?} in {page}");
}

struct Context {
    app: TestApp,
    provider: Provider,
}

impl Context {
    async fn start(more: &[(&str, &str)]) -> Self {
        let provider = Provider::start().await;
        Self { app: TestApp::with(&[&settings(&provider.url)[..], more].concat()).await, provider }
    }

    async fn attempt(&self, claims: Value) -> Reply {
        let url = begin(&self.app, "/").await;
        finish(&self.app, &url, &self.provider.authorize(&url, claims)).await
    }

    async fn sign_in(&self, claims: Value) -> Browser {
        Browser::from_reply(&self.app, self.attempt(claims).await)
    }

    async fn accounts(&self) -> Vec<Value> {
        self.app.root().pages("/v1/accounts?limit=2").await.concat()
    }

    async fn last_event(&self) -> Value {
        self.app.events().await.pop().unwrap()
    }
}
