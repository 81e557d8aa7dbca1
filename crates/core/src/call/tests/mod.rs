//! Tests of how calls are split into parts, and of the prefixes that are offered for them.

mod bash;

use super::*;
use crate::model::Action;

fn call_in(cwd: &str, command: &str) -> Call {
    let action = Action {
        name: "Bash".into(),
        arguments: Json::object([("command", Json::string(command))]),
        effect: None,
    };
    let request = Request::new("bot", &action, [(CWD.to_owned(), cwd.to_owned())].into_iter().collect());
    Call::new(&request, &action.arguments, Programs::built_in())
}

fn parts(command: &str) -> Vec<Part> {
    call_in("/srv/app", command).parts
}

#[test]
fn a_cd_that_may_fail_leaves_two_folders() {
    let dirs = |command| {
        Vec::from_iter(parts(command).into_iter().filter(|it| it.program == "ls").filter_map(|it| it.dir))
    };
    assert_eq!(dirs("cd a && cd b && ls"), ["/srv/app/a/b"]);
    assert_eq!(dirs("cd a; ls"), ["/srv/app", "/srv/app/a"]);
    assert_eq!(dirs("cd a || ls"), ["/srv/app"]);
    assert_eq!(dirs("(cd a) && ls"), ["/srv/app"]);
    assert_eq!(dirs("! cd a && ls"), ["/srv/app", "/srv/app/a"]);
}

#[test]
fn a_home_folder_or_a_folder_of_the_system_is_never_a_project() {
    for cwd in [
        "/",
        "/home",
        "/home/dev/",
        "/Users/dev",
        "/users/dev",
        "/root",
        "/home/dev/.ssh",
        "/tmp",
        "/etc",
        "/home/dev/a/..",
        "app",
    ] {
        assert_eq!(call_in(cwd, "ls").project, "", "{cwd}");
    }
    for cwd in ["/app", "/home/dev/app", "/root/app", "/tmp/app", "/home/dev/.codex/worktrees/1"] {
        assert_eq!(call_in(cwd, "ls").project, cwd);
    }
}

#[test]
fn a_prefix_never_ends_at_an_interpreter_or_a_wrapper() {
    for (command, prefix) in [
        ("make 'a b'", None),
        ("cargo test -p core", Some("cargo test")),
        ("timeout 9 git -C web commit -m 'a b'", Some("git commit")),
        ("npm run deploy", Some("npm run deploy")),
        ("make test deploy", Some("make test deploy")),
        ("python3 -m http.server 80", Some("python3 -m http.server")),
        ("uv run python tool.py a", Some("uv run python tool.py a")),
        ("vault exec --role ci -- npm run e2e -x", Some("vault exec --role ci -- npm run e2e")),
        ("./scripts/check", Some("./scripts/check")),
        ("gh pr merge 5", Some("gh pr merge")),
        ("gcloud compute instances list --zone a", Some("gcloud compute instances list")),
        ("go generate ./...", Some("go generate")),
        ("make docs SHELL=./x", None),
        ("npm run dev --script-shell=./x", None),
        ("bash /dev/stdin", None),
        ("python -m timeit", None),
        ("watch ls", None),
        ("env a.b=1 make docs", None),
        ("python3", None),
        ("python3.12 -c 'print(1)'", None),
        ("uv run python", None),
        ("bash -s", None),
        ("npx --yes tool", None),
        ("vault exec -- sh", None),
        ("ssh host", None),
        ("docker exec web ls", None),
        ("unknown -e code", None),
        ("git push --force", None),
        ("git -c a=b fetch", None),
        ("find . -exec a {} +", None),
        ("cargo test --manifest-path ../Cargo.toml", None),
        ("tool build --out=/etc/x", None),
        ("tool build -o../x", None),
        ("rm -rf .", None),
    ] {
        assert_eq!(parts(command)[0].prefix.as_deref(), prefix, "{command}");
    }
    assert_eq!(
        Vec::from_iter(parts("sudo git push").into_iter().map(|it| it.prefix.is_some())),
        [false, true]
    );
}

#[test]
fn a_command_past_a_bound_is_not_understood() {
    let nested = |open: &str, close: &str, depth| format!("{}ls{}", open.repeat(depth), close.repeat(depth));
    assert!(parts(&nested("echo \"$(", ")\"", 7)).iter().all(Part::is_understood));
    for command in [
        format!("echo {}", "a".repeat(32 << 10)),
        "ls;".repeat(300),
        nested("echo \"$(", ")\"", 9),
        nested("echo $(", ")", 3000),
        nested("( ", " )", 3000),
        nested("{ ", "; }", 3000),
        nested("((", "", 30),
        nested("case a in a) ", "", 30),
        nested("a[", "", 9000) + "=1 " + &nested("a[$((", "", 20),
        nested("env ", "", 900),
        nested("for a in 1 2 3; do ", "; done", 30),
        format!("echo \"$(echo '{}')\"", ")".repeat(9000)),
        "cat <<''".to_owned(),
        "ls 99999999999>a".to_owned(),
    ] {
        assert!(!parts(&command).iter().all(Part::is_understood), "{}", &command[..command.len().min(40)]);
    }
}

#[test]
fn each_file_of_a_patch_is_a_part() {
    let parts = |patch: &str| {
        super::tools::parts_of_patch(&format!("*** Begin Patch\n{patch}\n*** End Patch"), "/app")
    };
    let found = parts(
        "*** Update File: a\n*** Move to: ../b\n@@\n-x\n+*** y\n  *** Add File: .env \r\n*** Delete File: c",
    );
    let found: Vec<_> = found
        .iter()
        .map(|it| (it.paths().collect::<String>(), it.effect == super::PartEffect::Edit))
        .collect();
    assert_eq!(
        found,
        [("/app/a", true), ("/b", false), ("/app/.env", true), ("/app/c", false)]
            .map(|(a, b)| (a.to_owned(), b))
    );
    for odd in
        ["*** Environment ID: x", "*** Add File: a:b", "*** Add File:", &"*** Add File: a\n".repeat(257)]
    {
        assert!(!parts(odd)[0].is_understood(), "{odd}");
    }
}
