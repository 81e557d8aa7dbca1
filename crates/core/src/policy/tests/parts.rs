//! Tests of rules that read the parts of a call, and its paths.

use super::*;

fn decide(rules: &str, command: &str) -> (Route, String) {
    let arguments = Json::object([("command", Json::string(command))]).to_text();
    let routing = policy(rules).route(
        &request(&[("cwd", "/srv/app/web"), ("project_root", "/srv/app")]),
        &arguments,
        now(),
    );
    (Route::clone(&routing.route.unwrap()), routing.why.unwrap_or_default())
}

#[test]
fn an_allow_rule_must_match_every_part() {
    let rules = r#"rules = [{name = "ls", when = 'part.program == "ls"', then = "allow"}]"#;
    assert_eq!(decide(rules, "ls -l && timeout 5 ls | LANG=C /bin/ls 2>&1").0.then, Then::Allow);
    for (command, why) in [
        ("ls; rm -f a", "No rule allows `rm -f a`."),
        ("ls > ~/list", "No rule allows `> ~/list`, which reaches `~/list`, outside the project."),
        ("LD_PRELOAD=a.so ls", "askd does not know that `LD_PRELOAD=a.so` is harmless."),
        ("./ls", "No rule allows `./ls`."),
        ("ls $FLAGS", "askd does not understand `ls $FLAGS`, because `$FLAGS` is only known when it runs."),
        ("ls 'a", "askd does not understand this call, because askd cannot parse it."),
    ] {
        let (route, said) = decide(rules, command);
        assert_eq!((route.then, &*said), (Then::Ask(Needs::default()), why));
    }
}

#[test]
fn a_rule_that_reads_no_part_decides_a_command_that_is_not_understood() {
    let rules =
        r#"rules = [{name = "one", when = 'action.arguments.command == "ls $HOME"', then = "allow"}]"#;
    assert_eq!(decide(rules, "ls $HOME").0.then, Then::Allow);
}

#[test]
fn a_compound_command_needs_all_that_its_parts_need() {
    let rules = r#"rules = [
        {name = "a", when = 'part.program == "a"', then = "ask", groups = ["ops", "sre"]},
        {name = "b", when = 'part.program == "b"', then = "ask", approvals = 2, groups = ["sre", "finance"]},
        {name = "c", when = 'part.program == "c"', then = "ask", groups = ["legal"]},
        {name = "d", when = 'part.program == "d"', then = "deny"},
    ]"#;
    let (route, why) = decide(rules, "a; other; b x");
    assert_eq!(
        route.then,
        Then::Ask(Needs {
            approvals: 2,
            groups: vec!["sre".into()],
            exclude_requester: false,
            ..Needs::default()
        })
    );
    assert_eq!(why, "The rule \"b\" asks about `b x`.");
    let (route, why) = decide(rules, "a && c");
    assert_eq!((route.then, &*why), (Then::Deny, why::DIFFERENT_GROUPS));
    assert_eq!(decide(rules, "a \"$(b | d $x)\"").0.rule.as_deref(), Some("d"));
}

#[test]
fn paths_are_read_from_the_calls_folder() {
    for when in [
        "project == '/srv/app' && path('../a/./b//c') == '/srv/app/a/b/c' && path('/../x') == '/x' && part.dir == '/srv/app/web'",
        "'../a'.isUnder(project) && !'../../app2'.isUnder(project) && 'a'.isUnder('.') && !'~/a'.isUnder('/') && !'a'.isUnder('')",
        "part.reads == ['/srv/app/web/a.ts'] && part.flags == ['-n', '-b'] && part.words[2] == 'a.ts' && part.understood",
        "part.assignments == ['LANG=C'] && part.redirections == ['> /dev/null'] && part.prefix == 'cat'",
        "'a/b.ts'.matchesGlob('*.ts') && 'a/b.ts'.matchesGlob('web/**') && !'a/b.ts'.matchesGlob('a/*') && !'/x/b.ts'.matchesGlob('*.ts')",
        "'/x/y'.matchesGlob('/x/') && !'A.TS'.matchesGlob('*.ts') && 'A.TS'.mayMatchGlob('*.ts') && !'a.ts'.matchesGlob(['*', '!a.*'])",
        "'*.ts'.matchesGlob('*.ts') && !'a.t?'.matchesGlob('*.ts') && 'a.t?'.mayMatchGlob('*.ts') && 'a.[r-t]s'.mayMatchGlob('*.ts')",
        "!'*'.mayMatchGlob('.env') && '.*'.mayMatchGlob('.env') && '.e*l'.mayMatchGlob('.env.*') && !'*.go'.mayMatchGlob('*.pem')",
    ] {
        let rules = format!("[[rules]]\nname = 'r'\nthen = 'allow'\nwhen = \"{when}\"");
        assert_eq!(decide(&rules, "LANG=C cat -nb a.ts >/dev/null").0.then, Then::Allow, "{when}");
    }
}

#[test]
fn a_policy_can_add_a_program_and_a_flag() {
    let rules = preset::coding(true)
        + "[[programs]]\ncommands = ['bazel test']\neffect = 'run'\nflags = '--jobs=number'\noperands = 'text*'\n\
           [[programs]]\ncommands = ['cargo test']\neffect = 'run'\nflags = '--timings'";
    for command in ["bazel test --jobs 4 //a:b", "cargo test --timings -p core parser"] {
        assert_eq!(decide(&rules, command).0.then, Then::Allow, "{command}");
        assert_ne!(decide(&preset::coding(true), command).0.then, Then::Allow, "{command}");
    }
    assert_ne!(decide(&rules, "bazel test --run_under=sh //a").0.then, Then::Allow);
    let definition = file::read(&rules).unwrap();
    assert_eq!(file::read(&file::write(&definition, |_| true)).unwrap(), definition);
}
