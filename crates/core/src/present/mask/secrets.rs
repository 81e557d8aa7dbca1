//! Finds the secrets in a text, by their format or by the name that they are assigned to. Where it is unclear how far a
//! secret extends, it takes too much rather than too little.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

/// Patterns for the secrets that can be recognised by their format. The secret is the first group, or else the whole
/// match.
const FORMATS: &[&str] = &[
    // These match private keys. An edit can hold only the start or the end of one.
    r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY.*?(?:-----END [A-Z0-9 ]*-----|\z)",
    r"[A-Za-z0-9+/=\s]+-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----",
    r"(?s)PuTTY-User-Key-File-.*",
    // These match tokens with a known prefix. The short prefixes also occur inside ordinary words, so they must be at
    // the start of a word.
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|whsec_|shp(?:at|ca|pa|ss)_|do[opr]_v1_|dckr_pat_|GOCSPX-|pypi-AgE|AGE-SECRET-KEY-)[A-Za-z0-9_+/=-]{10,}",
    r"(?-u:\b)(?:sk-|ya29\.|hv[sb]\.|SG\.)[A-Za-z0-9_.-]{20,}",
    r"(?-u:\b)(?:askd|askd_login|npm|hf|gsk|sbp)_[A-Za-z0-9]{30,}",
    r"A[KS]IA[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{35}|[sr]k_(?:live|test)_[A-Za-z0-9]{20,}",
    // This matches a JSON Web Token or a Telegram bot's token.
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_.-]{8,}|[0-9]{8,10}:AA[A-Za-z0-9_-]{30,}",
    r"(?-u:\b)[Bb]earer +([A-Za-z0-9_.~+/=-]{16,})",
    // These match secrets in URLs. Digits followed by a slash are a port, not a password.
    r"://[^\s:/]*:([0-9]*[^\s0-9/]\S*|[0-9]+)@",
    r"://([A-Za-z0-9_-]{20,})(?::[^\s/@]*)?@",
    r":([^\s:]+)@(?:tcp|unix)\(",
    r#"(?i)[?&](?:key|sig|[a-z-]*signature)=([^\s&"']+)"#,
    r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9_/-]+)",
    // These match passwords in SQL and in a .netrc file.
    r#"(?i)(?:password|identified\s+by)\s+((?:'[^']*'|"[^"]*")+)"#,
    r"login\s+\S+\s+password\s+(\S+)",
];

/// How far a value extends if it is not in quotes.
#[derive(Clone, Copy)]
enum Extent {
    Word,
    Line,
}

/// Patterns that assign a value to a name. The first group is the name, and the value follows the match.
const ASSIGNMENTS: &[(&str, Extent)] = &[
    // This matches `TOKEN=…` and `--password=…`.
    (r#"([A-Za-z][A-Za-z0-9_.-]*)[\\"'\]]*="#, Extent::Word),
    // This matches `Authorization: …`, `"password": …` and `secret = …`.
    (r#"([A-Za-z][A-Za-z0-9_.-]*)[\\"'\]]*(?:[ \t]*(?::=?|=>)|[ \t]+=+|=[ \t])[ \t]*"#, Extent::Line),
    // This matches `--password …` and `aws configure set aws_secret_access_key …`.
    (r"(?:(?-u:\B)--?|(?-u:\b)(?:set|ENV) +_?)([A-Za-z][A-Za-z0-9_.-]*)(?:[ \t]|\\\r?\n)+", Extent::Word),
    (r"<([A-Za-z][A-Za-z0-9_.-]*)>", Extent::Line),
    // This matches `name: DB_PASSWORD` followed by `value: …`, as in a manifest.
    (r#"name[\\"']*:[ \t\\"']*([A-Za-z][A-Za-z0-9_.-]*)[\s\\"',+-]+value[\\"']*:[ \t]*"#, Extent::Line),
];

/// Options that take a password only in some programs. They count in a text that names one of those. The value follows
/// the first group, or else the whole match.
const OPTIONS: &[(&[&str], &str)] = &[
    // A password follows a `:` and a cookie follows a `=`, so a plain word, as in `git push -u origin`, holds neither.
    (
        &["curl"],
        r"(\s(?:-[a-zA-Z]*[uU] +|-[ub] *|--(?:proxy-)?user(?:=| +)))[A-Za-z0-9_./-]*[^A-Za-z0-9_./\s;-]",
    ),
    (&["mysql", "mariadb"], r"\s-p"),
    (&["sshpass", "docker login", "podman login", "az login", "mongo"], r"\s-p *"),
    (&["redis-cli"], r"\s-a +"),
];

/// A name denotes a secret if any of its words ends in one of these, as in `PGPASSWORD` and `secret_key_base`.
const SECRET_WORDS: &[&str] = &[
    "authorization",
    "cookie",
    "cookies",
    "credential",
    "credentials",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "passwords",
    "secret",
    "secrets",
    "token",
];
/// A name also denotes a secret if its last word is one of these.
const SECRET_LAST_WORDS: &[&str] = &["auth", "cvc", "cvv", "otp", "pass", "passin", "passout", "pw", "pwd"];
/// A name also denotes a secret if it has one of these followed by `key`, as in `API_KEY_PROD`.
const SECRET_KEY_KINDS: &[&str] = &[
    "access",
    "account",
    "api",
    "app",
    "auth",
    "client",
    "encryption",
    "license",
    "master",
    "private",
    "signing",
    "ssh",
    "subscription",
];
/// A name that ends in one of these only describes a secret, as `password_file` does.
const DESCRIBING_WORDS: &[&str] =
    &["arn", "count", "dir", "file", "length", "limit", "name", "path", "stdin", "ttl", "type"];

struct Patterns {
    formats: Vec<Regex>,
    assignments: Vec<(Regex, Extent)>,
    options: Vec<(&'static [&'static str], Regex)>,
    /// Matches one shell word at the start of a text. A quote that is never closed takes the rest of the text.
    word: Regex,
    /// Matches the rest of a line, or a YAML block scalar.
    line: Regex,
    /// Matches a value that is empty, a boolean or a variable. The first group is the variable's name.
    no_value: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let compile = |pattern: &str| Regex::new(pattern).expect("the patterns are constants");
    let quoted = r#""(?:[^"\\]|\\.)*"?|'[^']*'?|\\".*?(?:\\"|\z)"#;
    Patterns {
        formats: FORMATS.iter().map(|pattern| compile(pattern)).collect(),
        assignments: ASSIGNMENTS.iter().map(|&(pattern, extent)| (compile(pattern), extent)).collect(),
        options: OPTIONS.iter().map(|&(programs, pattern)| (programs, compile(pattern))).collect(),
        word: compile(&format!(
            r"(?s)\A(?:\$?(?:{quoted})(?:{quoted}|\\.|[^\s,;)}}\]&|])*|(?:=(?:{quoted})|\\.|\S)*)"
        )),
        line: compile(r"\A(?:[|>][+-]?(?:\s*\n[+-]?[ \t].*)+|[^\r\n]*)"),
        no_value: compile(
            r#"\A["']?(?:(?:Bearer|Basic|token) +)?(?:\$\{?([A-Za-z_]+|[A-Z][A-Z0-9]*_[A-Z0-9_]+)\}?|[Tt]rue|[Ff]alse|null|None)?["']?[,;]?\z"#,
        ),
    }
});

/// Returns the byte ranges of the secrets, in order and without overlaps.
pub(super) fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::from_iter(PATTERNS.formats.iter().flat_map(|format| spans(format, text)));
    for (assignment, extent) in &PATTERNS.assignments {
        let named = assignment.captures_iter(text).filter_map(|it| {
            let (name, start) = (it.get_group(1)?.range(), it.get_group(0)?.end);
            // `token::parse` is a path, and in `--password --verbose` there is no value.
            let is_no_assignment = text[start..].starts_with(':') && text[..start].ends_with(':')
                || text[start..].starts_with('-') && text[name.end..start].trim().is_empty();
            (is_secret_name(&text[name.clone()]) && !is_no_assignment).then_some((name, start))
        });
        add_values(&mut found, text, named, *extent);
    }
    for (programs, option) in &PATTERNS.options {
        if programs.iter().any(|program| text.contains(program)) {
            let options = spans(option, text).map(|option| (option.clone(), option.end));
            add_values(&mut found, text, options, Extent::Word);
        }
    }
    merged(found)
}

/// Returns the range of each match's first group, or else of the whole match.
fn spans(pattern: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    pattern.captures_iter(text).filter_map(|it| Some(it.get_group(1).or(it.get_group(0))?.range()))
}

/// Sorts the ranges, and joins those that touch or overlap.
pub(super) fn merged(mut found: Vec<Range<usize>>) -> Vec<Range<usize>> {
    found.retain(|range| !range.is_empty());
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

/// Adds the range of each named value to `found`. Each item of `named` is a name's range and the offset where its value
/// starts.
fn add_values(
    found: &mut Vec<Range<usize>>,
    text: &str,
    named: impl Iterator<Item = (Range<usize>, usize)>,
    extent: Extent,
) {
    let mut covered = 0;
    for (name, start) in named {
        // Reading each of many nested values to its end would take quadratic time.
        if start < covered {
            continue;
        }
        let end = value_end(text, name, start, extent);
        if is_value(&text[start..end]) {
            found.push(start..end);
            covered = end;
        }
    }
}

fn value_end(text: &str, name: Range<usize>, start: usize, extent: Extent) -> usize {
    const QUOTES: [char; 2] = ['"', '\''];
    let end_of = |pattern: &Regex, from: usize| from + pattern.find(&text[from..]).map_or(0, |it| it.end());
    if text[start..].trim_start_matches('\\').starts_with(QUOTES) {
        return end_of(&PATTERNS.word, start);
    }
    // The name and the value can be in one pair of quotes, as in -H 'Authorization: Bearer …'.
    let before = text[..name.start].trim_end_matches('-');
    let end = match extent {
        _ if before.ends_with(QUOTES) && !text[name.end..start].contains(QUOTES) => {
            end_of(&PATTERNS.word, before.len() - 1).max(start)
        }
        Extent::Word => end_of(&PATTERNS.word, start),
        Extent::Line => end_of(&PATTERNS.line, start),
    };
    end - usize::from(text[start..end].ends_with(QUOTES))
}

/// Whether `value` may be an actual secret. A variable such as `$API_TOKEN` is not one. A variable with an ordinary
/// name could be a password that begins with `$`, so it counts.
fn is_value(value: &str) -> bool {
    let mut groups = PATTERNS.no_value.create_captures();
    PATTERNS.no_value.captures(value, &mut groups);
    !groups.is_match() || groups.get_group(1).is_some_and(|name| !is_secret_name(&value[name.range()]))
}

/// Whether a value under this name is a secret, in any of the spellings `api_key`, `apiKey` and `X-API-Key`.
pub(super) fn is_secret_name(name: &str) -> bool {
    let mut spaced = String::new();
    for (before, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if before.is_ascii_lowercase() && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    let words: Vec<_> = spaced.split_whitespace().collect();
    let Some(last) = words.last().filter(|last| !DESCRIBING_WORDS.contains(last)) else { return false };
    let mut joined = String::new();
    let names_a_key = words.iter().any(|word| {
        joined.push_str(word);
        let kind = joined.strip_suffix("key").or(joined.strip_suffix("keys"));
        kind.is_some_and(|kind| SECRET_KEY_KINDS.iter().any(|secret| kind.ends_with(secret)))
    });
    words.iter().any(|word| SECRET_WORDS.iter().any(|secret| word.ends_with(secret)))
        // PWD is the working directory.
        || (SECRET_LAST_WORDS.contains(last) && name != "PWD")
        || names_a_key
        // In an environment variable, such as STRIPE_KEY, any key is a secret.
        || name.ends_with("_KEY")
}
