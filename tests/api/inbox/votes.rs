use askd_testkit::*;

use super::{Browser, html, says};

fn pay(amount: u32) -> Value {
    json!({"action": {"name": "pay", "arguments": {"amount": amount}}, "binding": {"user": "alice"}, "editable": true})
}

async fn with_policy() -> (TestApp, Client) {
    let app = TestApp::start().await;
    let rules = json!({"rules": [
        {"name": "listing", "when": "action.name == 'shell' && action.arguments.command == 'ls'", "then": "allow"},
        {"name": "removing", "when": "action.name == 'shell' && action.arguments.command == 'rm'", "then": "deny"},
        {"name": "reviews", "when": "kind != 'approval'", "then": "ask", "approvals": 2},
        {"name": "payments", "when": "action.name == 'pay' && action.arguments.amount > 100", "then": "ask",
            "approvals": 2, "groups": ["finance"], "exclude_requester": true},
    ]});
    app.root().call("PUT", "/v1/policy").body(rules.to_string()).await.ok();
    let agent = app.agent("bot").await;
    (app, agent)
}

async fn in_finance(app: &TestApp, name: &str) -> Client {
    app.key(json!({"name": name, "role": "operator", "groups": ["finance"]})).await
}

fn buttons(page: &str) -> Vec<&'static str> {
    let all = ["approve", "deny", "edit", "always"];
    all.into_iter().filter(|name| page.contains(&format!("data-do=\"{name}\""))).collect()
}

async fn article(app: &TestApp, reader: &Client, ask: &Ask) -> String {
    Browser::sign_in(app, reader).await.page(&format!("/inbox/asks/{}", ask.id)).await
}

#[tokio::test]
async fn each_reader_is_offered_only_what_they_can_do_and_told_why() {
    let (app, agent) = with_policy().await;
    let (bob, carol) = (in_finance(&app, "bob").await, in_finance(&app, "carol").await);
    let ask = agent.ask(pay(900)).await;
    bob.approve(&ask).await.ok();
    let readers: [(&Client, &[&str], &str); 4] = [
        (&carol, &["approve", "deny", "edit"], "Approval given by bob"),
        (&bob, &["deny", "edit"], "Your approval is counted."),
        (&in_finance(&app, "alice").await, &[], "You cannot answer this ask."),
        (&app.operator("ops").await, &[], "You cannot answer this ask."),
    ];
    for (reader, offered, told) in readers {
        let page = article(&app, reader, &ask).await;
        assert_eq!(buttons(&page), offered, "{told}");
        says(&page, &[told, "bob has approved. 1 of 2. Needs one more from finance, not alice."]);
    }

    let small = article(&app, &bob, &agent.ask(pay(5)).await).await;
    assert_eq!(buttons(&small), ["approve", "deny", "edit", "always"]);
    says(&small, &["No rule of policy version 1 matched."]);
}

#[tokio::test]
async fn a_rule_that_cannot_be_evaluated_is_explained() {
    let (app, agent) = with_policy().await;
    let ask = agent.ask(pay(0).plus(json!({"action": {"name": "pay"}}))).await;
    let bob = in_finance(&app, "bob").await;
    let why = ask["route"]["error"].text().trim_end_matches('.');
    says(&article(&app, &bob, &ask).await, &["\"payments\"", why, "Needs 2 approvals from finance"]);
    says(&Browser::sign_in(&app, &bob).await.page("/").await, &["rule failed · 0 of 2 from finance"]);
}

#[tokio::test]
async fn a_proposed_edit_is_the_action_on_every_page_that_can_approve_it() {
    let (app, agent) = with_policy().await;
    let ask = agent.ask(pay(900)).await;
    let edit = json!({"decision": "approve", "arguments": {"amount": 777}});
    let edited = in_finance(&app, "bob").await.answer(&ask, edit).await.ok();
    let digest = format!("data-digest=\"{}\"", edited["ask"]["proposed"]["digest"].text());
    let browser = Browser::sign_in(&app, &in_finance(&app, "carol").await).await;
    for path in ["/asks/", "/inbox/review?decision=approve&ids="] {
        let page = browser.page(&format!("{path}{}", ask.id)).await;
        assert!(page.contains(&digest) && !page.contains(ask["digest"].text()), "{page}");
        says(&page, &["as edited by bob", "amount777"]);
    }
    says(&browser.page(&format!("/asks/{}", ask.id)).await, &["Edit proposed by bob"]);
    assert!(browser.get(&format!("/inbox/asks/{}/raw", ask.id)).await.text.contains("\"amount\": 777"));
}

#[tokio::test]
async fn the_second_to_answer_is_shown_what_the_first_chose() {
    let (app, agent) = with_policy().await;
    let (bob, carol) = (app.operator("bob").await, app.operator("carol").await);
    let question =
        json!({"questions": [{"header": "Name", "question": "Called what?", "allow_other": true}]});
    let answers = json!({"answers": [{"header": "Name", "selected": ["Ada"]}]});
    let plan = json!({"plan": "1. Drop", "modes": ["auto", "step"]});
    for (kind, arguments, choice, told) in [
        ("question", question, answers, "NameAda"),
        ("plan", plan, json!({"mode": "step"}), "the mode \"step\""),
    ] {
        let ask = agent.ask(json!({"kind": kind, "action": {"name": "x", "arguments": arguments}})).await;
        bob.answer(&ask, choice.plus(json!({"decision": "approve"}))).await.ok();
        says(&article(&app, &carol, &ask).await, &[told, "Choosing otherwise starts the count again."]);
    }
}

#[tokio::test]
async fn the_history_and_the_timeline_name_the_rule_or_all_who_approved() {
    let (app, agent) = with_policy().await;
    let (bob, carol) = (in_finance(&app, "bob").await, in_finance(&app, "carol").await);
    let (allowed, denied) = (agent.ask(shell("ls")).await, agent.ask(shell("rm")).await);
    let paid = agent.ask(pay(900)).await;
    bob.approve(&paid).await.ok();
    carol.approve(&paid).await.ok();

    let history = Browser::sign_in(&app, &bob).await.page("/history").await;
    says(&history, &["listing (rule)", "removing (rule)", "bob and carol"]);
    says(
        &article(&app, &bob, &allowed).await,
        &["Allowed by the rule listing.", "Allowed by policy:listing"],
    );
    says(&article(&app, &bob, &denied).await, &["Denied by the rule removing", "of policy version 1"]);
    says(&article(&app, &bob, &paid).await, &["Approved by bob and carol", "Approval given by bob"]);
}

#[tokio::test]
async fn the_keys_page_gives_and_lists_groups() {
    let app = TestApp::start().await;
    let browser = Browser::sign_in(&app, &app.root()).await;
    let make = |groups| browser.submit("/keys", &[("name", "bob"), ("role", "operator"), ("groups", groups)]);
    make(" finance, security ,").await.expect(201);
    says(&browser.page("/keys").await, &["finance security"]);
    let refused = html(make("legal").await.expect(409));
    assert!(refused.contains(">legal</textarea>"), "{refused}");
}
