//! Email and Web Push.

use askd_testkit::*;

use super::recipients::Recipients;
use crate::fixtures::{approve_always, change, person, set_policy};

const CHANNELS: [&str; 2] = ["email", "push"];

struct Office {
    recipients: Recipients,
    app: TestApp,
    agent: Client,
}

impl Office {
    async fn start(rules: Value) -> Self {
        let recipients = Recipients::start().await;
        let app = TestApp::with(&recipients.settings()).await;
        set_policy(&app, rules).await;
        Self { agent: app.agent("bot").await, recipients, app }
    }

    /// Gives the key's holder an address and a device, both under their name.
    async fn subscribe(&self, holder: Client) -> Client {
        let name = holder.key["name"].text();
        change(&self.app, name, json!({"email": format!("{name}@example.com")})).await.ok();
        holder.post("/v1/devices", self.recipients.device(name, 201)).await.created();
        holder
    }

    async fn operator(&self, name: &str, group: &str) -> Client {
        self.subscribe(person(&self.app, name, group).await).await
    }

    /// How many emails and push messages someone has had, once everything has been sent.
    async fn counts(&self, name: &str) -> [usize; 2] {
        self.recipients.until_notified(&self.app).await;
        CHANNELS.map(|channel| self.recipients.messages(channel, name).len())
    }
}

fn refund(user: &str) -> Value {
    json!({"id": new_id(), "action": {"name": "refund"}, "binding": {"user": user}})
}

fn refunds(more: Value) -> Value {
    json!([
        json!({"name": "refunds", "when": "action.name == 'refund'", "then": "ask", "groups": ["finance"]})
            .plus(more)
    ])
}

#[tokio::test]
async fn a_message_links_to_the_ask_and_has_neither_its_arguments_nor_a_secret_nor_the_power_to_approve() {
    let office = Office::start(json!([])).await;
    let ann = office.operator("ann", "finance").await;
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let action = json!({"name": "deploy\r\nBcc: eve@example.com =?utf-8?q?x?=", "arguments": {"phrase": "open sesame"}});
    let ask = office
        .agent
        .ask(json!({"action": action, "title": format!("With {token}, see wWw.x http://evil.test/\u{202e}")}))
        .await;
    for channel in CHANNELS {
        let message = office.recipients.until(channel, "ann", ask["url"].text()).await.remove(0);
        assert_mentions(message["title"].text(), &["bot asks to run deploy<U+000D><U+000A>Bcc", "q?x?="]);
        assert_mentions(message["body"].text(), &["[masked]", "<U+202E>"]);
        for hidden in [&*token, "sesame", "http://evil", "wWw.x", &ann.secret, "\"Bcc\""] {
            assert!(!message.to_string().contains(hidden), "{hidden} is in {message}");
        }
    }
    let [email, push] = CHANNELS.map(|channel| office.recipients.messages(channel, "ann").remove(0));
    assert_eq!(push["sender"], ann.get("/v1/me").await.ok()["push_key"]);
    assert_eq!(email["sender"], "askd@example.com");
    let before = office.app.events().await;
    let links = Vec::from_iter(
        email["body"].text().split_whitespace().filter_map(|word| word.strip_prefix(PUBLIC_URL)),
    );
    assert_eq!(links, [&format!("/asks/{}", ask.id), "/me"]);
    for link in links {
        office.app.anonymous().get(link).await.expect(303);
    }
    assert_eq!(office.app.events().await, before);
    assert!(!office.app.process.stderr().contains("p%40ss"));
}

#[tokio::test]
async fn only_those_who_may_answer_are_told() {
    let office = Office::start(refunds(json!({"exclude_requester": true}))).await;
    let Office { app, agent, .. } = &office;
    let in_finance =
        |name: &str, more: Value| json!({"name": name, "role": "operator", "groups": ["finance"]}).plus(more);
    let told = [("ann", json!({})), ("within", json!({"only": {"user": "requester"}}))];
    let untold = [
        ("outsider", json!({"groups": ["legal"]})),
        ("requester", json!({})),
        ("narrow", json!({"only": {"user": "u-9"}})),
        ("demoted", json!({})),
        ("suspended", json!({})),
        ("left", json!({})),
    ];
    let all = told
        .iter()
        .chain(&untold)
        .map(async |(name, more)| office.subscribe(app.key(in_finance(name, more.clone())).await).await);
    let keys = futures_util::future::join_all(all).await;
    change(app, "demoted", json!({"role": "auditor"})).await.ok();
    app.root().post("/v1/principals/suspended/suspend", "").await.ok();
    app.root().revoke_key(keys.last().unwrap()).await.ok();
    agent.ask(refund("requester")).await;
    for (name, _) in told {
        assert_eq!(office.counts(name).await, [1, 1], "{name}");
    }
    for (name, _) in untold {
        assert_eq!(office.counts(name).await, [0, 0], "{name}");
    }
}

#[tokio::test]
async fn what_a_rule_or_a_grant_answers_notifies_nobody() {
    let rules = json!([
        {"name": "reads", "when": "action.name == 'read'", "then": "allow"},
        {"name": "drops", "when": "action.name == 'drop'", "then": "deny"},
    ]);
    let office = Office::start(rules).await;
    office.app.root().answer(&office.agent.ask(shell("make")).await, approve_always()).await.ok();
    office.operator("ann", "finance").await;
    for body in [json!({"action": {"name": "read"}}), json!({"action": {"name": "drop"}}), shell("make")] {
        assert_ne!(office.agent.ask(body).await["state"], "pending");
    }
    assert_eq!(office.counts("ann").await, [0, 0]);
}

#[tokio::test]
async fn a_burst_gives_a_few_messages_that_count_every_ask_once_on_any_number_of_replicas() {
    let office = Office::start(json!([])).await;
    let _other = office.app.replica().await;
    office.operator("ann", "finance").await;
    for _ in 0..20 {
        office.agent.ask_many(10, shell("ls").plus(json!({"title": "界".repeat(900)}))).await;
        sleep(Duration::from_millis(200)).await;
    }
    let counts = office.counts("ann").await;
    assert!(counts.iter().all(|count| (1..=6).contains(count)), "{counts:?}");
    for channel in CHANNELS {
        let counted = |message: &Value| {
            message["title"].text().split(' ').find_map(|word| word.parse().ok()).unwrap_or(1)
        };
        assert_eq!(office.recipients.messages(channel, "ann").iter().map(counted).sum::<usize>(), 200);
    }
}

#[tokio::test]
async fn a_person_can_switch_each_channel_off_and_on() {
    let office = Office::start(json!([])).await;
    let ann = office.operator("ann", "finance").await;
    for (muted, counts) in [(json!(["email"]), [0, 1]), (json!(["push"]), [1, 1]), (json!([]), [2, 2])] {
        assert_eq!(
            ann.call("PATCH", "/v1/me").body(json!({"muted": muted}).to_string()).await.ok()["muted"],
            muted
        );
        office.agent.ask(shell("ls")).await;
        assert_eq!(office.counts("ann").await, counts, "{muted}");
    }
    change(&office.app, "ann", json!({"email": null})).await.ok();
    assert_eq!(office.app.db.count("cursors WHERE sink = 'email'").await, 0);
}

#[tokio::test]
async fn a_person_who_mutes_while_their_settings_are_being_read_is_not_told_of_the_next_ask() {
    let office = Office::start(json!([])).await;
    let (ann, db) = (office.operator("ann", "finance").await, &office.app.db);
    // This holds up a read of the settings after it has taken its snapshot.
    db.execute(
        "ALTER TABLE subscriptions ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
         CREATE POLICY slow ON subscriptions USING (CASE WHEN current_query() LIKE '%is_muted%'
             THEN pg_advisory_xact_lock_shared(7)::text = '' ELSE true END)",
    )
    .await;
    let lock = db.hold("SELECT pg_advisory_xact_lock(7)").await;
    office.app.agent("other").await;
    eventually("a read waits", async || db.connections("wait_event = 'advisory'").await > 0).await;

    ann.call("PATCH", "/v1/me").body(json!({"muted": CHANNELS}).to_string()).await.ok();
    office.agent.ask(shell("ls")).await;
    lock.release().await;
    assert_eq!(office.counts("ann").await, [0, 0]);
}

#[tokio::test]
async fn a_reminder_and_an_escalation_reach_those_who_may_answer_by_then() {
    let office = Office::start(refunds(
        json!({"remind_after": "3s", "escalate": {"after": "7s", "groups": ["oncall"]}}),
    ))
    .await;
    office.operator("ann", "finance").await;
    office.operator("sam", "oncall").await;
    office.agent.ask(refund("u-7")).await;
    for channel in CHANNELS {
        assert_eq!(
            office.recipients.until(channel, "sam", "Escalated: bot asks to run refund").await.len(),
            1
        );
        let titles = json!(office.recipients.until(channel, "ann", "Escalated").await).to_string();
        assert!(titles.matches("Reminder").count() <= 2 && titles.contains("Reminder: bot"), "{titles}");
    }
}

#[tokio::test]
async fn a_device_that_has_gone_is_dropped_and_one_that_fails_holds_up_nobody() {
    let office = Office::start(json!([])).await;
    let (ann, full) = (office.operator("ann", "finance").await, office.operator("full", "finance").await);
    for status in [404, 410, 503] {
        full.post(
            "/v1/devices",
            office.recipients.device("old", status).plus(json!({"label": status.to_string()})),
        )
        .await
        .created();
    }
    let ask = office.agent.ask(shell("ls")).await;
    office.recipients.until("email", "ann", &ask.id).await;
    let listed = async || {
        Vec::from_iter(
            full.pages("/v1/devices").await.concat().iter().map(|it| json!([it["label"], it["error"]])),
        )
    };
    eventually("two are dropped", async || {
        listed().await == [json!([null, null]), json!(["503", "the endpoint answered 503"])]
    })
    .await;
    eventually("both are retried", async || office.app.db.count("cursors WHERE failures > 1").await == 2)
        .await;
    ann.deny(&ask).await.ok();
    office.recipients.until_notified(&office.app).await;
    assert_eq!(listed().await[1][1], "the endpoint answered 503");
    ann.get("/v1/devices?name=full").await.problem(403, "forbidden");
    let id = office.app.root().pages("/v1/devices?name=full").await[0][1]["id"].clone();
    ann.delete(&format!("/v1/devices/{}", id.text())).await.problem(404, "not_found");
    full.delete(&format!("/v1/devices/{}", id.text())).await.ok();
    assert_eq!(listed().await.len(), 1);
}

#[tokio::test]
async fn a_device_belongs_to_whoever_added_it_last_and_ends_with_the_key_that_did() {
    let office = Office::start(json!([])).await;
    let (app, device) = (&office.app, office.recipients.device("shared", 201));
    let (ann, leaked, bo) = (app.operator("ann").await, app.operator("ann").await, app.operator("bo").await);
    let count = async |holder: &Client| holder.pages("/v1/devices").await.concat().len();
    let first = bo.post("/v1/devices", &device).await.created();
    assert_eq!(bo.post("/v1/devices", &device).await.created(), first);
    leaked.post("/v1/devices", &device).await.created();
    assert_eq!([count(&ann).await, count(&bo).await], [1, 0]);
    app.root().revoke_key(&leaked).await.ok();
    assert_eq!(count(&ann).await, 0);
    let logged = app.events().await.into_iter().filter(|event| event["type"].text().starts_with("device."));
    let logged =
        Value::from_iter(logged.map(|event| json!([event["type"], event["actor"], event["data"]["name"]])));
    let expected = json!([
        ["device.added", "bo", "bo"],
        ["device.removed", "ann", "bo"],
        ["device.added", "ann", "ann"],
        ["device.removed", "root", "ann"],
    ]);
    assert_eq!(logged, expected);
    for number in 0..22 {
        ann.post("/v1/devices", office.recipients.device(&number.to_string(), 201)).await.created();
    }
    assert_eq!([count(&ann).await as i64, app.db.count("cursors").await], [20, 20]);
}

#[tokio::test]
async fn a_device_must_have_valid_keys_and_an_address_that_a_webhook_could_have() {
    let (recipients, mut app) = (Recipients::start().await, TestApp::start().await);
    let (ann, device) = (app.operator("ann").await, recipients.device("ann", 201));
    ann.post("/v1/devices", &device).await.invalid("/endpoint").says("loopback");
    ann.post("/v1/devices", device.plus(json!({"endpoint": "file:///x"}))).await.invalid("/endpoint");
    for (field, value) in [("p256dh", "A".repeat(87)), ("p256dh", "AA".into()), ("auth", "AA".into())] {
        let keys = device["keys"].plus(json!({field: value}));
        ann.post("/v1/devices", device.plus(json!({"keys": keys}))).await.invalid(&format!("/keys/{field}"));
    }
    let key = ann.get("/v1/me").await.ok()["push_key"].clone();
    let lenient = app.settings.with(&[ALLOW_LOOPBACK]);
    let mut other = lenient.serve().await;
    ann.on(&other).post("/v1/devices", &device).await.created();
    other.terminate().await;
    app.restart().await;
    assert_eq!(ann.get("/v1/me").await.ok()["push_key"], key);
    app.agent("bot").await.ask(shell("ls")).await;
    eventually("it is refused", async || ann.get("/v1/devices").await.text.contains("loopback")).await;
    assert!(recipients.messages("push", "ann").is_empty());
}

#[tokio::test]
async fn wrong_mail_settings_are_named_and_the_password_is_not() {
    let settings = Settings::new(&Database::create().await.url());
    for (url, from, cause) in [
        ("smtp://127.0.0.1:9", "", "set both"),
        ("", "askd@example.com", "set both"),
        ("imap://askd:hunter2@127.0.0.1:9", "askd@example.com", "ASKD_SMTP_URL must"),
        ("smtp://askd:hunter2@127.0.0.1:9", "askd", "ASKD_MAIL_FROM must"),
    ] {
        let output = settings.with(&[("ASKD_SMTP_URL", url), ("ASKD_MAIL_FROM", from)]).run(&["serve"]).await;
        output.failure(cause);
        assert!(!output.stderr.contains("hunter2"));
    }
}

#[tokio::test]
async fn someone_who_joins_a_group_is_told_of_what_waits_for_it_and_an_invitation_is_no_membership() {
    let office = Office::start(refunds(json!({}))).await;
    let Office { app, agent, .. } = &office;
    office.operator("lee", "legal").await;
    let guest =
        json!({"name": "guest", "role": "operator", "groups": ["finance"], "email": "guest@example.com"});
    app.root().post("/v1/invitations", guest).await.created();
    assert_eq!(set_policy(app, refunds(json!({}))).await["empty_groups"], json!(["finance"]));
    agent.ask(refund("u-7")).await;
    assert_eq!([office.counts("lee").await, office.counts("guest").await], [[0, 0]; 2]);
    change(app, "lee", json!({"groups": ["finance"]})).await.ok();
    assert_eq!(office.counts("lee").await, [1, 1]);
}
