//! `askd audit verify` on a server whose tables were changed by someone who can turn the triggers off.

use super::*;

const MOVE_HEAD: &str =
    "UPDATE workspaces SET (head_seq, head_hash) = (SELECT seq, hash FROM events ORDER BY seq DESC LIMIT 1)";

/// Puts the log back as it first was, and then runs `sql` on it.
async fn tamper(app: &TestApp, sql: &str) {
    app.db
        .execute(&format!(
            "SET LOCAL session_replication_role = replica;
             CREATE TABLE IF NOT EXISTS honest AS TABLE events;
             DELETE FROM events; INSERT INTO events TABLE honest; {MOVE_HEAD}; {sql}"
        ))
        .await;
}

fn copy(from: u32, to: u32) -> String {
    format!(
        "INSERT INTO events (seq, at, workspace, ask_id, type, actor, digest, data, hash)
         SELECT {to}, at, workspace, ask_id, type, actor, digest, data, hash FROM honest WHERE seq = {from}"
    )
}

#[tokio::test]
async fn each_kind_of_tampering_with_the_table_is_reported_at_its_seq_live_and_in_an_export() {
    let (app, auditor) = with_log().await;
    let set = |change: &str, seq: u32| format!("UPDATE events SET {change} WHERE seq = {seq}");
    let renumber = |from: u32, by: i32| {
        format!(
            "UPDATE events SET seq = -seq WHERE seq >= {from}; UPDATE events SET seq = {by} - seq WHERE seq < 0"
        )
    };
    for (sql, expected) in [
        (set("actor = 'eve'", 5), "5: changed"),
        (set("type = 'ask.denied'", 8), "8: changed"),
        (set("at = at + interval '1 microsecond'", 1), "1: changed"),
        (set("ask_id = NULL", 6), "6: changed"),
        (set("digest = hash", 12), "12: changed"),
        (set("hash = digest", 7), "7: changed"),
        (set("data = E'{\"x\":\\t\"\\u009b\"}'", 9), "9: changed"),
        (set("data = replace(data, 'operator', 'grant')", 11), "11: changed"),
        ("DELETE FROM events WHERE seq = 1".into(), "1: removed"),
        ("DELETE FROM events WHERE seq IN (7, 8)".into(), "7: removed"),
        (format!("DELETE FROM events WHERE seq = 7; {}; {MOVE_HEAD}", renumber(8, -1)), "7: changed"),
        (format!("DELETE FROM events WHERE seq IN (5, 6); {}; {}", copy(5, 6), copy(6, 5)), "5: changed"),
        (format!("{}; {}; {MOVE_HEAD}", renumber(9, 1), copy(8, 9)), "9: changed"),
        ("DELETE FROM events WHERE seq > 10".into(), "11: cut off"),
        ("DELETE FROM events".into(), "1: cut off"),
    ] {
        tamper(&app, &sql).await;
        auditor.verify(&[]).await.tampered(&format!(" at seq {expected}"));

        let export = Report(auditor.run(&["export"]).await);
        let export = export.ends(if expected.ends_with("changed") { 0 } else { 3 });
        let lines: Vec<_> = export.stdout.lines().map(str::to_owned).collect();
        assert_eq!(lines.len() as i64, 1 + app.db.count("events").await);
        auditor.verify_lines(&lines, &[]).await.tampered(&format!(" at seq {expected}"));
    }
    tamper(&app, "").await;
    auditor.verify(&[]).await.intact(12);
}

#[tokio::test]
async fn a_row_past_the_head_or_a_head_that_is_not_the_last_rows_is_reported() {
    let (app, auditor) = with_log().await;
    tamper(&app, &copy(5, 13)).await;
    auditor.verify(&[]).await.tampered(" at seq 13: unsigned");
    tamper(&app, "UPDATE workspaces SET head_hash = sha256('')").await;
    auditor.verify(&[]).await.tampered(" within seq 1 to 12: rewritten");
}

#[tokio::test]
async fn a_row_that_is_no_longer_well_formed_is_reported_as_changed() {
    for (change, seq) in [
        ("data = 'not json'", 7),
        ("data = '{\"via\":\"grant\",' || substr(data, 2)", 11),
        ("data = E'{\\n}'", 9),
        ("hash = 'short'", 12),
        ("digest = ''", 1),
    ] {
        let (app, auditor) = with_log().await;
        tamper(&app, &format!("UPDATE events SET {change} WHERE seq = {seq}")).await;
        auditor.verify(&[]).await.tampered(&format!(" at seq {seq}: changed"));
    }
}

#[tokio::test]
async fn a_tail_that_is_cut_off_with_the_head_moved_back_shows_only_against_an_earlier_checkpoint() {
    let (app, auditor) = with_log().await;
    let earlier = auditor.save_checkpoint().await;
    tamper(&app, &format!("DELETE FROM events WHERE seq > 9; {MOVE_HEAD}")).await;
    auditor.verify(&[]).await.intact(9);
    auditor.verify(&["--checkpoint", &earlier]).await.tampered(" at seq 10: cut off");

    app.agent("bot").await.ask_many(4, shell("ls")).await;
    auditor.verify(&["--checkpoint", &earlier]).await.tampered(" within seq 1 to 12: rewritten");
}

#[tokio::test]
async fn a_table_that_was_hashed_anew_shows_only_against_an_earlier_checkpoint() {
    let (app, auditor) = with_log().await;
    let earlier = save(&auditor.export().await);
    let mut events = app.events().await;
    events[4]["actor"] = json!("eve");
    rehash(&mut events);
    let hashes = events.iter().map(|event| {
        format!("UPDATE events SET hash = decode('{}', 'hex') WHERE seq = {};", hex_of(event), event["seq"])
    });
    let hashes: String = hashes.collect();
    tamper(&app, &format!("UPDATE events SET actor = 'eve' WHERE seq = 5; {hashes} {MOVE_HEAD}")).await;

    auditor.verify(&[]).await.intact(12);
    auditor.verify(&["--checkpoint", &earlier]).await.tampered(" within seq 1 to 12: rewritten");
}
