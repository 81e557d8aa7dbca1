use proptest::prelude::*;

use super::*;
use crate::present::mask::Masker;

fn masked(text: &str) -> String {
    let mut masker = Masker::default();
    let masked = masker.text(text);
    assert_eq!(masker.has_masked, masked != text, "{text}");
    masked
}

fn masked_json(text: &str) -> String {
    compact(&Masker::default().json(&json(text), false))
}

#[test]
fn a_token_in_a_known_format_is_masked_wherever_it_stands() {
    // The tokens are assembled at run time, so that secret scanners do not flag this file.
    let body = "A1B2C3D4".repeat(5);
    let prefixes = "ghp_ github_pat_ glpat- xoxb- xapp- whsec_ sk_live_ sk-ant- sk-proj- askd_ askd_login_ npm_ hf_ ya29.";
    let tokens = prefixes.split(' ').map(|prefix| format!("{prefix}{body}"));
    let others =
        [format!("AKIA{}", &body[..16]), format!("AIza{}", &body[..35]), format!("eyJ{body}.{body}.x")];
    for token in tokens.chain(others) {
        assert_eq!(masked(&format!("use \"{token}\" here")), "use \"[masked]\" here", "{token}");
    }
}

#[test]
fn a_private_key_is_masked_even_if_only_its_start_or_its_end_is_there() {
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} OPENSSH PRIVATE KEY-----"));
    assert_eq!(masked(&format!("a:\n{begin}\nb3Bl\nbnNz\n{end}\nb")), "a:\n[masked]\nb");
    assert_eq!(masked(&format!("a:\n{begin}\nb3Bl")), "a:\n[masked]");
    assert_eq!(masked(&format!("b3Bl\nbnNz\n{end}\nb")), "[masked]\nb");
    assert!(!masked_json(&format!(r#"["{begin}", "b3Bl", "{end}"]"#)).contains("b3Bl"));
}

#[test]
fn a_secret_in_a_url_a_command_or_a_file_is_masked_and_the_rest_is_kept() {
    for (text, expected) in [
        ("psql postgres://app:hunter2@db/main", "psql postgres://app:[masked]@db/main"),
        ("redis://:hun@te/r2@cache:6379", "redis://:[masked]@cache:6379"),
        ("app:hunter2@tcp(db)/main", "app:[masked]@tcp(db)/main"),
        (
            "get 'https://a.test/?access_token=hunter2' -o x",
            "get 'https://a.test/?access_token=[masked]' -o x",
        ),
        ("https://a.test/f?sig=hunter2&v=1", "https://a.test/f?sig=[masked]&v=1"),
        ("get -H 'Authorization: Bearer hunter2' a.test", "get -H 'Authorization: [masked]' a.test"),
        ("get -H \"x-api-key:hunter2\" a.test", "get -H \"x-api-key:[masked]\" a.test"),
        ("get -H 'Cookie: a=hunter2; b=hunter2' a.test", "get -H 'Cookie: [masked]' a.test"),
        ("curl -su ann:hunter2 a.test", "curl -su [masked] a.test"),
        ("db --password=hunter2 -v", "db --password=[masked] -v"),
        ("db '--password=hunter 2' -v", "db '--password=[masked]' -v"),
        ("db --quiet --api-key \\\n  'hunter 2' -v", "db --quiet --api-key \\\n  [masked] -v"),
        ("mysql -uroot -phunter2 main", "mysql -uroot -p[masked] main"),
        ("sshpass -p hunter2 ssh a", "sshpass -p [masked] ssh a"),
        ("TOKEN=hunter2 STRIPE_KEY=\"hun\\\"ter 2\" make", "TOKEN=[masked] STRIPE_KEY=[masked] make"),
        ("PGPASSWORD='hun'\\''ter 2' psql", "PGPASSWORD=[masked] psql"),
        ("set token=a,password='hunter 2' -v", "set token=[masked]' -v"),
        ("PASSWORD=$UPER make", "PASSWORD=[masked] make"),
        (
            "aws configure set aws_secret_access_key hunter2",
            "aws configure set aws_secret_access_key [masked]",
        ),
        (r#"post -d '{"password":"hunter2","a":1}'"#, r#"post -d '{"password":[masked],"a":1}'"#),
        (r#"post -d "{\"password\": \"hunter 2\"}""#, r#"post -d "{\"password\": [masked]}""#),
        ("user = ann\r\nPassword = hunter 2\r\nport = 1", "user = ann\r\nPassword = [masked]\r\nport = 1"),
        ("clientSecret: |\n  hunter\n  2\nport: 1", "clientSecret: [masked]\nport: 1"),
        ("env['API_KEY'] = \"hunter2\"", "env['API_KEY'] = [masked]"),
        ("ALTER ROLE ann PASSWORD 'hun''ter2';", "ALTER ROLE ann PASSWORD [masked];"),
        ("<password>hunter2</password>\n<a/>", "<password>[masked]\n<a/>"),
    ] {
        assert_eq!(masked(text), expected);
    }
}

#[test]
fn what_only_mentions_a_secret_is_left_alone() {
    for text in [
        "rm -rf build && mkdir -p build && docker run -u 1000:1000 -p 80:80 app",
        "git checkout 3f786850e387550fdab836ed7e6dc881de23001b task-list-for-the-new-importer",
        "https://a.test:8443/users/ann@b.test ssh://git@a.test/app",
        "get -H \"Authorization: Bearer $API_TOKEN\" --password=\"${DB_PASSWORD}\" --token $TOKEN",
        "login --password-stdin ann --token-file=/run/token --password --verbose",
        "max_tokens=100 author: ann sort_key=date PWD=/srv auth: true",
        "token::parse(text)",
        "Reset the password for ann, and rotate the token.",
    ] {
        assert_eq!(masked(text), text);
    }
}

#[test]
fn a_key_is_masked_whatever_follows_its_kind_in_the_name() {
    for name in ["API_KEY_PROD", "SSH_PRIVATE_KEY_BASE64", "privateKeyHex", "client-key-data"] {
        assert_eq!(masked(&format!("{name}=hunter2 make")), format!("{name}=[masked] make"));
        assert_eq!(masked_json(&format!(r#"{{"{name}":"hunter2"}}"#)), format!(r#"{{"{name}":"[masked]"}}"#));
    }
    assert_eq!(masked("API_KEY_FILE=/run/key"), "API_KEY_FILE=/run/key");
}

#[test]
fn a_manifests_value_is_masked_when_the_name_beside_it_is_a_secrets() {
    for (text, expected) in [
        (
            "- name: DB_PASSWORD\r\n  value: hunter2\r\n- name: PORT\r\n  value: 80",
            "- name: DB_PASSWORD\r\n  value: [masked]\r\n- name: PORT\r\n  value: 80",
        ),
        ("+- name: API_KEY\n+  value: 'hunter 2'", "+- name: API_KEY\n+  value: [masked]"),
        (r#"{"name": "TOKEN", "value": "hunter2"}"#, r#"{"name": "TOKEN", "value": [masked]}"#),
    ] {
        assert_eq!(masked(text), expected);
    }
}

#[test]
fn an_ordinary_command_that_resembles_a_secret_is_left_alone() {
    let changed = [
        "curl -O https://a.test/f && git push -u origin main",
        "git checkout -b fix/curl-timeout",
        "curl -b cookies.txt a.test | sort -u names.txt",
        "pytest tests/network_test_connections.py",
        "get http://kube-prometheus-stack-grafana:3000/health",
        "S3_SECRET=$S3_SECRET deploy --token \"${K8S_TOKEN}\"",
    ]
    .map(|text| (text, masked(text)));
    assert!(changed.iter().all(|(text, masked)| text == masked), "{changed:#?}");

    for (text, expected) in [
        ("curl -uann@a.test:hunter2 -b 'id=hunter2'", "curl -u[masked] -b [masked]"),
        ("curl --user=ann:hunter2 -b id=hunter2", "curl --user=[masked] -b [masked]"),
        ("https://A1B2C3D4A1B2C3D4A1B2C3D4:@a.test", "https://[masked]:@a.test"),
        ("https://A1B2C3D4A1B2C3D4A1B2C3D4@a.test", "https://[masked]@a.test"),
        ("PASSWORD=$up3rsecret", "PASSWORD=[masked]"),
    ] {
        assert_eq!(masked(text), expected);
    }
}

#[test]
fn json_is_masked_by_name_at_any_depth_and_keeps_its_shape() {
    for (text, expected) in [
        (r#"{"a":[{"Password":1234,"n":1.0}]}"#, r#"{"a":[{"Password":"[masked]","n":1.0}]}"#),
        (
            r#"{"credentials":{"a":["x"],"b":null,"c":true,"d":""}}"#,
            r#"{"credentials":{"a":["[masked]"],"b":null,"c":true,"d":""}}"#,
        ),
        (r#"{"name":"DB_PASSWORD","value":"x"}"#, r#"{"name":"DB_PASSWORD","value":"[masked]"}"#),
        (r#"[["X-Api-Key","x"],["Accept","y"]]"#, r#"[["X-Api-Key","[masked]"],["Accept","y"]]"#),
        (r#"{"ftp://a:b@c":1}"#, r#"{"ftp://a:[masked]@c":1}"#),
        (r#"["db","--password","it's two","-v"]"#, r#"["db","--password","[masked]","-v"]"#),
        (r#"["env","TOKEN=x y","make"]"#, r#"["env","TOKEN=[masked]","make"]"#),
        (
            r#"["curl","-u","a:b","-H","Authorization: Basic x","a.test"]"#,
            r#"["curl","-u","[masked]","-H","Authorization: [masked]","a.test"]"#,
        ),
    ] {
        assert_eq!(masked_json(text), expected);
    }
}

#[test]
fn a_text_too_long_to_search_is_cut_between_words() {
    let text = format!("TOKEN={} ghp_{}", "x".repeat((64 << 10) - 16), "A".repeat(36));
    assert_eq!(masked(&text), "TOKEN=[masked]…");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_around_an_assignment_uncovers_its_value(
        before in r#"(token|curl|-u|--pass|://|[ '"\\=:é\n]){0,6}"#,
        after in r#"(token|[ '"\\=:@é\n]){0,6}"#,
    ) {
        let text = format!("{before} PASSWORD=hunter2 {after}");
        prop_assert!(!masked(&text).contains("hunter2"), "{}", masked(&text));
        let words = Json::Array([&before, &text, &after].map(Json::string).into());
        prop_assert!(!compact(&Masker::default().json(&words, false)).contains("hunter2"));
    }
}
