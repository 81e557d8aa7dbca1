//! Finding PostgreSQL. The machine's own cannot be hidden, so the tests rule it out with data of an unknown version.

use std::fs;

use askd_testkit::assert_mentions;

use crate::home::Home;
use crate::support::*;

#[tokio::test]
async fn a_setting_that_names_no_programs_is_an_error_and_no_others_are_tried() {
    let home = Home::new();
    let empty = home.folder("empty", 0o755);
    let error = fails(home.askd(&["serve"]).env("ASKD_PG_BIN", &empty)).await;
    assert_mentions(&error, &[empty.to_str().unwrap(), "ASKD_PG_BIN", "Install PostgreSQL 15 or newer"]);
    assert!(!home.cluster().exists());
}

#[tokio::test]
async fn a_postgresql_that_is_too_old_is_refused() {
    let home = Home::new();
    let old = home.folder("old", 0o755);
    home.script("old/postgres", "echo 'postgres (PostgreSQL) 14.9'");
    home.script("old/initdb", "exit 1");
    let error = fails(home.askd(&["serve"]).env("ASKD_PG_BIN", old)).await;
    assert_mentions(&error, &["PostgreSQL 14, which is too old"]);
}

#[tokio::test]
async fn a_failed_initdb_is_reported_and_leaves_no_database() {
    let home = Home::new();
    let broken = home.folder("broken", 0o755);
    home.script("broken/postgres", "echo 'postgres (PostgreSQL) 16.1'");
    home.script("broken/initdb", r#"echo 16 > "$2/PG_VERSION"; echo "disk full$ASKD_ROOT_KEY." >&2; exit 1"#);
    let mut command = home.askd(&["serve"]);
    let error = fails(command.env("ASKD_PG_BIN", broken).env("ASKD_ROOT_KEY", "k".repeat(32))).await;
    // The full stop also shows that askd's secrets are not in PostgreSQL's environment.
    assert_mentions(&error, &["initdb failed", "disk full."]);
    assert_eq!(home.names(), ["askd.lock", "postgres.lock"]);
}

#[tokio::test]
async fn with_no_programs_for_the_data_askd_says_what_to_install_and_changes_nothing() {
    let home = Home::unprivileged();
    home.data_from_version_99();
    let bin = home.folder("bin", 0o755);
    home.script("bin/postgres", "echo 'postgres (PostgreSQL) 98.1'");
    home.script("bin/initdb", "exit 1");

    let error = fails(home.askd(&["serve"]).env_remove("ASKD_PG_BIN").env("PATH", bin)).await;
    assert_mentions(&error, &["no usable PostgreSQL was found", "Install PostgreSQL 99", "DATABASE_URL"]);
    assert_mentions(&error, &["it is PostgreSQL 98, and the data was made by PostgreSQL 99"]);
    assert_eq!(fs::read_dir(home.cluster()).unwrap().count(), 2);
}

/// The installer here only records its arguments: the tests do not use the network.
#[tokio::test]
async fn conda_is_asked_for_the_datas_version_until_an_install_has_finished() {
    let home = Home::unprivileged();
    home.data_from_version_99();
    let bin = home.folder("bin", 0o755);
    let start = async || fails(home.askd(&["serve"]).env_remove("ASKD_PG_BIN").env("PATH", &bin)).await;
    let calls = || fs::read_to_string(home.path("calls")).unwrap();
    let install = r#"PATH=/usr/bin:/bin; echo "$*" >> "$HOME/calls"
        while [ "$1" != --prefix ]; do shift; done
        mkdir "$2" "$2/bin" && cd "$2/bin" || exit 2
        printf '#!/bin/sh\necho "installed postgres 99.0"; echo "the installed server ran" >&2' > postgres
        chmod +x postgres && cp postgres initdb"#;

    home.script("bin/micromamba", &format!("{install}\necho 'connection lost' >&2; exit 1"));
    assert_mentions(
        &start().await,
        &["installing version 99 from conda-forge", "connection lost", "Install PostgreSQL"],
    );
    assert_mentions(&calls(), &["--channel conda-forge", ".cache/askd/postgresql-99", "postgresql=99"]);

    home.script("bin/micromamba", install);
    for _ in 0..2 {
        assert_mentions(&start().await, &["the installed server ran"]);
        assert_eq!(calls().lines().count(), 2);
    }
}
