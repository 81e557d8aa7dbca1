//! `DATABASE_URL` and the `PG*` variables, given to both askd and psql.

use std::os::unix::fs::PermissionsExt as _;

use askd_testkit::*;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpStream, UnixListener};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

type Variables<'a> = &'a [(&'a str, &'a str)];

async fn psql_connects(url: &str, variables: Variables<'_>) -> bool {
    let mut psql = Sandbox::command(postgres_program("psql"));
    psql.env("HOME", Sandbox::folder()).envs(variables.iter().copied());
    Process::spawn(psql.args(["--no-psqlrc", "--no-password", "--command=SELECT", url]))
        .finish()
        .await
        .status
        .success()
}

async fn askd(url: &str, variables: Variables<'_>) -> Output {
    let settings = Settings::new(url).with(&[("HOME", Sandbox::folder().to_str().unwrap())]);
    let output = settings.with(variables).run(&["signing-key", "list"]).await;
    assert!(!output.stderr.contains(&Cluster::shared().password), "{output:?}");
    output
}

async fn both_connect(url: &str, variables: Variables<'_>) {
    assert!(psql_connects(url, variables).await, "psql refuses {url} with {variables:?}");
    askd(url, variables).await.success();
}

async fn both_refuse(url: &str, variables: Variables<'_>, cause: &str) {
    assert!(!psql_connects(url, variables).await, "psql accepts {url} with {variables:?}");
    askd(url, variables).await.failure(cause);
}

fn with_query(db: &Database, query: &str) -> String {
    db.url_with(Cluster::shared().port, query)
}

/// Files with the authority that signed the server's certificate, and with another.
fn authorities() -> (String, String) {
    (Sandbox::file(&Cluster::shared().authority), Sandbox::file(self_signed_authority().pem()))
}

#[tokio::test]
async fn sslmode_require_checks_the_certificate_when_there_is_a_root_certificate() {
    let (db, (right, wrong)) = (Database::create().await, authorities());
    let url = with_query(&db, "sslmode=require");
    both_connect(&url, &[]).await;
    both_connect(&format!("{url}&sslrootcert={right}").replace("127.0.0.1", "localhost"), &[]).await;
    both_refuse(&format!("{url}&sslrootcert={wrong}"), &[], "certificate").await;
    both_refuse(&url, &[("PGSSLROOTCERT", &wrong)], "certificate").await;
    both_refuse(&with_query(&db, &format!("ssl=true&sslrootcert={wrong}")), &[], "certificate").await;

    let home = Sandbox::folder();
    std::fs::create_dir(home.join(".postgresql")).unwrap();
    std::fs::copy(&wrong, home.join(".postgresql/root.crt")).unwrap();
    both_refuse(&url, &[("HOME", home.to_str().unwrap())], "certificate").await;

    // psql would go on unchecked in both cases.
    askd(&format!("{url}&sslrootcert={right}.missing"), &[])
        .await
        .failure("cannot read the database's sslrootcert");
    askd(&with_query(&db, &format!("sslrootcert={wrong}")), &[]).await.failure("certificate");
}

#[tokio::test]
async fn a_root_certificate_file_takes_the_place_of_the_systems_authorities() {
    let (db, (right, wrong)) = (Database::create().await, authorities());
    let folder = right.strip_suffix("/file").unwrap();
    for mode in ["require", "verify-ca", "verify-full"] {
        let url = |file| with_query(&db, &format!("sslmode={mode}&sslrootcert={file}"));
        both_refuse(&url(&wrong), &[("SSL_CERT_FILE", &right), ("SSL_CERT_DIR", folder)], "certificate")
            .await;
        both_connect(&url(&right), &[("SSL_CERT_FILE", &wrong)]).await;
    }
    both_refuse(&with_query(&db, "sslmode=verify-ca"), &[("SSL_CERT_FILE", &right)], "needs sslrootcert")
        .await;
    let not_pem = format!("sslmode=verify-ca&sslrootcert={}", Sandbox::file("not a certificate"));
    both_refuse(&with_query(&db, &not_pem), &[], "holds no certificate").await;
}

#[tokio::test]
async fn webhooks_still_trust_the_systems_authorities_when_the_database_has_its_own() {
    let (db, authority, mut servers) = (Database::create().await, self_signed_authority(), JoinSet::new());
    let receiver = Receiver::start().await;
    let address = tls_proxy(([127, 0, 0, 1], receiver.port).into(), &authority, &mut servers).await;
    let url = with_query(&db, &format!("sslmode=verify-full&sslrootcert={}", authorities().0));
    let system = Sandbox::file(authority.pem());
    let server = Settings::new(&url).with(&[ALLOW_LOOPBACK, ("SSL_CERT_FILE", &system)]).serve().await;
    server.root().post("/v1/webhooks", json!({"url": format!("https://{address}/")})).await.created();
    server.agent("bot").await.ask(shell("ls")).await;
    let delivered = r#"askd_deliveries_total{sink="webhook",result="delivered"}"#;
    eventually("an event is delivered", async || server.metric(delivered).await > Some(0.0)).await;
}

/// psql knows `system` only from version 16.
#[tokio::test]
async fn sslrootcert_system_checks_the_name_against_the_systems_authorities() {
    let (db, (right, wrong)) = (Database::create().await, authorities());
    for query in ["sslrootcert=system", "sslrootcert=system&sslmode=verify-full", "sslmode=verify-full"] {
        let url = with_query(&db, query);
        askd(&url, &[("SSL_CERT_FILE", &right)]).await.success();
        askd(&url, &[("SSL_CERT_FILE", &wrong)]).await.failure("certificate");
        askd(&url.replace("127.0.0.1", "localhost"), &[("SSL_CERT_FILE", &right)])
            .await
            .failure("not valid for name");
    }
    askd(&with_query(&db, "sslrootcert=system&sslmode=require"), &[])
        .await
        .failure("needs sslmode=verify-full");
}

#[tokio::test]
async fn a_demand_that_askd_cannot_meet_is_refused_with_the_way_out() {
    let (db, (right, _)) = (Database::create().await, authorities());
    let way_out = "remove it, and set sslmode=verify-full";
    // The test server takes plain passwords, which cannot be bound to a channel.
    both_refuse(&with_query(&db, "sslmode=require&channel_binding=require"), &[], way_out).await;
    both_refuse(&with_query(&db, "sslmode=require"), &[("PGCHANNELBINDING", "require")], "PGCHANNELBINDING")
        .await;
    both_refuse(&with_query(&db, "require_auth=scram-sha-256"), &[], way_out).await;
    both_refuse(&with_query(&db, "gssencmode=require"), &[], way_out).await;
    both_refuse(&with_query(&db, "target_session_attrs=standby"), &[], "needs the primary").await;
    both_refuse(&with_query(&db, ""), &[("PGSERVICE", "strict")], "PGSERVICE").await;
    for name in ["sslcrl", "sslcrldir", "requirepeer", "sslcertmode", "ssl_min_protocol_version"] {
        askd(&with_query(&db, &format!("{name}=x")), &[]).await.failure(&format!("cannot do what {name}"));
    }
    let harmless =
        "channel_binding=prefer&gssencmode=disable&connect_timeout=10&target_session_attrs=read-write";
    both_connect(&with_query(&db, &format!("sslmode=verify-full&sslrootcert={right}&{harmless}")), &[]).await;
}

#[tokio::test]
async fn a_slip_in_the_url_or_a_variable_is_named() {
    let db = Database::create().await;
    let (url, password) = (with_query(&db, ""), &Cluster::shared().password);
    both_refuse(&format!("{url}sslmod=verify-full"), &[], "\"sslmod\"").await;
    both_refuse(&format!("{url}sslmode="), &[], "sslmode in DATABASE_URL must be").await;
    both_refuse(&format!("{url}sslmode"), &[], "NAME=VALUE").await;
    both_refuse(&url, &[("PGSSLMODE", "verify_full")], "PGSSLMODE must be").await;
    both_refuse(&url.replace(password, &format!("{password}%")), &[], "percent-encode").await;
    for delimiter in ['@', '/'] {
        askd(&url.replace(password, &format!("{password}{delimiter}x")), &[]).await.failure("percent-encode");
    }
}

#[tokio::test]
async fn several_hosts_are_refused_as_such() {
    let db = Database::create().await;
    let (url, host) = (with_query(&db, ""), format!("127.0.0.1:{}", Cluster::shared().port));
    for url in [url.replace(&host, &format!("{host},{host}")), format!("{url}host=127.0.0.1,127.0.0.1")] {
        askd(&url, &[]).await.failure("askd connects to one host");
    }
}

#[tokio::test]
async fn a_url_with_credentials_and_a_socket_but_no_host_connects() {
    let (db, Cluster { port, password, .. }) = (Database::create().await, Cluster::shared());
    let folder = Sandbox::folder().join("a:b:c");
    std::fs::create_dir(&folder).unwrap();
    let listener = UnixListener::bind(folder.join(".s.PGSQL.5432")).unwrap();
    let _relay = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(("127.0.0.1", *port)).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await });
        }
    }));
    let url = format!("postgres://askd:{password}@/{}?host={}", db.name, folder.display());
    both_connect(&url, &[]).await;
    both_connect(&format!("{url}&sslmode=verify-full"), &[]).await;
}

#[tokio::test]
async fn variables_and_the_password_file_fill_in_what_the_url_leaves_out() {
    let (db, Cluster { port, password, .. }) = (Database::create().await, Cluster::shared());
    let passfile = Sandbox::file(format!("127.0.0.1:{port}:{}:askd:{password}\n", db.name));
    std::fs::set_permissions(&passfile, std::fs::Permissions::from_mode(0o600)).unwrap();
    let port = port.to_string();
    let server = [("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGUSER", "askd"), ("PGDATABASE", &db.name)];
    let empty = ["PGPASSWORD", "PGSSLCERT", "PGSSLKEY", "PGSSLROOTCERT"].map(|name| (name, ""));
    both_connect(&format!("postgres://?passfile={passfile}"), &[server, empty].concat()).await;

    let overridden =
        [("PGUSER", "nobody"), ("PGSSLMODE", "verify-ca"), ("PGOPTIONS", "-c no_such_setting=1")];
    both_connect(&with_query(&db, "sslmode=require&options=-c%20jit%3Doff"), &overridden).await;
}
