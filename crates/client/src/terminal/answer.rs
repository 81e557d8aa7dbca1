//! `askd approve` and `askd deny`, and the parts of answering that `askd watch` shares.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use askd_core::api::{Ask, Code, NewAnswer};
use askd_core::json::JsonText;
use askd_core::model::{Decision, Digest, GrantTerms, Kind, Selection, State, StringEnum as _};
use askd_core::present::{self, Question, Tally, View};
use serde::Deserialize;

use super::ask_view::{AskView, summary};
use super::layout::{Layout, Stream};
use super::line::{Line, Style};
use super::{asks, choices, drawing, editor, eprint, eprint_sentence, ids, input, now, print, print_json};
use crate::client::{Client, Error};

/// The flags of `askd approve` and `askd deny`.
#[derive(Default)]
pub struct Options {
    pub reason: Option<String>,
    pub grant: Option<GrantTerms>,
    /// The number of the choice that the grant covers, counted from 1.
    pub covers: Option<u8>,
    pub for_session: bool,
    pub mode: Option<String>,
    /// The digest that the ask must have.
    pub digest: Option<String>,
    pub edit: bool,
    pub arguments_file: Option<PathBuf>,
    /// Choices for the ask's questions, each as `HEADER=CHOICE`.
    pub answers: Vec<String>,
    /// Whether to show the ask and wait for a yes, if there is a person at the terminal.
    pub confirm: bool,
    pub json: bool,
}

pub async fn run(client: &Client, id: &str, decision: Decision, mut options: Options) -> Result<()> {
    #[derive(Deserialize)]
    struct Exact {
        ask: JsonText,
    }

    let ask = AskView::fetch(client, asks::resolve(client, id).await?).await?;
    let digest = options.digest.as_deref().map_or(Ok(ask.shown_digest), |given| check_digest(&ask, given))?;
    let confirm = options.confirm && input::has_person();
    if decision == Decision::Approve && !confirm && options.digest.is_none() {
        asks::check_short_id_is_unique(client, id, &ask).await?;
        // The person may have read the ask before it was edited, and a digest that is fetched now would not show that.
        let is_unseen = ask.state == State::Pending && options.arguments_file.is_none() && !options.edit;
        if let Some(by) = ask.editor().filter(|_| is_unseen) {
            bail!(
                "{by} has edited ask {}, so it cannot be approved unseen; give the --digest that `askd show` prints",
                ask.short_id()
            );
        }
    }
    // In the other cases the server decides, because repeating one's own answer is not an error.
    if ask.state != State::Pending && (confirm || options.edit) {
        return Err(too_late(&ask));
    }
    if let Some(terms) = &mut options.grant {
        ask.check_grant(terms.scope)?;
        let choices = client.grant_choices(ask.id).send().await?.items;
        terms.pattern =
            choices.get(usize::from(options.covers.unwrap_or(1)) - 1).map(|it| it.pattern.clone());
        if let Some(number) =
            options.covers.filter(|_| terms.pattern.is_none() && ask.state == State::Pending)
        {
            bail!("this ask offers no grant with the number {number}; `askd show` lists the choices");
        }
    }
    let arguments = match &options.arguments_file {
        Some(path) => Some(editor::read_arguments(path)?),
        None if options.edit => Some(editor::edit(&ask, ask.current().0).await?),
        None => None,
    };
    let own_edit = arguments.clone().filter(|edited| options.edit && edited != ask.current().0);
    let keep_edit = |error| match &own_edit {
        Some(edited) => editor::keep(edited, &error),
        None => error,
    };

    let Options { reason, grant, mode, .. } = options;
    let for_session = options.for_session.then_some(true);
    let mut answer =
        NewAnswer { reason, grant, mode, arguments, for_session, ..NewAnswer::new(decision, digest) };
    complete(&ask, &mut answer, &options.answers, confirm).map_err(keep_edit)?;
    let call = client.answer(ask.id, &answer);
    if options.json {
        let reply = call.read_as::<Exact>().send().await.map_err(|error| keep_edit(explain(error)))?;
        return print_json(&reply.ask);
    }
    let reply = call.send().await.map_err(|error| keep_edit(explain(error)))?;
    let mut layout = Layout::streaming(Stream::Stdout);
    layout.line(confirmation(&answer, &reply.ask));
    if !confirm {
        drawing::edit_and_grant(&mut layout, &ask, &answer);
    }
    print(&layout)
}

fn check_digest(ask: &AskView, given: &str) -> Result<Digest> {
    // Once an edit is approved, the original digest is accepted too, so that its editor can repeat the command.
    let is_known =
        |digest: &Digest| *digest == ask.shown_digest || (*digest == ask.digest && ask.editor().is_none());
    Digest::parse(&given.to_ascii_lowercase()).filter(is_known).ok_or_else(|| {
        let edited = ask.editor().map(|by| format!(", because {by} has edited it")).unwrap_or_default();
        anyhow!("the digest of ask {} does not match --digest{edited}", ask.short_id())
    })
}

/// Adds the answers to the ask's questions. With `confirm`, it also shows the ask and waits for a yes.
fn complete(ask: &AskView, answer: &mut NewAnswer, flags: &[String], confirm: bool) -> Result<()> {
    if confirm {
        let mut layout = drawing::whole(ask, Stream::Stderr);
        if answer.arguments.is_some() || answer.grant.is_some() {
            drawing::edit_and_grant(layout.gap(), ask, answer);
        }
        eprint(layout.gap());
    }
    match &ask.form {
        View::Questions(questions) if answer.decision == Decision::Approve => {
            answer.answers = Some(match confirm && flags.is_empty() {
                true => prompt_for_answers(questions)?,
                false => choices::from_flags(questions, flags)?,
            });
        }
        _ => ensure!(flags.is_empty(), "--answer cannot be used, because this ask is not a question"),
    }
    if confirm && !input::confirm("Approve?")? {
        bail!("nothing was sent, and the ask is still pending");
    }
    Ok(())
}

fn prompt_for_answers(questions: &[Question]) -> Result<Vec<Selection>> {
    let mut answers = Vec::new();
    while let Some(question) = questions.get(answers.len()) {
        eprint(Layout::new().section("question", [Line::of(Style::Strong, &question.header)]));
        match choices::from_typing(question, &input::read_line(choices::prompt(question))?) {
            Ok(selection) => answers.push(selection),
            Err(error) => eprint_sentence(Style::Bad, &error.to_string()),
        }
    }
    Ok(answers)
}

/// Turns the failure to send an answer into a message that says whether the answer was recorded.
pub(super) fn explain(error: Error) -> anyhow::Error {
    if error.is_outcome_unknown() {
        return anyhow!(error)
            .context("the answer may or may not have been recorded, and it is safe to repeat");
    }
    let Some(problem) = error.problem() else { return error.into() };
    match (problem.code, &problem.ask) {
        (Code::AlreadyDecided | Code::Expired, Some(ask)) => too_late(ask),
        (Code::DigestMismatch, Some(ask)) if ask.proposed.is_some() => anyhow!(
            "ask {} has been edited since it was shown, so your answer was not recorded; read it again",
            ids::short(ask.id)
        ),
        (code, _) => anyhow!("the answer was refused ({}): {}", code.as_str(), problem.detail),
    }
}

fn too_late(ask: &Ask) -> anyhow::Error {
    anyhow!("it is too late: ask {} {}", ids::short(ask.id), present::ending_of_reply(ask, now()))
}

/// What an answer did to the ask, such as "Approved 1f0f3a11: shell rm -rf build".
pub(super) fn confirmation(sent: &NewAnswer, ask: &Ask) -> Line {
    let id = ids::short(ask.id);
    if ask.state == State::Pending {
        let needed = Tally::of_reply(ask).needed().unwrap_or_default();
        return Line::of(Style::Warning, "Recorded")
            .and(Style::Plain, &format!(", and {id} is still pending. {needed}"));
    }
    let (style, verb) = match sent.decision {
        Decision::Approve if ask.kind == Kind::Question => (Style::Good, "Answered"),
        Decision::Approve => (Style::Good, "Approved"),
        Decision::Deny => (Style::Bad, "Denied"),
    };
    let start = Line::of(style, verb).and(Style::Plain, &format!(" {id}"));
    match ask.answer.as_ref().and_then(|answer| answer.arguments.as_ref()) {
        Some(_) if sent.arguments.is_some() => start.and(Style::Plain, " with your edit"),
        Some(_) => start.and(Style::Plain, " as edited"),
        None => {
            let summary = summary(ask.kind, &ask.action.name, ask.current().0);
            start.and(Style::Plain, ": ").and(Style::Strong, &ask.action.name).pad(1).then(summary)
        }
    }
}
