use askd_testkit::*;

#[tokio::test]
async fn replicas_that_start_at_once_on_an_empty_database_agree_on_everything() {
    for _ in 0..3 {
        let db = Database::create().await;
        let settings = Settings::new(&db.url()).without("ASKD_ROOT_KEY");
        let servers = futures_util::future::join_all((0..3).map(|_| settings.serve())).await;

        let printed: String = servers.iter().map(|server| server.process.stdout()).collect();
        let shown: Vec<_> = printed.lines().filter_map(|line| line.strip_prefix("Root key: ")).collect();
        assert_eq!(shown.len(), 1, "{printed}");
        for server in &servers {
            assert_eq!(server.with_key(shown[0]).pages("/v1/keys").await.concat().len(), 1);
            assert_eq!(server.jwks().await, servers[0].jwks().await);
        }
        assert_eq!(db.count("signing_keys").await, 1);
    }
}

#[tokio::test]
async fn a_schema_newer_than_the_binary_stops_the_start() {
    let mut app = TestApp::start().await;
    app.terminate().await.success();
    app.db
        .execute(
            "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
             VALUES (99990101000000, 'from the future', true, '', 0)",
        )
        .await;
    app.run(&["serve"]).await.failure("newer");
    app.run(&["root-key", "reset"]).await.failure("newer");
}

#[tokio::test]
async fn flags_do_what_their_variables_do_and_win_over_them() {
    let db = Database::create().await;
    let settings = Settings::new("not a url").without("ASKD_LISTEN");
    let process = settings.spawn(&["serve", "--listen", "127.0.0.1:0", "--database-url", &db.url()]);
    Server::from_process(process, &settings).await.agent("bot").await;
    assert_eq!(db.count("keys").await, 2);
    assert!(
        settings.run(&["serve", "--help"]).await.success().contains("127.0.0.1:8080"),
        "the default is loopback"
    );
}

#[tokio::test]
async fn a_bad_setting_stops_the_start_and_is_named() {
    let app = TestApp::start().await;
    let taken = app.url().replace("http://", "");
    for (setting, cause) in [
        (("ASKD_LISTEN", taken.as_str()), taken.as_str()),
        (("ASKD_MAX_PENDING", "many"), "pending"),
        (("ASKD_HEARTBEAT_SECONDS", "0"), "heartbeat"),
        (("ASKD_LOG_FORMAT", "xml"), "format"),
        (("ASKD_CORS_ORIGINS", "*"), "origin"),
        (("DATABASE_URL", "not a url"), "DATABASE_URL"),
    ] {
        app.settings.with(&[setting]).run(&["serve"]).await.failure(cause);
    }
}

#[tokio::test]
async fn an_empty_variable_is_unset() {
    let app = TestApp::start().await;
    let help = app.run(&["serve", "--help"]).await.success();
    let words = help.split(|character: char| !character.is_ascii_uppercase() && character != '_');
    let empty = Vec::from_iter(words.filter(|word| word.starts_with("ASKD_")).map(|name| (name, "")));
    assert!(empty.contains(&("ASKD_RETENTION_DAYS", "")) && empty.contains(&("ASKD_MAX_PENDING", "")));

    let settings =
        app.settings.with(&empty).with(&[("ASKD_LISTEN", "127.0.0.1:0"), ("ASKD_MAX_QUEUE", " \r")]);
    let replica = settings.serve().await;
    replica.agent("bot").await.ask(shell("ls")).await;
    assert!(settings.run(&["signing-key", "list"]).await.success().contains("in the database"));
}

#[tokio::test]
async fn an_empty_database_url_is_refused_and_makes_no_database() {
    let data = Sandbox::folder();
    let settings = Settings::new("").with(&[("ASKD_DATA_DIR", data.to_str().unwrap())]);
    for command in [&["serve"][..], &["root-key", "show"], &["root-key", "reset"], &["signing-key", "list"]] {
        settings.run(command).await.failure("DATABASE_URL is empty");
    }
    assert_eq!(data.read_dir().unwrap().count(), 0);
}

#[tokio::test]
async fn the_start_waits_for_a_database_that_comes_late() {
    let (db, proxy) = (Database::create().await, Proxy::start().await);
    proxy.cut();
    let settings = Settings::new(&db.url_with(proxy.port, "sslmode=disable"));
    let process = settings.spawn(&["serve"]);
    eventually("it says that it waits", async || process.stderr().contains("database")).await;
    assert_eq!(process.stdout(), "");
    proxy.repair();
    Server::from_process(process, &settings).await.anonymous().get("/readyz").await.expect(200);
}

#[tokio::test]
async fn the_wait_for_a_database_is_bounded_and_never_falls_back_to_the_embedded_one() {
    for outage in [Proxy::cut, Proxy::black_hole] {
        let (db, proxy, data) = (Database::create().await, Proxy::start().await, Sandbox::folder());
        outage(&proxy);
        let settings = Settings::new(&db.url_with(proxy.port, "sslmode=disable"))
            .with(&[("ASKD_DATABASE_WAIT_SECONDS", "1"), ("ASKD_DATA_DIR", data.to_str().unwrap())]);
        let output = within(10.0, "giving up", settings.run(&["serve"])).await;
        output.failure(&proxy.port.to_string());
        assert!(!output.stderr.contains(&Cluster::shared().password), "{output:?}");
        assert_eq!(data.read_dir().unwrap().count(), 0);
    }
}

#[tokio::test]
async fn a_wrong_password_is_reported_but_not_shown() {
    let db = Database::create().await;
    let url = db.url().replace(&Cluster::shared().password, "mistyped-secret");
    let output = Settings::new(&url).run(&["serve"]).await;
    output.failure("password authentication failed");
    assert!(!output.stderr.contains("mistyped-secret"), "{output:?}");
}

fn verifying(db: &Database, authority: &str) -> String {
    db.url_with(
        Cluster::shared().port,
        &format!("sslmode=verify-full&sslrootcert={}", Sandbox::file(authority)),
    )
}

#[tokio::test]
async fn every_connection_uses_tls_when_the_url_asks_for_it() {
    let db = Database::create().await;
    let server = Settings::new(&verifying(&db, &Cluster::shared().authority)).serve().await;
    let (agent, operator) = server.pair().await;
    agent.ask_in("consumed", &operator, shell("ls")).await;
    let tls = "pid IN (SELECT pid FROM pg_stat_ssl WHERE ssl)";
    assert!(db.connections(tls).await > 0);
    assert_eq!(db.connections(&tls.replace("WHERE", "WHERE NOT")).await, 0);
}

#[tokio::test]
async fn a_database_with_the_wrong_authority_or_name_is_refused() {
    let db = Database::create().await;
    let wrong_authority = verifying(&db, &self_signed_authority().pem());
    let wrong_name = verifying(&db, &Cluster::shared().authority).replace("127.0.0.1", "localhost");
    for url in [wrong_authority, wrong_name] {
        Settings::new(&url).run(&["serve"]).await.failure("certificate");
    }
    assert_eq!(db.count("pg_tables WHERE schemaname = 'public'").await, 0);
}
