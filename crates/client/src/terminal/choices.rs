//! Turning what a person typed into the answers to questions, or a plan's mode.

use anyhow::{Context as _, Result, bail, ensure};
use askd_core::model::Selection;
use askd_core::present::Question;

use super::quoted;

/// Reads each question's choices from flags of the form `HEADER=CHOICE`. The server checks that they fit.
pub(super) fn from_flags(questions: &[Question], flags: &[String]) -> Result<Vec<Selection>> {
    let mut chosen = vec![Vec::new(); questions.len()];
    for flag in flags {
        // A header may hold `=` itself, so the longest one that fits is meant.
        let split = |(at, question): (usize, &Question)| {
            Some((at, flag.strip_prefix(question.header.as_str())?.strip_prefix('=')?))
        };
        let found = questions.iter().enumerate().filter_map(split).min_by_key(|(_, choice)| choice.len());
        let (at, choice) = found.with_context(|| {
            let headers: Vec<_> = questions.iter().map(|question| quoted(&question.header)).collect();
            format!("--answer must be HEADER=CHOICE, and the headers are {}", headers.join(", "))
        })?;
        chosen[at].push(choice.to_owned());
    }
    if let Some((question, _)) = questions.iter().zip(&chosen).find(|(_, choices)| choices.is_empty()) {
        bail!("the question {} needs an answer: give --answer HEADER=CHOICE", quoted(&question.header));
    }
    Ok(questions.iter().zip(chosen).map(|(question, selected)| selection(question, selected)).collect())
}

fn selection(question: &Question, selected: Vec<String>) -> Selection {
    Selection { header: question.header.clone(), selected, note: None }
}

pub(super) fn prompt(question: &Question) -> &'static str {
    match (question.options.is_empty(), question.multi_select, question.allow_other) {
        (true, ..) => "Your answer: ",
        (_, false, false) => "A number: ",
        (_, false, true) => "A number, or your own words: ",
        (_, true, false) => "Numbers, such as 1,3: ",
        (_, true, true) => "Numbers, such as 1,3, or your own words: ",
    }
}

/// Reads what a person typed in reply to [`prompt`].
pub(super) fn from_typing(question: &Question, typed: &str) -> Result<Selection> {
    Ok(selection(question, parse_choices(question, typed.trim())?))
}

fn parse_choices(question: &Question, typed: &str) -> Result<Vec<String>> {
    ensure!(!typed.is_empty(), "This question needs an answer.");
    let count = question.options.len();
    let label = |word| numbered(&question.options, word).map(|option| option.label.clone());
    let words = typed.split([',', ' ']).filter(|word| !word.is_empty());
    match words.map(label).collect::<Option<Vec<_>>>().filter(|labels| !labels.is_empty()) {
        Some(labels) if labels.len() > 1 && !question.multi_select => bail!("Choose just one."),
        Some(labels) if (1..labels.len()).any(|at| labels[..at].contains(&labels[at])) => {
            bail!("Give each number once.")
        }
        Some(labels) => Ok(labels),
        None if !question.allow_other => bail!("Choose from 1 to {count}."),
        None if count == 0 || !is_numeric(typed) => Ok(vec![typed.to_owned()]),
        None => match typed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(own) => Ok(vec![own.to_owned()]),
            None => bail!("Choose from 1 to {count}, or put a number of your own in \"quotes\"."),
        },
    }
}

/// Whether the text has digits and no letters, and so was probably meant as the numbers of options.
fn is_numeric(typed: &str) -> bool {
    typed.chars().any(char::is_numeric) && !typed.chars().any(char::is_alphabetic)
}

/// The item that is shown with this number.
pub(super) fn numbered<'a, T>(items: &'a [T], typed: &str) -> Option<&'a T> {
    items.get(typed.trim().parse::<usize>().ok()?.checked_sub(1)?)
}
