//! Every route against every role, an end user's token, no key, and a second workspace.

use std::collections::{BTreeMap, BTreeSet};

use askd_testkit::*;

use crate::fixtures::token;

const ROLES: [&str; 6] = ["agent", "operator", "auditor", "admin", "portal", "token"];
const MEMBERS: &[&str] = &["agent", "operator", "auditor", "admin"];
const READERS: &[&str] = &["agent", "operator", "auditor", "admin", "token"];
const AGENT: &[&str] = &["agent"];
const DECIDERS: &[&str] = &["operator", "admin"];
const PEOPLE: &[&str] = &["operator", "auditor", "admin"];
const AUDITORS: &[&str] = &["auditor", "admin"];
const ADMIN: &[&str] = &["admin"];

const PUBLIC: [&str; 4] = ["GET /healthz", "GET /readyz", "GET /openapi.yaml", "GET /.well-known/jwks.json"];

/// It is for the default workspace alone, and `status/metrics.rs` tries it with every role.
const METRICS: &str = "GET /metrics";
/// It is for the root key alone, and `people.rs` tries it with others.
const WORKSPACES: &str = "GET /v1/workspaces";

/// The route, who may call it, the status that they get, and the status for their namesakes in another workspace.
const GUARDED: [(&str, &[&str], u16, u16); 53] = [
    ("GET /v1/asks/export", PEOPLE, 200, 200),
    ("POST /v1/asks", AGENT, 201, 201),
    ("GET /v1/asks", READERS, 200, 200),
    ("GET /v1/asks/{id}", READERS, 200, 404),
    ("GET /v1/asks/{id}/grant-choices", PEOPLE, 200, 404),
    ("POST /v1/tokens", &["portal"], 201, 201),
    ("POST /v1/asks/{id}/answer", &["operator", "admin", "token"], 200, 404),
    ("POST /v1/asks/{id}/consume", AGENT, 200, 404),
    ("POST /v1/asks/{id}/cancel", AGENT, 200, 404),
    ("POST /v1/asks/{id}/revoke", DECIDERS, 200, 404),
    ("POST /v1/asks/{id}/outcome", AGENT, 200, 404),
    ("POST /v1/asks/cancel", AGENT, 200, 200),
    ("POST /v1/asks/revoke", DECIDERS, 200, 200),
    ("POST /v1/asks/consume", AGENT, 200, 404),
    ("POST /v1/asks/{id}/erase", ADMIN, 200, 404),
    ("POST /v1/asks/erase", ADMIN, 200, 200),
    ("GET /v1/stream", READERS, 200, 200),
    ("POST /v1/stream/tickets", READERS, 201, 201),
    ("GET /v1/grants", PEOPLE, 200, 200),
    ("GET /v1/grants/{id}", PEOPLE, 200, 404),
    ("DELETE /v1/grants/{id}", DECIDERS, 200, 404),
    ("GET /v1/events", AUDITORS, 200, 200),
    ("GET /v1/checkpoint", AUDITORS, 200, 200),
    ("GET /v1/accounts", ADMIN, 200, 200),
    ("POST /v1/accounts/{id}/sign-out", ADMIN, 200, 404),
    ("DELETE /v1/accounts/{id}", ADMIN, 200, 404),
    ("GET /v1/me", MEMBERS, 200, 200),
    ("PATCH /v1/me", PEOPLE, 200, 200),
    ("POST /v1/me/sign-out", PEOPLE, 200, 200),
    ("POST /v1/devices", DECIDERS, 201, 201),
    ("GET /v1/devices", PEOPLE, 200, 200),
    ("DELETE /v1/devices/{id}", PEOPLE, 200, 404),
    ("POST /v1/invitations", ADMIN, 201, 201),
    ("POST /v1/keys/revoke", MEMBERS, 200, 404),
    ("GET /v1/principals", ADMIN, 200, 200),
    ("GET /v1/principals/{name}", ADMIN, 200, 404),
    ("PATCH /v1/principals/{name}", ADMIN, 200, 404),
    ("POST /v1/keys", ADMIN, 201, 201),
    ("GET /v1/keys", ADMIN, 200, 200),
    ("DELETE /v1/keys/{id}", ADMIN, 200, 404),
    ("POST /v1/principals/{name}/suspend", DECIDERS, 200, 404),
    ("POST /v1/principals/{name}/resume", DECIDERS, 200, 404),
    ("PUT /v1/policy", ADMIN, 200, 200),
    ("GET /v1/policy", AUDITORS, 200, 200),
    ("POST /v1/policy/test", AUDITORS, 200, 200),
    ("GET /v1/policy/suggestions", AUDITORS, 200, 200),
    ("POST /v1/login-links", PEOPLE, 201, 201),
    ("POST /v1/webhooks", ADMIN, 201, 201),
    ("GET /v1/webhooks", ADMIN, 200, 200),
    ("GET /v1/webhooks/{id}", ADMIN, 200, 404),
    ("POST /v1/webhooks/{id}/replay", ADMIN, 200, 404),
    ("POST /v1/webhooks/{id}/rotate", ADMIN, 200, 404),
    ("DELETE /v1/webhooks/{id}", ADMIN, 200, 404),
];

/// The generator of P-256, which is a valid public key.
const BROWSER_KEY: &str =
    "BGsX0fLhLEJH-Lzm5WOkQPJ3A32BLeszoPShOUXYmMKWT-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU";

type Members = BTreeMap<&'static str, Client>;

async fn members(app: &TestApp, workspace: &str) -> Members {
    let mut members = Members::new();
    for role in ROLES {
        let member = match role {
            "token" => token(&members["portal"], "u-7").await,
            _ => app.member(workspace, role).await,
        };
        members.insert(role, member);
    }
    members
}

/// A request that would succeed, and the id of the ask, grant or key that it is about.
struct Attempt {
    method: &'static str,
    path: String,
    body: Value,
    subject: String,
    _receiver: Receiver,
}

impl Attempt {
    /// A device that it is about belongs to `role`.
    async fn prepare(route: &'static str, role: &str, home: &Members, db: &Database) -> Self {
        let (method, path) = route.split_once(' ').unwrap();
        let state = match path.rsplit('/').next().unwrap() {
            "consume" => "approved",
            "outcome" => "consumed",
            _ => "pending",
        };
        let filter = json!({"binding": {"user": "u-7"}});
        if role == "token" {
            let rule =
                json!({"name": new_id(), "when": "action.name == 'confirm'", "then": "ask", "user": true});
            home["admin"].call("PUT", "/v1/policy").body(json!({"rules": [rule]}).to_string()).await.ok();
        }
        let request = if role == "token" {
            json!({"action": {"name": "confirm"}, "id": new_id()})
        } else {
            shell(&new_id())
        };
        let ask = home["agent"].ask_in(state, &home["operator"], request.plus(filter.clone())).await;
        let _receiver = Receiver::start().await;
        let webhook = json!({"url": _receiver.url, "types": ["grant.erased"]});
        let policy = |name: &str| json!({"rules": [{"name": name, "when": "false", "then": "deny"}]});
        if route == "GET /v1/policy" {
            home["admin"].call("PUT", path).body(policy(&ask.id).to_string()).await.ok();
        }
        let device =
            json!({"endpoint": _receiver.url, "keys": {"p256dh": BROWSER_KEY, "auth": "A".repeat(22)}});
        let mut secret = String::new();
        let subject = if path.starts_with("/v1/devices") {
            let id = home["operator"].post("/v1/devices", &device).await.created()["id"].clone();
            // An auditor cannot add a device, but can still have one from an earlier role.
            db.execute(&format!("UPDATE subscriptions SET principal = '{role}' WHERE id = '{}'", id.text()))
                .await;
            id
        } else if path.starts_with("/v1/grants") {
            let answer = json!({"decision": "approve", "grant": {"scope": "always"}});
            home["operator"].answer(&ask, answer).await.ok()["ask"]["answer"]["grant_id"].clone()
        } else if path.starts_with("/v1/accounts") {
            json!(db.add_account("default").await)
        } else if path.starts_with("/v1/keys") {
            let spare = home["admin"].create_key(json!({"name": "spare", "role": "agent"})).await;
            secret = spare.secret;
            spare.key["id"].clone()
        } else if path.starts_with("/v1/principals") {
            home["admin"].create_key(json!({"name": new_id(), "role": "agent"})).await.key["name"].clone()
        } else if path.starts_with("/v1/webhooks") {
            home["admin"].post("/v1/webhooks", &webhook).await.created()["id"].clone()
        } else {
            ask["id"].clone()
        };
        let body = match route {
            "POST /v1/asks" => shell("ls"),
            "POST /v1/asks/{id}/answer" => json!({"decision": "approve"}),
            "POST /v1/asks/{id}/consume" => ask.claim(),
            "POST /v1/asks/{id}/outcome" => json!({"status": "succeeded"}),
            "POST /v1/asks/cancel" | "POST /v1/asks/revoke" | "POST /v1/asks/erase" => filter,
            "POST /v1/tokens" => json!({"user": "u-7"}),
            "PATCH /v1/me" => json!({"muted": []}),
            "POST /v1/devices" => device,
            "POST /v1/keys/revoke" => json!({"secret": secret}),
            "POST /v1/invitations" => json!({"name": "guest", "role": "auditor"}),
            "PATCH /v1/principals/{name}" => json!({"groups": ["a"]}),
            "POST /v1/asks/consume" => json!({"items": [ask.claim().plus(json!({"id": ask.id}))]}),
            "PUT /v1/policy" => policy(&new_id()),
            "POST /v1/policy/test" => json!({"rules": [{"name": "all", "when": "true", "then": "deny"}]}),
            "POST /v1/keys" => json!({"name": "new", "role": "agent"}),
            "POST /v1/webhooks" => webhook,
            "POST /v1/webhooks/{id}/replay" => json!({"after": 0}),
            _ => json!({}),
        };
        Self {
            method,
            path: path.replace("{id}", subject.text()).replace("{name}", subject.text()),
            body,
            subject: subject.text().to_owned(),
            _receiver,
        }
    }

    fn by(&self, client: &Client) -> Call {
        if matches!(self.method, "POST" | "PUT" | "PATCH") {
            client.call(self.method, &self.path).body(self.body.to_string())
        } else {
            client.call(self.method, &self.path)
        }
    }

    /// Asserts the status, and says whether the response shows the subject.
    async fn shows_subject(&self, client: &Client, status: u16) -> bool {
        match (self.path.as_str(), status) {
            ("/v1/events" | "/v1/asks", 200) => {
                json!(client.pages(&self.path).await).to_string().contains(&self.subject)
            }
            ("/v1/stream", _) => client.watch("").await.view.pending.contains_key(&self.subject),
            (_, 404) => !self.by(client).await.problem(404, "not_found").json["ask"].is_null(),
            _ => self.by(client).await.expect(status).text.contains(&self.subject),
        }
    }
}

#[tokio::test]
async fn every_route_in_the_openapi_document_has_an_entry_here() {
    let app = TestApp::start().await;
    let spec: Value =
        yaml_serde::from_str(&app.anonymous().get("/openapi.yaml").await.expect(200).text).unwrap();
    let mut served = BTreeSet::new();
    for (path, item) in spec["paths"].as_object().unwrap() {
        let operations =
            item.as_object().unwrap().iter().filter(|(_, entry)| entry.get("responses").is_some());
        served.extend(operations.map(|(method, _)| format!("{} {path}", method.to_uppercase())));
    }
    let listed = PUBLIC
        .into_iter()
        .chain([METRICS, WORKSPACES])
        .chain(GUARDED.map(|entry| entry.0))
        .map(String::from)
        .collect();
    assert_eq!(served, listed, "say in PUBLIC or GUARDED who may call each route");
}

#[tokio::test]
async fn a_public_route_answers_everyone() {
    let app = TestApp::start().await;
    let members = members(&app, "default").await;
    for route in PUBLIC {
        let (method, path) = route.split_once(' ').unwrap();
        for client in members.values().chain([&app.anonymous(), &app.with_key("wrong")]) {
            client.call(method, path).await.expect(200);
        }
    }
}

#[tokio::test]
async fn a_guarded_route_serves_its_roles_in_their_workspace_and_nobody_else() {
    let app = TestApp::with(&[ALLOW_LOOPBACK]).await;
    let (home, abroad) = (members(&app, "default").await, members(&app, "other").await);
    let revoked = app.member("default", "admin").await;
    app.root().revoke_key(&revoked).await.ok();
    let head = async || app.db.scalar::<i64>("SELECT head_seq FROM workspaces WHERE name = 'default'").await;

    for (route, allowed, status, status_abroad) in GUARDED {
        let attempt = Attempt::prepare(route, allowed[0], &home, &app.db).await;
        let before = head().await;
        for keyless in [&app.anonymous(), &app.with_key("askd_wrong"), &revoked] {
            attempt.by(keyless).await.problem(401, "unauthenticated");
        }
        for role in ROLES {
            if allowed.contains(&role) {
                assert!(
                    !attempt.shows_subject(&abroad[role], status_abroad).await,
                    "{route} leaks to {role}"
                );
            } else {
                attempt.by(&home[role]).await.problem(403, "forbidden");
                attempt.by(&abroad[role]).await.problem(403, "forbidden");
            }
        }
        assert_eq!(head().await, before, "{route} changed something for a caller who may not");

        for role in allowed {
            let shown =
                Attempt::prepare(route, role, &home, &app.db).await.shows_subject(&home[role], status).await;
            let names_no_id =
                ["checkpoint", "/me", "grant-choices", "suggestions"].iter().any(|it| route.ends_with(it));
            if route.starts_with("GET") && !names_no_id {
                assert!(shown, "{route} hides from {role} what it should show");
            }
        }
    }
}

#[tokio::test]
async fn a_link_scanner_decides_and_uses_up_nothing() {
    let app = TestApp::with(&[ALLOW_LOOPBACK]).await;
    let home = members(&app, "default").await;
    for (route, allowed, ..) in GUARDED.into_iter().filter(|entry| entry.0 != "GET /v1/stream") {
        let attempt = Attempt::prepare(route, allowed[0], &home, &app.db).await;
        let before = app.db.count("events").await;
        for method in ["GET", "HEAD"] {
            for client in [&app.anonymous(), &home[allowed[0]]] {
                let reply = client.call(method, &attempt.path).await;
                assert!([200, 401, 403, 405].contains(&reply.status), "{reply:?}");
            }
        }
        assert_eq!(app.db.count("events").await, before, "{route}");
    }
}
