//! `askd audit export` and `askd audit checkpoint`.

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

use super::*;

#[tokio::test]
async fn an_export_is_the_signed_checkpoint_and_then_every_event() {
    let (app, auditor) = with_log().await;
    app.agent("bot").await.ask_many(2100, shell("ls")).await;
    let output = auditor.run(&["export"]).await;
    let lines: Vec<_> = output.success().lines().map(parsed).collect();
    let events = app.events().await;
    assert_eq!((&lines[1..], &*output.stderr), (&events[..], ""));

    let head = json!({"workspace": "default", "seq": 2113, "hash": events[2112]["hash"]});
    for checkpoint in [&lines[0], &parsed(&auditor.run(&["checkpoint"]).await.success())] {
        let token = app.verify(&checkpoint["checkpoint"]).await;
        assert_eq!(*checkpoint, head.plus(json!({"checkpoint": checkpoint["checkpoint"]})));
        assert_has(&token.claims, head.plus(json!({"kind": "checkpoint", "iss": "askd"})));
        assert_eq!(token.header["typ"], "askd-checkpoint+jwt");
    }
    auditor.verify(&[&Sandbox::file(output.stdout), "--public-key", &auditor.jwks]).await.intact(2113);
    auditor.verify(&[]).await.intact(2113);
}

#[tokio::test]
async fn no_key_filter_can_make_the_log_unreadable() {
    let (app, auditor) = with_log().await;
    let only = r#"{"$serde_json::private::RawValue": "}\"{\u0000", "hash": "", "seq": ""}"#;
    app.root()
        .post("/v1/keys", format!(r#"{{"name": "eye", "role": "auditor", "only": {only}}}"#))
        .await
        .expect(201);
    auditor.verify(&[]).await.intact(13);
    auditor.verify_lines(&auditor.export().await, &[]).await.intact(13);
}

#[tokio::test]
async fn a_log_that_grows_meanwhile_exports_and_verifies_up_to_its_checkpoint() {
    let (app, auditor) = with_log().await;
    let agent = app.agent("bot").await;
    let write = async {
        loop {
            agent.ask_in("expired", &agent, shell("ls")).await;
        }
    };
    let check = async {
        for _ in 0..5 {
            let export = auditor.export().await;
            auditor.verify_lines(&export, &[]).await.intact(export.len() - 1);
            auditor.verify(&["--checkpoint", &save(&export)]).await.ends(0);
        }
    };
    tokio::select! { () = write => {}, () = check => {} }
}

#[tokio::test]
async fn output_replaces_a_file_through_its_link_and_leaves_nothing_beside_it() {
    let (_app, auditor) = with_log().await;
    let folder = Sandbox::folder();
    let (file, link) = (folder.join("log.jsonl"), folder.join("latest"));
    let export = async |to: &str| {
        Process::spawn(auditor.command(&["export", "--output", to]).current_dir(&folder)).finish().await
    };
    assert_eq!(export("log.jsonl").await.success(), "");
    fs::write(&file, "old").unwrap();
    symlink(&file, &link).unwrap();
    export("latest").await.success();

    auditor.verify(&[file.to_str().unwrap(), "--public-key", &auditor.jwks]).await.intact(12);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!((link.is_symlink(), fs::read_dir(&folder).unwrap().count()), (true, 2));

    nix::unistd::mkfifo(&folder.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    Report(export("pipe").await).failed("not a regular file");
    assert!(fs::metadata(folder.join("pipe")).unwrap().file_type().is_fifo());
    Report(export("nowhere/log.jsonl").await).failed("nowhere/log.jsonl");
}

#[tokio::test]
async fn only_a_key_that_sees_the_whole_log_exports_and_it_gets_its_own_workspace() {
    let (app, root) = with_log().await;
    let holding = |key: &str| Auditor { key: key.into(), url: root.url.clone(), jwks: root.jwks.clone() };
    let narrow = app.key(json!({"name": "eye", "role": "auditor", "only": {"user": "u-7"}})).await;
    let (agent, operator) = app.pair().await;
    for (key, cause) in [
        (&*narrow.secret, "forbidden"),
        (&agent.secret, "forbidden"),
        (&operator.secret, "forbidden"),
        ("askd_wrong", "unauthenticated"),
        ("askd_two\nlines", "ASKD_KEY"),
        ("", "ASKD_KEY"),
    ] {
        for command in ["export", "checkpoint", "verify"] {
            let report = Report(holding(key).run(&[command]).await);
            report.failed(cause);
            assert!(report.0.stdout.is_empty() && !report.0.stderr.contains("askd_"), "{:?}", report.0);
        }
    }

    let other = app.member("other", "auditor").await;
    let export = holding(&format!("{}\r\n", other.secret)).run(&["export"]).await.success();
    assert_eq!(export.lines().map(|line| parsed(line)["workspace"].take()).collect::<Vec<_>>(), ["other"; 2]);
}

#[tokio::test]
async fn help_names_the_variables_and_the_exit_codes_but_not_the_key() {
    let auditor = Auditor { url: String::new(), key: ROOT_KEY.into(), jwks: String::new() };
    for command in ["export", "checkpoint", "verify"] {
        let help = auditor.run(&[command, "--help"]).await.success();
        assert!(help.contains("ASKD_KEY") && help.contains("ASKD_URL") && !help.contains(ROOT_KEY), "{help}");
        assert_eq!(help.contains("3 tampered"), command == "verify");
    }
}
