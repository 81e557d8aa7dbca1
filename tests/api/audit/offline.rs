//! `askd audit verify EXPORT`.

use std::fs::File;

use super::*;

type Tampering = fn(&mut Vec<String>);

#[tokio::test]
async fn each_kind_of_tampering_with_an_export_is_reported_at_its_seq() {
    let (mut app, auditor) = with_log().await;
    let export = auditor.export().await;
    app.terminate().await;
    auditor.verify_lines(&export, &[]).await.intact(12);

    let cases: [(Tampering, &str); 19] = [
        (|lines| lines[5] = lines[5].replace("\"ops\"", "\"eve\""), " at seq 5: changed"),
        (|lines| lines[12] = lines[12].replace("ask.consumed", "ask.expired"), " at seq 12: changed"),
        (|lines| lines[1] = lines[1].replacen('{', "{\"note\":null,", 1), " at seq 1: changed"),
        (|lines| lines[5] = lines[5].replacen('{', "{\"actor\":\"eve\",", 1), " at seq 5: changed"),
        (
            |lines| lines[6] = parsed(&lines[6]).plus(json!({"hash": sha256("")})).to_string(),
            " at seq 6: changed",
        ),
        (|lines| lines[7] = "\u{1b}[2K\u{9b}\u{202e}".into(), " at seq 7: changed"),
        (|lines| lines[7] = format!("{{\"a\":\"{}\"}}", "a".repeat(5 << 20)), " at seq 7: changed"),
        (|lines| drop(lines.remove(1)), " at seq 1: removed"),
        (|lines| drop(lines.drain(7..10)), " at seq 7: removed"),
        (|lines| lines.swap(5, 6), " at seq 5: reordered"),
        (|lines| lines.insert(9, lines[8].clone()), " at seq 8: duplicated"),
        (|lines| lines.insert(8, lines[8].replace("\"ops\"", "\"eve\"")), " at seq 8: inserted"),
        (|lines| lines.truncate(10), " at seq 10: cut off"),
        (|lines| lines.truncate(1), " at seq 1: cut off"),
        (|lines| lines.push(lines[12].replace("\"seq\":12", "\"seq\":13")), " at seq 13: unsigned"),
        (|lines| drop(lines.remove(0)), ": no checkpoint"),
        (|lines| lines.clear(), ": no checkpoint"),
        (|lines| lines[0] = lines[0].replace("\"eyJ", "\"eyK"), ": bad checkpoint"),
        (
            |lines| {
                lines.pop();
                lines[0] = parsed(&lines[0])
                    .plus(json!({"seq": 11, "hash": parsed(&lines[11])["hash"]}))
                    .to_string();
            },
            ": bad checkpoint",
        ),
    ];
    for (tamper, expected) in cases {
        let mut lines = export.clone();
        tamper(&mut lines);
        auditor.verify_lines(&lines, &[]).await.tampered(expected);
    }
}

#[tokio::test]
async fn a_chain_that_was_hashed_anew_is_placed_between_two_checkpoints() {
    let (app, auditor) = with_log().await;
    let earlier = auditor.save_checkpoint().await;
    app.agent("bot").await.ask_many(3, shell("ls")).await;
    let export = auditor.export().await;

    for (seq, range) in [(5, "1 to 12"), (14, "13 to 16")] {
        let mut events: Vec<_> = export[1..].iter().map(|line| parsed(line)).collect();
        events[seq - 1]["actor"] = json!("eve");
        rehash(&mut events);
        let forged: Vec<_> = export[..1].iter().cloned().chain(events.iter().map(Value::to_string)).collect();
        auditor.verify_lines(&forged, &[]).await.tampered(" within seq 1 to 16: rewritten");
        let report = auditor.verify_lines(&forged, &["--checkpoint", &earlier]).await;
        report.tampered(&format!(" within seq {range}: rewritten"));
    }
}

#[tokio::test]
async fn a_genuine_export_does_not_pass_for_a_newer_one_another_workspaces_or_another_servers() {
    let (app, auditor) = with_log().await;
    let old = auditor.export().await;
    app.agent("bot").await;
    let newer = auditor.save_checkpoint().await;
    auditor.verify_lines(&old, &["--checkpoint", &newer]).await.tampered(" at seq 13: cut off");

    let key = app.member("other", "auditor").await.secret;
    let other = Auditor { key, ..Auditor::of(&app).await }.export().await;
    auditor.verify_lines(&other, &["--workspace", "other"]).await.intact(1);
    auditor.verify_lines(&other, &["--workspace", "default"]).await.tampered(": other workspace");
    auditor.verify_lines(&other, &["--checkpoint", &newer]).await.tampered(": other workspace");
    auditor.verify_lines(&[old[0].clone(), other[1].clone()], &[]).await.tampered(": other workspace");

    let (_stranger, forger) = with_log().await;
    auditor.verify_lines(&forger.export().await, &[]).await.tampered(": bad checkpoint");
}

#[tokio::test]
async fn a_receipt_does_not_pass_for_a_checkpoint() {
    let (app, auditor) = with_log().await;
    let (agent, operator) = app.pair().await;
    let ask = agent.ask_in("approved", &operator, shell("ls")).await;
    let receipt = agent.consume(&ask).await.ok()["receipt"].take();
    let mut export = auditor.export().await;

    auditor.verify(&["--checkpoint", &Sandbox::file(receipt.text())]).await.failed("receipt");
    export[0] = parsed(&export[0]).plus(json!({"checkpoint": receipt})).to_string();
    auditor.verify_lines(&export, &[]).await.tampered(": bad checkpoint");
}

#[tokio::test]
async fn exports_keys_and_checkpoints_are_read_as_people_save_them() {
    let (app, auditor) = with_log().await;
    let (export, jwks) = (auditor.export().await, app.jwks().await);
    let pretty: Vec<_> = export.iter().map(|line| format!("{:#}", parsed(line))).collect();
    let windows = Sandbox::file(format!("\u{feff}{}", export.join("\r\n\r\n")));
    let (jwk, token) = (&jwks["keys"][0], parsed(&export[0])["checkpoint"].take());

    for (file, key, earlier) in [
        (&windows, Sandbox::file(format!("\u{feff}{jwks:#}\r\n")), windows.clone()),
        (&save(&pretty), Sandbox::file(jwk.to_string()), save(&pretty[..1])),
        (&save(&export), jwk["x"].text().to_owned(), Sandbox::file(format!("{}\r\n", token.text()))),
    ] {
        auditor.verify(&[file, "--public-key", &key, "--checkpoint", &earlier]).await.intact(12);
    }
    let mut piped = auditor.command(&["verify", "-", "--public-key", &auditor.jwks]);
    Report(Process::spawn(piped.env_clear().stdin(File::open(windows).unwrap())).finish().await).intact(12);
}

#[tokio::test]
async fn what_cannot_be_checked_is_not_called_tampered() {
    let (_app, auditor) = with_log().await;
    let lines = auditor.export().await;
    let (export, jwks) = (save(&lines), &auditor.jwks);
    let utf16: Vec<_> =
        format!("\u{feff}{}", lines.join("\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();

    auditor.verify(&["absent\u{1b}[2K", "--public-key", jwks]).await.failed("absent");
    auditor.verify(&[&Sandbox::file(utf16), "--public-key", jwks]).await.failed("UTF-16");
    auditor.verify(&[&Sandbox::file([0x1f, 0x8b, 8, 0]), "--public-key", jwks]).await.failed("compressed");
    for key in [&export, &save(&lines[..1]), &Sandbox::file(""), "absent.json", ROOT_KEY] {
        let report = auditor.verify(&[&export, "--public-key", key]).await;
        report.failed("--public-key");
        assert!(!report.0.stderr.contains(ROOT_KEY));
    }
    for earlier in [jwks, &Sandbox::file(""), &Sandbox::file(lines[0].replace("\"seq\":12", "\"seq\":1"))] {
        auditor.verify_lines(&lines, &["--checkpoint", earlier]).await.failed("cannot use the checkpoint");
    }
    auditor.verify(&[&export]).await.ends(2).failure("--public-key");
}

#[tokio::test]
async fn a_checkpoint_from_before_a_rotation_verifies_while_its_key_is_published_or_given() {
    let (app, auditor) = with_log().await;
    let (earlier, old) = (auditor.save_checkpoint().await, app.jwks().await["keys"][0]["kid"].take());
    let kid = app.run(&["signing-key", "rotate"]).await.success();
    eventually("the new key signs", async || {
        let token = app.root().get("/v1/checkpoint").await.ok()["checkpoint"].take();
        app.verify(&token).await.header["kid"] == kid
    })
    .await;
    auditor.verify(&["--checkpoint", &earlier]).await.intact(12);
    auditor.verify(&["--public-key", &auditor.jwks]).await.tampered(": bad checkpoint");

    app.run(&["signing-key", "retire", "--", old.text()]).await.success();
    eventually("the old key is gone", async || app.jwks().await["keys"].list().len() == 1).await;
    auditor.verify(&["--checkpoint", &earlier]).await.failed("--public-key");
    let new = Auditor::of(&app).await.jwks;
    auditor
        .verify(&["--checkpoint", &earlier, "--public-key", &auditor.jwks, "--public-key", &new])
        .await
        .intact(12);
}
