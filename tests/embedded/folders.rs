use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use askd_testkit::assert_mentions;

use crate::home::Home;
use crate::support::*;

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().mode() & 0o7777
}

/// Asserts that a first start, a command beside the running server, and a restart all work.
async fn assert_usable(home: &Home) {
    let mut first = home.serve().await;
    let ask = store_an_ask(&first.printed_root()).await;
    let key = succeeds(&mut home.askd(&["root-key", "reset"])).await;
    terminate(&mut first.process).await;
    assert_holds(&home.serve().await.with_key(key.trim()), &ask).await;
}

#[tokio::test]
async fn a_relative_folder_with_spaces_commas_and_quotes_works() {
    let mut home = Home::new();
    home.data = r#"./it's, "my" $data\é"#.into();
    assert_usable(&home).await;
    assert!(home.path(home.cluster()).join("PG_VERSION").exists());
}

#[tokio::test]
async fn a_folder_too_long_for_a_socket_works() {
    let mut home = Home::unprivileged();
    home.data = home.path("a".repeat(200)).join("b".repeat(200));
    assert_usable(&home).await;
}

#[tokio::test]
async fn a_closed_folder_under_a_closed_parent_works_and_both_stay_closed() {
    let mut home = Home::new();
    let parent = home.folder("closed", 0o700);
    home.data = home.folder("closed/data", 0o700);
    fs::write(home.data.join("notes.txt"), "mine").unwrap();
    assert_usable(&home).await;
    assert_eq!((mode(&parent), mode(&home.data)), (0o700, 0o700));
    assert_eq!(fs::read_to_string(home.data.join("notes.txt")).unwrap(), "mine");
}

#[tokio::test]
async fn an_empty_folder_that_others_can_write_to_is_closed_to_them() {
    let home = Home::new();
    home.folder("data", 0o777);
    let _server = home.serve().await;
    assert_eq!(mode(&home.data), 0o755);
}

#[tokio::test]
async fn a_folder_shared_with_other_users_is_refused_and_unchanged() {
    for (shared, files) in [(0o1777, &[][..]), (0o775, &["theirs"])] {
        let home = Home::new();
        home.folder("data", shared);
        for file in files {
            fs::write(home.data.join(file), "").unwrap();
        }
        assert_mentions(&home.refusal().await, &["other users can write", "--data-dir"]);
        assert_eq!(mode(&home.data), shared);
        assert_eq!(home.names(), files);
    }
}

#[tokio::test]
async fn a_half_made_or_foreign_database_is_never_overwritten() {
    for (file, cause) in [
        ("postgres/pg_hba.conf", "no readable PG_VERSION"),
        ("postgres/PG_VERSION", "askd did not make"),
        ("PG_VERSION", "is a PostgreSQL data directory"),
    ] {
        let home = Home::new();
        home.folder("data", 0o700);
        home.folder("data/postgres", 0o700);
        fs::write(home.data.join(file), "15\n").unwrap();
        assert_mentions(&home.refusal().await, &[cause, "--data-dir"]);
        assert_eq!(fs::read_to_string(home.data.join(file)).unwrap(), "15\n");
        assert!(!home.cluster().join("base").exists());
    }
}

#[tokio::test]
async fn a_file_in_place_of_the_folder_is_refused() {
    let home = Home::new();
    fs::write(&home.data, "mine").unwrap();
    assert_mentions(&home.refusal().await, &["is not a folder"]);
    assert_eq!(fs::read_to_string(&home.data).unwrap(), "mine");
}

#[tokio::test]
async fn a_folder_that_cannot_be_made_is_named_with_the_fix() {
    let mut home = Home::unprivileged();
    home.data = home.folder("read-only", 0o555).join("data");
    assert_mentions(&home.refusal().await, &["read-only/data", "Permission denied", "--data-dir"]);
}
