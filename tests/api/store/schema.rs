//! The schema's own guards, which hold even against SQL that askd did not write.

use askd_testkit::*;

/// Every column that has to change with the state for a row to make sense.
const STATE_COLUMNS: &str =
    "state, decision, answered_by, answered_via, answered_at, ended_at, cause, signer";

#[tokio::test]
async fn the_schema_allows_the_five_transitions_and_no_other() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let mut templates = Vec::new();
    for state in STATES {
        templates.push(agent.ask_in(state, &operator, shell("ls")).await.id);
    }
    for from in STATES {
        for (to, template) in STATES.into_iter().zip(&templates).filter(|(to, _)| *to != from) {
            let id = agent.ask_in(from, &operator, shell("ls")).await.id;
            // A copy of a real row's columns passes the row's own check, so only the transition can be at fault.
            let columns = match (from, to) {
                ("approved", "consumed" | "expired") => "state, ended_at, cause, signer",
                _ => STATE_COLUMNS,
            };
            let source = format!("SELECT {columns} FROM asks WHERE id = '{template}'");
            let sql = format!("UPDATE asks SET ({columns}) = ({source}) WHERE id = '{id}'");
            match (from, to) {
                ("pending", "approved" | "denied" | "expired") | ("approved", "consumed" | "expired") => {
                    app.db.execute(&sql).await;
                    assert_eq!(app.db.count(&format!("asks WHERE id = '{id}' AND state = '{to}'")).await, 1);
                }
                _ => assert!(app.db.refuses(&sql).await.contains("illegal transition"), "{from} to {to}"),
            }
        }
    }
}

#[tokio::test]
async fn one_update_can_answer_and_consume_only_with_two_steps_and_no_edit() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let template = agent.ask_in("consumed", &operator, shell("ls")).await.id;
    let id = agent.ask(shell("ls").plus(json!({"editable": true}))).await.id;
    let update = |more: &str| {
        let source = format!("SELECT {STATE_COLUMNS} FROM asks WHERE id = '{template}'");
        format!("UPDATE asks SET ({STATE_COLUMNS}) = ({source}), {more} WHERE id = '{id}'")
    };
    for more in ["steps = '{8}'", "steps = '{8,9}', edited_digest = sha256('other')"] {
        assert!(app.db.refuses(&update(more)).await.contains("illegal transition"), "{more}");
    }
    app.db.execute(&update("steps = '{8,9}'")).await;
}

#[tokio::test]
async fn the_schema_keeps_an_asks_action_deadline_and_answer() {
    let app = TestApp::start().await;
    let (agent, operator) = app.pair().await;
    let request = [
        "arguments = '{\"command\":\"rm\"}'",
        "action_name = '\"other\"'",
        "effect = 'read'",
        "binding = '{\"user\":\"u\"}'",
        "digest = sha256('other')",
        "agent = 'other'",
        "id = gen_random_uuid()",
        "title = '\"harmless\"'",
        "expires_at = expires_at + interval '1 day'",
        "edited_digest = sha256('other')",
        "edited_arguments = '{}'",
        "answered_by = 'someone'",
        "state = 'unheard of'",
    ];
    for state in ["pending", "approved", "consumed"] {
        let ask = agent.ask_in(state, &operator, shell("ls")).await;
        let before = agent.read(&ask).await;
        for change in request {
            app.db.refuses(&format!("UPDATE asks SET {change} WHERE id = '{}'", ask.id)).await;
        }
        assert_eq!(agent.read(&ask).await, before);
    }
    for sql in [
        "UPDATE asks SET state = 'approved' WHERE state = 'pending'",
        "UPDATE asks SET state = 'consumed', signer = 1, ended_at = expires_at WHERE state = 'approved'",
        "UPDATE asks SET attempt = sha256('other') WHERE state = 'consumed'",
        "UPDATE asks SET ended_at = now() WHERE state = 'consumed'",
        "UPDATE asks SET steps = '{}' WHERE state = 'consumed'",
        "UPDATE asks SET outcome = 'failed' WHERE state = 'pending'",
        "DELETE FROM asks",
        "TRUNCATE asks",
    ] {
        app.db.refuses(sql).await;
    }
}

#[tokio::test]
async fn the_schema_refuses_to_rewrite_remove_or_repeat_an_event() {
    let app = TestApp::start().await;
    app.agent("bot").await.ask(shell("ls")).await;
    let before = app.events().await;
    for sql in [
        "UPDATE events SET actor = 'someone' WHERE seq = 3",
        "UPDATE events SET hash = sha256('other')",
        "DELETE FROM events WHERE seq = 3",
        "TRUNCATE events",
        "INSERT INTO events SELECT * FROM events WHERE seq = 3",
    ] {
        app.db.refuses(sql).await;
    }
    assert_eq!(app.events().await, before);
}
