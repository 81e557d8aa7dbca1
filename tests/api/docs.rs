//! The manual and the examples in openapi.yaml, run exactly as written.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use askd_testkit::*;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap()
}

/// Each `sh` block, and what it prints: the `json` or `text` block straight after it, or else nothing.
fn examples(page: &str) -> Vec<(&str, &str)> {
    let parts: Vec<_> = page.split("```").collect();
    let output = |index: usize| {
        let block = parts.get(index + 2).filter(|_| parts[index + 1].trim().is_empty())?;
        block.strip_prefix("json\n").or(block.strip_prefix("text\n"))
    };
    let example =
        |index: usize| Some((parts[index].strip_prefix("sh\n")?, output(index).unwrap_or_default()));
    (1..parts.len()).step_by(2).filter_map(example).collect()
}

/// `…` in `shown` stands for one or more characters.
fn fits(shown: &str, printed: &str) -> bool {
    let Some((start, rest)) = shown.split_once('…') else { return shown == printed };
    let Some(printed) = printed.strip_prefix(start) else { return false };
    (1..=printed.len()).filter_map(|skip| printed.get(skip..)).any(|tail| fits(rest, tail))
}

/// Runs a page's examples in one shell, after the set-up that opens the API's page.
async fn follow(page: &str) {
    let (api, text) = (read("docs/getting-started/api.md"), read(page));
    let mut steps = examples(&text);
    assert!(steps.iter().any(|(_, shown)| !shown.is_empty()), "{page} shows no output");
    if page != "docs/getting-started/api.md" {
        steps.insert(0, examples(&api)[0]);
    }
    let (app, folder) = (TestApp::start().await, Sandbox::folder());
    let step =
        |(index, (code, _)): (usize, &(&str, &str))| format!("exec > \"$TMPDIR/{index}\" 2>&1\n{code}");
    let script: String = steps.iter().enumerate().map(step).collect();

    let mut shell = Sandbox::command(find_program("bash"));
    shell.args(["-c", &script]).env("PATH", std::env::var_os("PATH").unwrap()).env("TMPDIR", &folder);
    Process::spawn(shell.env("ASKD_URL", app.url()).env("ASKD_ROOT_KEY", ROOT_KEY)).finish().await;

    for (index, (code, shown)) in steps.iter().enumerate() {
        let printed = fs::read_to_string(folder.join(index.to_string())).expect("the shell got this far");
        let same = shown.lines().count() == printed.lines().count()
            && shown.lines().zip(printed.lines()).all(|(shown, printed)| fits(shown, printed));
        assert!(same, "in {page}:\n{code}\nprinted:\n{printed}\nbut the page shows:\n{shown}");
    }
}

#[tokio::test]
async fn the_api_tour_prints_what_it_shows() {
    follow("docs/getting-started/api.md").await;
}

#[tokio::test]
async fn the_digest_examples_print_what_they_show() {
    follow("docs/concepts.md").await;
}

#[tokio::test]
async fn the_examples_beyond_yes_and_no_print_what_they_show() {
    follow("docs/guides/beyond-yes-and-no.md").await;
}

#[tokio::test]
async fn the_example_of_several_approvers_prints_what_it_shows() {
    follow("docs/guides/approvers.md").await;
}

#[tokio::test]
async fn the_examples_of_people_print_what_they_show() {
    follow("docs/guides/people.md").await;
}

#[tokio::test]
async fn the_examples_of_history_print_what_they_show() {
    follow("docs/guides/history.md").await;
}

#[tokio::test]
async fn the_policy_example_prints_what_it_shows() {
    follow("docs/guides/policy.md").await;
}

#[tokio::test]
async fn the_stream_examples_print_what_they_show() {
    follow("docs/reference/stream.md").await;
}

#[tokio::test]
async fn the_example_verifier_accepts_a_receipt_once_and_only_for_its_action() {
    follow("docs/reference/receipts.md").await;
}

/// The cells of each table row whose first cell is code.
fn rows(page: &str) -> impl Iterator<Item = Vec<&str>> {
    page.lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').skip(1).map(str::trim).collect())
}

fn code(cell: &str) -> Option<&str> {
    cell.strip_prefix('`')?.strip_suffix('`')
}

#[tokio::test]
async fn the_configuration_page_has_exactly_the_variables_flags_and_defaults_of_the_help() {
    let help = Settings::default().run(&["serve", "--help"]).await.success();
    let entries: Vec<String> = help
        .split("\n      --")
        .skip(1)
        .map(|entry| Vec::from_iter(entry.split_whitespace()).join(" "))
        .collect();
    let mut in_help = BTreeSet::new();
    for entry in &entries {
        let flag = entry.split(' ').next().unwrap();
        let (_, rest) = entry.split_once("[env: ").unwrap_or_else(|| panic!("--{flag} has no variable"));
        // A default that comes before the variable is prose, not a value.
        let default = rest.split_once("[default: ").and_then(|(_, value)| value.split(']').next());
        in_help.insert((rest.split(['=', ']']).next().unwrap(), flag, default));
    }

    let page = read("docs/reference/configuration.md");
    let on_page: BTreeSet<_> = rows(&page)
        .filter_map(|row| Some((code(row[0])?, code(row[1])?.strip_prefix("--")?, code(row[2]))))
        .collect();
    assert!(in_help.contains(&("ASKD_LISTEN", "listen", Some("127.0.0.1:8080"))), "{in_help:?}");
    let differences: Vec<_> = in_help.symmetric_difference(&on_page).collect();
    assert!(differences.is_empty(), "in only one of the help and the page: {differences:?}");
}

#[tokio::test]
async fn the_operations_page_has_exactly_the_metrics_that_are_served() {
    let app = TestApp::start().await;
    // A counter is there only once it has counted.
    app.anonymous().get("/healthz").await.ok();
    let (metrics, page) =
        (app.root().get("/metrics").await.expect(200).text, read("docs/guides/operations.md"));
    let served: BTreeSet<_> =
        metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split_once(' ')).collect();
    let listed: BTreeSet<_> = rows(&page)
        .filter_map(|row| Some((code(row[0]).filter(|name| name.starts_with("askd_"))?, row[1])))
        .collect();
    assert!(!served.is_empty());
    assert_eq!(listed, served);
}

fn anchor(heading: &str) -> String {
    let kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-").chars().filter(kept).collect()
}

#[test]
fn every_link_between_pages_leads_somewhere_and_the_readme_lists_every_page() {
    let readme = read("README.md");
    let mut pages = vec![in_repository("README.md"), in_repository("CHANGELOG.md")];
    let mut unread = vec![in_repository("docs")];
    while let Some(path) = unread.pop() {
        if path.is_dir() {
            unread.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let link = format!("({})", path.strip_prefix(in_repository("")).unwrap().display());
        assert!(readme.contains(&link), "the README has no link to {link}");
        pages.extend(Some(path).filter(|path| path.extension() == Some("md".as_ref())));
    }

    let mut broken = Vec::new();
    for page in &pages {
        let prose: String = fs::read_to_string(page).unwrap().split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == section)
            };
            if !(target.exists() && (section.is_empty() || has_section())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// An operation's request examples by name. A single one has the name "".
fn request_examples(spec: &Value, operation: &Value) -> Vec<(String, Value)> {
    let content = &operation["requestBody"]["content"]["application/json"];
    if let Some(named) = content["examples"].as_object() {
        return named.iter().map(|(name, example)| (name.clone(), example["value"].clone())).collect();
    }
    let schema = spec.pointer(content["schema"]["$ref"].text().trim_start_matches('#')).unwrap();
    let example = content.get("example").or(schema.get("example"));
    vec![(
        String::new(),
        example.unwrap_or_else(|| panic!("{} has no example", operation["operationId"])).clone(),
    )]
}

#[tokio::test]
async fn every_request_example_in_the_openapi_file_succeeds() {
    let spec: Value = yaml_serde::from_str(&read("openapi.yaml")).unwrap();
    let requests = request_examples(&spec, &spec["paths"]["/v1/asks"]["post"]);
    // An answer's example is for the request's example of the same name, or else for the plain one.
    let request_for = |name: &str| {
        let named = |name: &str| requests.iter().find(|(its, _)| its == name);
        named(name).or(named("approval")).unwrap().1.clone()
    };
    let (app, receiver, mut sent) = (TestApp::with(&[ALLOW_LOOPBACK]).await, Receiver::start().await, 0);

    for (path, item) in spec["paths"].as_object().unwrap() {
        for (method, operation) in
            item.as_object().unwrap().iter().filter(|(_, it)| it.get("requestBody").is_some())
        {
            for (name, mut example) in request_examples(&spec, operation) {
                for field in ["url", "endpoint"] {
                    if let Some(url) = example.get_mut(field) {
                        *url = json!(receiver.url);
                    }
                }
                // The examples share an id, so each has a workspace to itself.
                let workspace = new_id();
                let (agent, admin) =
                    (app.member(&workspace, "agent").await, app.member(&workspace, "admin").await);
                if let Some(secret) = example.get_mut("secret") {
                    *secret = json!(agent.secret);
                }
                let portal = app.member(&workspace, "portal").await;
                let (caller, state) = match operation["operationId"].text() {
                    "create_token" => (&portal, None),
                    "request_ask" | "create_ticket" => (&agent, None),
                    "cancel_ask" | "cancel_asks" => (&agent, Some("pending")),
                    "consume_ask" | "consume_asks" => (&agent, Some("approved")),
                    "report_outcome" => (&agent, Some("consumed")),
                    _ => (&admin, Some("pending")),
                };
                let path = match state {
                    _ if path.starts_with("/v1/webhooks/") => {
                        let webhook =
                            admin.post("/v1/webhooks", json!({"url": receiver.url})).await.created();
                        path.replace("{id}", webhook["id"].text())
                    }
                    _ if path.starts_with("/v1/accounts/") => {
                        path.replace("{id}", &app.db.add_account(&workspace).await)
                    }
                    _ if path.starts_with("/v1/principals/") => path.replace("{name}", "agent"),
                    Some(state) => {
                        path.replace("{id}", &agent.ask_in(state, &admin, request_for(&name)).await.id)
                    }
                    None => path.clone(),
                };
                let reply = caller.call(&method.to_uppercase(), &path).body(example.to_string()).await;
                let is_described = operation["responses"].get(reply.status.to_string()).is_some();
                assert!(reply.status < 300 && is_described, "{reply:?}");
                sent += 1;
            }
        }
    }
    assert!(sent > requests.len(), "only {sent} examples were found");
}

#[test]
fn the_image_is_built_and_run_on_the_same_supported_debian() {
    let dockerfile = read("Dockerfile");
    let images = Vec::from_iter(dockerfile.lines().filter_map(|line| line.strip_prefix("FROM ")));
    // The binary needs at least the glibc that it was linked against. Trixie is Debian 13.
    assert!(matches!(images[..], [build, run] if build.contains("-trixie") && run.contains("/cc-debian13:")));
}
