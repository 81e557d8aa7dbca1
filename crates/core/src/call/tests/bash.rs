//! Runs generated commands in a real bash, and checks that askd saw everything that happened.
//!
//! The commands run in a scratch folder, with only stubs on the `PATH`. None of their pieces has a `/` or a `..`, so they
//! cannot reach anything else.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::call_in;
use crate::call::{Part, path};

const STUBS: [&str; 4] = ["aa", "bb", "no", "cat"];
const WRAPPERS: [&str; 4] = ["bash", "env", "nice", "timeout"];
const WORDS: &[&str] = &[
    "x",
    "-f",
    "'a b'",
    "\"c d\"",
    "e\\ f",
    "g\"\"h",
    "''",
    "\\;",
    "'\\'",
    "\"\\\"\"",
    "\"\\a\"",
    "\\$x",
    "\"$\"",
    "a#b",
    "k=v",
    "{}",
    "@{1}",
    "\\\n",
    "'$(bb)'",
    "\"'\"",
    "\"$?\"",
    "é",
    "!",
    "]",
    "do",
    "2",
    "\"$f\"",
    "$f",
    "\"a\\\nb\"",
];
const NOISE: &[&str] = &[
    "'", "\"", "\\", "$", "`", "#", " #", "(", ")", "$(", "${", "}", "{ ", ";", "&", "|", "\n", "\\\n", " ",
    "\t", "\r", "<", ">", "<<", "<<-", "E", "\nE\n", "$'", "=", "[", ",", "bb", " bb ", "; bb",
];

fn simple() -> impl Strategy<Value = String> {
    let before = select(
        &[
            "",
            "",
            "",
            "CI=1 ",
            "env CI=1 ",
            "timeout 9 ",
            "nice ",
            "command ",
            "time ",
            "! ",
            ">out ",
            "cd sub && ",
        ][..],
    );
    let after = select(
        &["", "", "", "", " >out", " 2>>log", " &>out", " 2>&1", " <<<x", " # ; bb\n", " >|out x"][..],
    );
    (
        before,
        select(&["aa", "bb", "no", "a'a'", "\\bb", "echo"][..]),
        prop::collection::vec(select(WORDS), 0..3),
        after,
    )
        .prop_map(|(before, program, words, after)| format!("{before}{program} {}{after}", words.join(" ")))
}

/// `A` and `B` in each form stand for commands.
fn compound() -> impl Strategy<Value = String> {
    const FORMS: &[&str] = &[
        "A; B",
        "A && B",
        "A || B",
        "A | B",
        "A |& B",
        "A & B",
        "A\nB",
        "( A ); B",
        "{ A; } >out",
        "cd sub; A",
        "cd none || A",
        "if A; then B; else aa; fi",
        "for f in p q; do A; done",
        "until aa; do A; done",
        "echo \"$(A)\"",
        "echo \"`A`\"; B",
        "echo \"x $(A\n) y\"",
        "bash -c 'A'",
        "aa <<E\n$(A)\nE\nB",
        "aa <<'E' && B\n$(A)\nE\n",
        "aa <<-E | B\n\tE\nA",
        "aa \"$(cat <<'E'\nA )\nE\n)\"",
        "aa <<E \"$(A)\"\nE\n",
        "echo <<<\"$(A)\"",
    ];
    simple().prop_recursive(3, 8, 2, |inner| {
        (select(FORMS), inner.clone(), inner).prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

/// Half of the commands get stray characters, which is where parsers disagree.
fn command() -> impl Strategy<Value = String> {
    let noise = prop_oneof![
        Just(Vec::new()),
        prop::collection::vec((any::<prop::sample::Index>(), select(NOISE)), 1..4)
    ];
    (compound(), noise).prop_map(|(mut command, noise)| {
        for (at, text) in noise {
            command.insert_str(command.floor_char_boundary(at.index(command.len() + 1)), text);
        }
        command
    })
}

fn installed(program: &str) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|it| it.is_file()).expect(program)
}

fn write_stubs(bin: &Path) {
    let record =
        "r=\"$PWD\u{1f}${0##*/}\"; for a; do r=\"$r\u{1f}$a\"; done; printf '%s\u{1e}' \"$r\" >>\"$RECORD\"";
    let stubs = STUBS.map(|name| match name {
        "cat" => (name, format!("exec {}", installed("cat").display())),
        _ => (name, format!("{record}; [ {name} != no ]")),
    });
    let wrappers = WRAPPERS.map(|name| (name, format!("exec {} \"$@\"", installed(name).display())));
    for (name, script) in stubs.into_iter().chain(wrappers) {
        fs::write(bin.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(bin.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|it| if it.is_dir() { files_in(&it) } else { vec![it] }).collect()
}

#[test]
fn whatever_bash_runs_or_writes_is_among_the_parts() {
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path().canonicalize().unwrap();
    let bin = root.join("bin");
    fs::create_dir(&bin).unwrap();
    write_stubs(&bin);
    let (understood, runs) = (Cell::new(0), Cell::new(0));
    let cases = std::env::var("PROPTEST_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() };
    let check = |command: String| {
        // Each command has its own files, because a job in the background can outlive its shell.
        let [work, record] = ["work", "record"].map(|name| root.join(format!("{name}{}", understood.get())));
        let parts = call_in(work.to_str().unwrap(), &command).parts;
        // `bash FILE` is a part of its own, and runs whatever is in the file.
        if !parts.iter().all(|part| part.is_understood() && part.program != "bash") {
            return Ok(());
        }
        fs::create_dir_all(work.join("sub")).unwrap();
        fs::write(&record, "").unwrap();
        // Noise can break the command that ends a loop, so the run has a time limit.
        let mut bash = Command::new(installed("timeout"));
        bash.arg("2").arg(installed("bash")).args(["-c", &command]).current_dir(&work).stdin(Stdio::null());
        bash.env_clear().env("PATH", &bin).env("HOME", &work).env("RECORD", &record).output().unwrap();

        understood.set(understood.get() + 1);
        for ran in fs::read_to_string(&record).unwrap().split_terminator('\u{1e}') {
            let (dir, words) = ran.split_once('\u{1f}').unwrap();
            let is_seen =
                |part: &Part| part.dir.as_deref() == Some(dir) && part.words.join("\u{1f}") == words;
            prop_assert!(parts.iter().any(is_seen), "bash ran {:?}", ran);
            runs.set(runs.get() + 1);
        }
        for file in files_in(&work) {
            let mut writes = parts.iter().filter(|part| part.program == ">").flat_map(|part| &part.writes);
            prop_assert!(writes.any(|it| Path::new(&path::normalize(it)) == file), "bash wrote {:?}", file);
        }
        Ok(())
    };
    TestRunner::new(config).run(&command(), check).unwrap();
    println!("{} of {cases} commands were understood, and ran {} programs", understood.get(), runs.get());
    assert!(understood.get() > cases / 5 && runs.get() > understood.get(), "too few commands were compared");
}
