//! Searching asks by text, approver, decision and date.

use askd_testkit::*;

use crate::fixtures::{approve_with, set_policy};

fn refund(arguments: Value) -> Value {
    json!({"id": new_id(), "action": {"name": "refund", "arguments": arguments}, "editable": true})
}

#[tokio::test]
async fn text_is_found_in_the_title_and_the_arguments_as_people_type_it() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let arguments = json!({"order": "ORD-48213", "lines": [{"sku": "AB9900x", "note": "first\nsecond\0"}],
        "account": 9007199254740993_u64, "to": "東京の本社 100% İstanbul οδος ?q=no%20555666"});
    let ask =
        agent.ask(refund(arguments).plus(json!({"title": "Refund for Zoë", "detail": "unsearched"}))).await;
    agent.ask(refund(json!({"order": "ORD-148213"}))).await;
    let found = [
        "48213",
        " ord-48213 ",
        "#48213",
        "48213 refund",
        "9900",
        "SECOND",
        "9007199254740993",
        "zoe\u{308}",
        "ZOË",
        "istanbul",
        "ΟΔΟΣ",
        "555666",
        "東京",
        "%",
        "sku",
    ];
    let missed = [
        "4821",
        "48213 other",
        "ord_48213",
        "nsecond",
        "京東",
        "unsearched",
        "9007199254740992",
        "' OR 1=1 --",
        "\\",
        "_",
    ];
    for state in ["pending", "denied"] {
        for states in [String::new(), format!("&state={state}")] {
            for text in found {
                assert_eq!(
                    operator.list_ids(&format!("q={}{states}", escape(text))).await,
                    [&*ask.id],
                    "{text}"
                );
            }
            for text in missed {
                assert!(operator.list(&format!("q={}{states}", escape(text))).await.is_empty(), "{text}");
            }
        }
        operator.deny(&ask).await.ok();
    }
    assert_eq!(operator.list("q=&answered_by=+&since=").await.len(), 2);
}

#[tokio::test]
async fn an_answer_or_an_edit_that_comes_after_the_ask_was_indexed_is_found() {
    let app = TestApp::start().await;
    let (agent, ann, bo) = (app.agent("bot").await, app.operator("ann").await, app.operator("bo").await);
    let rules = json!([
        {"name": "reads", "when": "action.name == 'read'", "then": "allow"},
        {"name": "two", "when": "action.name == 'refund'", "then": "ask", "approvals": 2},
    ]);
    set_policy(&app, rules).await;
    let (voted, denied) = (agent.ask(refund(json!({"to": "before"}))).await, agent.ask(shell("ls")).await);
    let reads = agent.ask_many(200, json!({"action": {"name": "read"}})).await;
    assert!(ann.list("answered_by=ann").await.is_empty());
    ann.answer(&voted, approve_with(json!({"arguments": {"to": "after"}}))).await.ok();
    bo.answer(&voted, approve_with(json!({"arguments": {"to": "after"}}))).await.ok();
    bo.deny(&denied).await.ok();
    for (query, asks) in [
        ("answered_by=ANN", vec![&voted]),
        ("answered_by=bo", vec![&voted, &denied]),
        ("answered_by=bo&decision=approve&q=after&agent=bot&action=refund", vec![&voted]),
        ("q=before", vec![&voted]),
        ("decision=deny", vec![&denied]),
        ("decision=deny&action=refund", vec![]),
    ] {
        assert_eq!(ann.list_ids(query).await, Vec::from_iter(asks.iter().map(|ask| &*ask.id)), "{query}");
    }
    assert_eq!(ann.list("answered_by=policy:reads").await.len(), reads.len());
}

#[tokio::test]
async fn every_page_size_and_order_gives_the_same_asks_as_reading_them_all() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    for round in 0..12 {
        agent.ask_many(60, refund(json!({"word": format!("common w{}", round % 5)}))).await;
        // These events fill many blocks of the index, and hold no ask.
        if round % 5 == 1 {
            let filler = agent.ask(shell("ls")).await;
            all((0..300).map(|_| agent.consume_with(&filler, json!({"action": {"name": "other"}})))).await;
        }
    }
    let every = operator.list("limit=1000").await;
    let (since, until) = (&every[100]["created_at"], &every[500]["created_at"]);
    let dates = format!("since={}&until={}", since.text(), until.text());
    for (word, dates) in [("common", ""), ("w0", ""), ("w3", &*dates), ("", &dates)] {
        let is_within = |ask: &Value| {
            dates.is_empty() || (since.time()..until.time()).contains(&ask["created_at"].time())
        };
        let matching = every.iter().filter(|ask| ask["action"].to_string().contains(word) && is_within(ask));
        let mut expected = Vec::from_iter(matching.map(|ask| ask["id"].text()));
        for order in ["oldest", "newest"] {
            for limit in [37, 1000] {
                assert_eq!(
                    operator.list_ids(&format!("q={word}&{dates}&order={order}&limit={limit}")).await,
                    expected,
                    "{word} {order}"
                );
            }
            expected.reverse();
        }
    }
}

#[tokio::test]
async fn a_rare_word_is_found_far_back_and_among_more_words_than_the_index_takes() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let words = String::from_iter((0..60_000).map(|number| format!("{number} ")));
    let (large, mut filler) = (agent.ask(refund(json!({"text": words + "needle"}))).await, shell("ls"));
    for _ in 0..40 {
        filler = filler.plus(json!({"id": new_id()}));
        let ask = agent.ask(&filler).await;
        all((0..256).map(|_| agent.consume_with(&ask, json!({"action": {"name": "other"}})))).await;
    }
    let last = agent.ask(refund(json!({"text": "thimble"}))).await;
    for order in ["oldest", "newest"] {
        assert_eq!(operator.list_ids(&format!("q=needle&order={order}")).await, [&*large.id]);
        assert_eq!(operator.list_ids(&format!("q=thimble&order={order}")).await, [&*last.id]);
    }
    assert_eq!(app.db.count("search_blocks WHERE cardinality(words) = 1").await, 1);
}

#[tokio::test]
async fn a_date_is_a_whole_day_in_utc_and_a_time_can_have_an_offset() {
    let app = TestApp::start().await;
    let agent = app.agent("bot").await;
    let ask = agent.ask(shell("ls")).await;
    let (time, day) = (ask["created_at"].text(), &ask["created_at"].text()[..10]);
    let ahead = time.replace('Z', "+01:00");
    for (query, count) in [
        (format!("since={day}&until={day}"), 1),
        (format!("since={time}"), 1),
        (format!("until={time}"), 0),
        (format!("since={ahead}"), 1),
        (format!("until={}", escape(&ahead)), 0),
        ("since=9999-12-31&until=9999-12-31".into(), 0),
        ("since=0001-01-01".into(), 1),
    ] {
        assert_eq!(agent.list(&query).await.len(), count, "{query}");
    }
    for text in ["yesterday", "01/02/2026", "2026-02-30", "2026-03-01T09:30"] {
        agent.get(&format!("/v1/asks?since={text}")).await.invalid("/since");
    }
}

#[tokio::test]
async fn a_search_finds_only_what_the_key_may_see() {
    let app = TestApp::start().await;
    let (agent, other, abroad) =
        (app.agent("bot").await, app.agent("other").await, app.member("other", "agent").await);
    let narrow = app.key(json!({"name": "ann", "role": "auditor", "only": {"user": "u-7"}})).await;
    let request = |user: &str| shell("needle").plus(json!({"binding": {"user": user}}));
    let (own, theirs) = (agent.ask(request("u-7")).await, other.ask(request("u-8")).await);
    abroad.ask(request("u-7")).await;
    for (reader, ask) in [(&agent, &own), (&narrow, &own), (&other, &theirs)] {
        assert_eq!(reader.list_ids("q=needle").await, [&*ask.id]);
    }
    assert_eq!(narrow.get("/v1/asks/export?q=needle&format=jsonl").await.json["id"], own.id);
}

#[tokio::test]
async fn the_index_is_built_in_the_background() {
    let app = TestApp::start().await;
    app.agent("bot").await.ask_many(300, shell("ls")).await;
    eventually("both blocks are indexed", async || app.db.count("search_blocks").await == 2).await;
}
