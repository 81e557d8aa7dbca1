//! Tests conditions against CEL's definition and against exact arithmetic.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::call::{Call, Programs};
use crate::json;
use crate::policy::tests::{now, request};

const ARGUMENTS: &str = r#"{"path": "/tmp/é.txt", "n": 5, "x": 2.5, "none": null, "on": true, "a-b": 1,
    "tags": ["a", "b"], "items": [{"price": 10}, {"price": 30.5}], "nested": {"deep": {"n": 1.0}},
    "id": 9007199254740993, "max": 18446744073709551615, "huge": 1e400, "long": 100.00000000000000001}"#;

fn compile(source: &str) -> Result<Expression, CompileError> {
    with_deep_stack(|| Expression::compile(source, Purpose::Condition, &mut PatternBudget::default()))
        .expect("it does not panic")
}

/// Evaluates a condition in which `$` stands for `action.arguments`.
fn run(source: &str, arguments: &str) -> Result<bool, String> {
    let source = source.replace("$.", "action.arguments.");
    let condition = compile(&source).unwrap_or_else(|error| panic!("{source}: {error:?}"));
    let (request, arguments) = (request(&[("user", "ada")]), json::parse(arguments, 64).unwrap());
    let call = Call::new(&request, &arguments, Programs::built_in());
    condition
        .holds(&Input::new(&request, arguments, &call, now()), &Json::Null, &mut Fuel::new(100_000))
        .map_err(|error| error.to_string())
}

#[test]
fn times_and_durations_work_as_cel_specifies() {
    for source in [
        "now == timestamp('2026-03-07T00:30:00+01:00') && int(now) == 1772839800 && timestamp(1772839800) == now",
        "now.getFullYear() == 2026 && now.getMonth() == 2 && now.getDate() == 6 && now.getDayOfMonth() == 5",
        "now.getDayOfWeek() == 5 && now.getDayOfYear() == 64 && now.getHours() == 23 && now.getMinutes() == 30",
        "now.getDayOfWeek('Asia/Tokyo') == 6 && now.getHours('-08:00') == 15 && now.getMinutes('+05:45') == 15",
        // Daylight saving time starts there on 8 March.
        "now.getHours('America/New_York') == 18 && (now + duration('48h')).getHours('America/New_York') == 19",
        "now - timestamp('2026-03-06T22:00:00Z') == duration('1.5h') && duration('1h') + now > now - duration('0')",
        "duration('1h30m').getMinutes() == 90 && duration('-1m') < duration('1ms') && string(duration('1m1.5s')) == '61.5s'",
        "string(now) == '2026-03-06T23:30:00Z' && timestamp($.at) < now && type(now) == type(timestamp($.at))",
    ] {
        assert_eq!(run(source, r#"{"at": "2020-01-01T00:00:00.5Z"}"#), Ok(true), "{source}");
    }
    for source in ["timestamp($.at) < now", "now.getHours($.at) > 0", "now + duration('87600000h') > now"] {
        assert!(run(source, r#"{"at": "soon"}"#).is_err(), "{source}");
    }
    for source in [
        "now > 5",
        "now.getHours('Mars/Olympus') > 0",
        "timestamp('today') < now",
        "duration('1 fortnight') == now",
    ] {
        assert!(compile(source).is_err(), "{source}");
    }
}

#[test]
fn ordinary_cel_holds_and_its_negation_does_not() {
    for source in [
        "action.name == 'shell' && kind == 'approval' && agent == 'bot' && binding.user == 'ada'",
        "action['name'] == 'shell' && action.arguments['a-b'] == 1 && $.`a-b` == 1 && binding['us' + 'er'] == 'ada'",
        "has($.n) && has($.none) && !has($.other) && has(binding.user) && !has(binding.team)",
        "!has(action.effect) && action.effect == null && action.effect != 'read' && size(action) == 2",
        "'user' in binding && !('team' in binding) && 'a' in $.tags && !(1 in $.tags) && 5.0 in [4, $.n]",
        "size($.path) == 10 && $.tags.size() == 2 && size($.nested) == 1 && size('') == 0",
        "$.path.startsWith('/tmp/') && $.path.endsWith('.txt') && $.path.contains('é') && !$.path.contains('..')",
        r"$.path.matches('^/tmp/[^/]+$') && matches($.path, r'\.txt') && !$.path.matches('^tmp')",
        r"'a 1'.matches(r'^\w\s\d$') && !'٣'.matches(r'\d') && !'é'.matches(r'[\w.]') && 'érm'.matches(r'\brm\b')",
        r"'ab'.matches(r'a\Bb') && 'a\\d'.matches(r'a\\d') && '<'.matches(r'\<') && 'RM'.matches('(?i)rm')",
        "$.items.all(i, i.price > 5) && $.items.exists(i, i.price > 30) && $.items.exists_one(i, i.price == 10)",
        "[].all(i, false) && ![].exists(i, true) && ![1, 1].exists_one(i, i == 1) && binding.all(k, k == 'user')",
        "$.items.map(i, i.price * 2) == [20, 61] && [1, 2, 3].filter(i, i > 1) == [2, 3]",
        "[1, 2, 3].map(i, i != 2, i + 1) == [2, 4] && [[1], [2]].all(i, i.all(j, [j].exists(i, i == j)))",
        "[1].all(action, action == 1) && ($.on ? 'a' : 1 / 0) == 'a' && (false ? 1 / 0 : 2) == 2",
        "1 + 2 * 3 == 7 && 7 / 2 == 3 && -7 % 3 == -1 && 7.0 / 2.0 == 3.5 && 2u + 3u == 5u && -$.n == -5",
        "'a' + 'b' == 'ab' && $.tags + [1] == ['a', 'b', 1] && $.tags[1] == 'b' && {1: 'a', 'k': 2}[1u] == 'a'",
        "$.n > 4.5 && $.x < 3 && $.n == 5.0 && $.n == 5u && -1 < 0u && -0.5 < 0 && $.n * 1.5 == 7.5",
        "'a' < 'b' && 'é' > 'z' && false < true && $.n != '5' && $.none == null && $.n != null",
        "int('42') == 42 && int(-2.9) == -2 && uint(2) == 2u && double('2.5') == $.x && double(2) == 2.0",
        "string($.n) == '5' && string($.x) == '2.5' && string(true) == 'true' && bool('true') && dyn(1) == 1.0",
        "type($.n) == int && type($.x) == double && type($.path) == string && type($.tags) == list",
        "$.nested == {'deep': {'n': 1}} && $.nested != {'deep': {}} && 'RM É'.lowerAscii() == 'rm É'",
        "($.other > 1 || true) && (true || $.other > 1) && !($.other > 1 && false) && !(false && $.other)",
        "[0, 1].exists(i, 1 / i == 1) && ![0, 1].all(i, 1 / i == 2) // a comment",
        "$.id == 9007199254740993 && $.id != 9007199254740992 && $.id > 9007199254740992.0 && $.id - 1 < $.id",
        "$.max == 18446744073709551615u && $.max > 9223372036854775807 && $.max < 1e20 && has($.huge)",
    ] {
        assert_eq!(run(source, ARGUMENTS), Ok(true), "{source}");
        assert_eq!(run(&format!("!({source}\n)"), ARGUMENTS), Ok(false), "{source}");
    }
}

#[test]
fn a_class_holds_what_it_does_in_re2() {
    for (class, members) in [
        ("[;&&||]", "&;|"),
        ("[a~~b]", "ab~"),
        ("[+--]", "+,-"),
        ("[[a]", "[a"),
        ("[][]", "[]"),
        ("[]-a]", "]^a"),
        (r"[\d-a]", "-5a"),
        (r"[\x61-\x{62}-]", "-ab"),
        (r"[\pL-&]", "&-abcé"),
        (r"[[:digit:]\]&&]", "&5]"),
        (r"[^]\w&&[:punct:]]", "é"),
    ] {
        let holds = |it: &char| run(&format!("'{it}'.matches(r'^{class}$')"), "{}").unwrap();
        assert_eq!("&+,-5;[]^abc|~é".chars().filter(holds).collect::<String>(), members, "{class}");
    }
}

#[test]
fn patterns_that_are_slow_to_compile_are_refused_beforehand() {
    for class in [r"[a\S]", r"\p{Any}", r"[ -\x{10FFFF}]", "[a[:^digit:]]"] {
        let error = compile(&format!("agent.matches(r'(?i)({}){{0}}')", class.repeat(257))).unwrap_err();
        assert!(error.message.contains("too large together"), "{class}: {error:?}");
    }
}

#[test]
fn a_number_that_is_slow_to_read_costs_more() {
    let search = |number: &str| {
        let arguments = format!(r#"{{"list": [{}]}}"#, [number; 50].join(","));
        run("$.list.exists(a, 1 in $.list)", &arguments)
    };
    assert_eq!(search("7.25"), Ok(false));
    assert_eq!(search(&format!("7.{}", "0".repeat(300))), Err(EvalError::OutOfFuel.to_string()));
}

#[test]
fn a_condition_that_has_no_answer_fails_and_says_why() {
    for (source, why) in [
        ("$.other > 1", "reads \"other\""),
        ("binding.team == 'a' || false", "reads \"team\""),
        ("true && has($.other.deep)", "reads \"other\""),
        ("binding[$.path] == 'a'", "a key that is not there"),
        ("$.tags[2] == 'a' || $.tags[-1] == 'a' || $.tags[0.5] == 'a'", "does not have"),
        ("$.path", "got a string where"),
        ("$.none || false", "got null where"),
        ("$.path > 1", "> to a string and an int"),
        ("$.tags.contains('a')", "contains to a list"),
        ("$.n.all(i, true)", "a loop to an int"),
        ("[0, 1].exists_one(i, 1 / i == 1)", "by zero"),
        ("$.x / 0.0 > 1", "by zero"),
        ("9223372036854775807 + $.n > 0", "overflowed"),
        ("0u - 1u > 0u", "overflowed"),
        ("int(1e19) > 0", "overflowed"),
        ("uint(-0.5) == 0u", "overflowed"),
        ("-9223372036854775808 % -1 == 0", "overflowed"),
        ("int($.path) > 0 || uint('-0') == 0u", "convert"),
        ("$.tags in {'a': 1} || $.none in binding", "in to a list and a map"),
        ("double('NaN') > 0.0 || double('100.00000000000000001') <= 100", "convert"),
        ("{'a': 1, 'a': 2}.a == 1", "twice"),
        ("$.long <= 100", "exactly"),
        ("$.long == 100.0", "exactly"),
        ("$.long != 100", "exactly"),
        ("$.long in [100]", "exactly"),
        ("[$.long] == [100]", "exactly"),
        ("int($.long) == 100", "exactly"),
        ("$.huge > 1", "exactly"),
        ("double($.id) == 9007199254740992.0", "exactly"),
        ("$.id + 0.5 > 1", "exactly"),
        ("1e30 + 1.0 > 1e30", "exactly"),
    ] {
        let outcome = run(source, ARGUMENTS);
        assert!(outcome.as_ref().is_err_and(|error| error.contains(why)), "{source}: {outcome:?}");
        assert!(!format!("{outcome:?}").contains("tmp"), "{source} quotes the ask");
    }
}

#[test]
fn a_mistake_is_refused_at_its_place() {
    // In each case, `^` marks where the error should be reported.
    for (marked, why) in [
        ("^title == 'a'", "\"title\" is not known"),
        ("'é' == agent &&\n  ^metadata.safe", "\"metadata\" is not known"),
        ("action.^title == 'a'", "action has no \"title\""),
        ("has(action.^args.x)", "action has no \"args\""),
        ("agent.^name == 'a'", "a string has no field"),
        ("agent.^startswith('a')", "no function \"startswith\""),
        ("^timestamp('2020') == 1", "this is not a timestamp"),
        ("[1].all(i, true) && ^i == 1", "\"i\" is not known"),
        ("action.name ^= 'a'", "expected '=='"),
        ("agent == ^“a”", "only ASCII"),
        ("agent ==^", "found the end, but expected expression"),
        ("agent == 'a' ^and true", "found 'and'"),
        ("1 ^+ 1", "expected a bool"),
        ("binding.user ^== 7", "a string and an int"),
        ("binding.level ^in [1, 2]", "a string in a list that has none"),
        ("size(agent) ^in ['1']", "an int in a list that has none"),
        ("agent.matches(^'(?x)a b')", "no flag x"),
        (r"agent.matches(^r'[+-\d]')", "not valid"),
        ("kind ^== 'aproval'", "never \"aproval\""),
        ("action.effect ^in ['read', 'delete']", "never \"delete\""),
        ("agent.matches(^'(')", "unclosed group"),
        ("agent.matches(^agent)", "written out"),
        ("agent.matches(^'(a{999}){999}')", "too large"),
        ("action.arguments.n < ^100.00000000000000001", "exactly"),
        ("action.arguments.n < ^99999999999999999999", "invalid int"),
    ] {
        let error = compile(&marked.replace('^', "")).expect_err(marked);
        assert!(error.message.contains(why), "{marked}: {error:?}");
        assert_eq!(Some(error.offset), marked.find('^'), "{marked}: {error:?}");
    }
}

#[test]
fn the_deepest_conditions_that_fit_a_rule_are_refused_without_overflowing_the_stack() {
    for (before, after) in [
        ("[", "]"),
        ("(1+", ")"),
        ("", "+1"),
        ("", ".a"),
        ("", ".size()"),
        ("", "[0]"),
        ("a?b:", ""),
        ("!-", ""),
    ] {
        let times = 4090 / (before.len() + after.len());
        let error = compile(&format!("{}agent{}", before.repeat(times), after.repeat(times))).unwrap_err();
        assert!(error.message.contains("deep") || before == "a?b:", "{before} {after}: {error:?}");
    }
    assert_eq!(run(&format!("{}true", "false || ".repeat(450)), "{}"), Ok(true));
    assert_eq!(run(&format!("0{} == 60", " + 1".repeat(60)), "{}"), Ok(true));
}

#[test]
fn work_and_memory_are_bounded_and_no_alternative_hides_that() {
    let arguments = format!(r#"{{"list": [{}0], "text": "{}"}}"#, "0,".repeat(999), "a".repeat(200_000));
    for source in [
        "$.list.all(a, $.list.all(b, a == b))".to_owned(),
        "$.list.exists(a, $.text.contains('b'))".to_owned(),
        "$.list.exists(a, 1 in $.list)".to_owned(),
        "[1, 2, 3].exists(a, $.text.matches('b'))".to_owned(),
        format!("size(['aaaaaaaa']{}) == 0", ".map(s, s + s)".repeat(40)),
        format!("[0]{}.all(a, a == a)", ".map(a, [a, a])".repeat(40)),
    ] {
        let outcome = run(&format!("{source} || true"), &arguments);
        assert_eq!(outcome, Err(EvalError::OutOfFuel.to_string()), "{source}");
    }
}

/// Generates a decimal in one of several notations, with its value in units of 10^-18.
fn decimals() -> impl Strategy<Value = (String, i128)> {
    let wholes = prop::sample::select(vec![0, 100, 1 << 53, i128::from(i64::MAX), i128::from(u64::MAX)]);
    let fractions =
        prop::sample::select(vec![0, 0, 1, 10i128.pow(17), 5 * 10i128.pow(17), 10i128.pow(18) - 1]);
    (wholes, 0..3i128, fractions, any::<bool>(), any::<bool>()).prop_map(
        |(whole, more, fraction, minus, dot)| {
            let units = (whole + more) * 10i128.pow(18) + fraction;
            let digits =
                if dot { format!("{}.{fraction:018}", whole + more) } else { format!("{units}e-18") };
            if minus { (format!("-{digits}"), -units) } else { (digits, units) }
        },
    )
}

const PIECES: [&str; 32] = [
    "action",
    ".arguments",
    ".n",
    ".tags",
    "binding",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    "?",
    ":",
    "&&",
    "||",
    "!",
    "-",
    "==",
    " in ",
    "1",
    "0.5",
    "'é'",
    "\"",
    "\\",
    "é",
    ".all(i,",
    ".map(i,",
    "i",
    "has(",
    "true",
    "\n",
];

proptest! {
    #![proptest_config(Config { cases: 1000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn numbers_compare_exactly_or_not_at_all((a, left) in decimals(), (b, right) in decimals()) {
        let arguments = format!(r#"{{"a": {a}, "b": {b}}}"#);
        let is_easy = |units: i128| units % 10i128.pow(17) == 0 && units.abs() < 10i128.pow(21);
        for (source, truth) in [("$.a < $.b", left < right), ("$.a == $.b", left == right)] {
            match run(source, &arguments) {
                Ok(answer) => prop_assert_eq!(answer, truth),
                Err(why) => prop_assert!(why.contains("exactly") && !(is_easy(left) && is_easy(right))),
            }
        }
    }

    #[test]
    fn a_short_decimal_is_read_as_a_long_one_is(spelling in r"-?(0|[1-9][0-9]{0,12})\.0{0,6}[0-9]{1,8}") {
        let quick = number::Number::read(&spelling, &mut Fuel::new(100)).unwrap();
        prop_assert_eq!(format!("{quick:?}"), format!("{:?}", number::Number::of_json(&spelling)));
    }

    #[test]
    fn spellings_that_share_a_digest_share_an_outcome((spelling, _) in decimals()) {
        let arguments = format!(r#"{{"a": {spelling}}}"#);
        let canonical = json::parse(&arguments, 2).unwrap().canonical();
        let source = "$.a / 2 == 50 || type($.a) == double";
        prop_assert_eq!(run(source, &arguments), run(source, &canonical));
    }

    #[test]
    fn any_text_is_refused_at_a_place_within_it_or_runs(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 1..9)) {
        let source = pieces.concat();
        match compile(&source) {
            Ok(_) => drop(run(&source, ARGUMENTS)),
            Err(error) => prop_assert!(source.is_char_boundary(error.offset) && !error.message.is_empty()),
        }
    }
}
