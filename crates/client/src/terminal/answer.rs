//! `askd approve` and `askd deny`, and the sending of any answer.

use std::io::{self, Write as _};
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use askd_core::json::Json;
use askd_core::model::answer::Decision;
use askd_core::model::ask::State;
use askd_core::model::binding::SESSION;
use askd_core::model::grant::{GrantTerms, Scope};
use askd_core::model::request::Kind;
use askd_core::model::string_enum::StringEnum as _;
use askd_core::present::{self, Question, View};

use super::line::{Line, Style};
use super::record::{Ask, Record};
use super::{Sheet, asks, choices, drawing, editor, is_attended, print, print_json, remark};
use crate::client::{self, Client, Failure, NOT_ASKD, Problem};

#[derive(Clone)]
pub struct Reply {
    pub decision: Decision,
    pub reason: Option<String>,
    pub grant: Option<GrantTerms>,
    pub mode: Option<String>,
    pub arguments: Option<Json<'static>>,
    pub answers: Option<Json<'static>>,
}

/// How a command line goes about its [`Reply`].
#[derive(Default)]
pub struct Options {
    /// The ask must have this digest.
    pub digest: Option<String>,
    pub edit: bool,
    pub arguments_file: Option<PathBuf>,
    /// Each is `HEADER=CHOICE`.
    pub answers: Vec<String>,
    /// Show the ask and wait for a yes, if there is a person to ask.
    pub confirm: bool,
    pub json: bool,
}

impl Reply {
    pub fn new(decision: Decision) -> Self {
        Self { decision, reason: None, grant: None, mode: None, arguments: None, answers: None }
    }

    /// Sends it with the digest of `ask`, so that it can answer nothing else. Gives the answered ask.
    pub(super) async fn send(&self, client: &Client, ask: &Ask) -> Result<Ask> {
        let grant = self.grant.map(|terms| {
            Json::object([
                ("scope", Json::string(terms.scope.as_str())),
                ("ttl_seconds", Json::integer(terms.ttl_seconds)),
                ("max_uses", terms.max_uses.map_or(Json::Null, Json::integer)),
            ])
        });
        let body = Json::object([
            ("decision", Json::string(self.decision.as_str())),
            ("digest", Json::string(ask.digest.as_str())),
            ("reason", Json::string_or_null(self.reason.as_ref())),
            ("mode", Json::string_or_null(self.mode.as_ref())),
            ("grant", grant.unwrap_or(Json::Null)),
            ("arguments", self.arguments.clone().unwrap_or(Json::Null)),
            ("answers", self.answers.clone().unwrap_or(Json::Null)),
        ]);
        let path = format!("/v1/asks/{}/answer", ask.brief.id);
        let body = client.post(&path, &body).await.map_err(|error| explain(error, ask))?;
        Ask::read(client::parse(&body)?.get("ask").context(NOT_ASKD)?.clone())
    }

    /// What it would do beyond a plain approval.
    pub(super) fn draw(&self, sheet: &mut Sheet, ask: &Ask) {
        if let Some(edited) = &self.arguments {
            drawing::edit(sheet, ask, edited);
        }
        if let Some(terms) = self.grant {
            let covers = present::grant_covers(terms.scope, &ask.brief.agent, &ask.brief.name, &ask.binding);
            let lasts = present::grant_lasts(terms.ttl_seconds, terms.max_uses);
            sheet.section("grant", [Line::of(Style::Warning, &covers), Line::of(Style::Plain, &lasts)]);
        }
    }
}

/// So that nobody is asked to confirm a grant that cannot be given.
pub(super) fn check_grant(ask: &Ask, scope: Scope) -> Result<()> {
    ensure!(ask.kind == Kind::Approval, "a {} cannot be granted", ask.kind.as_str());
    ensure!(ask.editor().is_none(), "an edited action cannot be granted");
    ensure!(
        ask.record().route().is_none_or(|route| route.is_plain()),
        "the policy says who must approve this ask, so it cannot be granted"
    );
    ensure!(
        scope == Scope::Always || ask.binding.get(SESSION).is_some(),
        "this ask's binding has no session, so it cannot be granted for one"
    );
    Ok(())
}

fn explain(error: anyhow::Error, ask: &Ask) -> anyhow::Error {
    let Some(problem) = Problem::of(&error).filter(|problem| problem.code != "unavailable") else {
        return match Failure::of(&error) {
            Some(Failure::Unreachable(_)) | None => error,
            Some(_) => {
                error.context("the answer may or may not have been recorded, and it is safe to repeat")
            }
        };
    };
    match (problem.code.as_str(), problem.ask.as_ref().and_then(|now| now.parse().ok())) {
        ("already_decided" | "expired", Some(now)) => too_late(ask, Record(&now)),
        ("digest_mismatch", Some(now)) if Record(&now).part("proposed").is_some() => anyhow!(
            "ask {} has been edited since it was shown, so your answer was not recorded; read it again",
            ask.short_id()
        ),
        (code, _) => anyhow!("the answer was refused ({code}): {}", problem.detail),
    }
}

fn too_late(ask: &Ask, now: Record<'_>) -> anyhow::Error {
    anyhow!("too late: ask {} {}", ask.short_id(), now.fate())
}

/// "Approved 1f0f3a11: shell rm -rf build"
pub(super) fn done(reply: &Reply, ask: &Ask) -> Line {
    if ask.state == State::Pending {
        let needed = ask.record().tally(|it| it.needed()).unwrap_or_default();
        return Line::of(Style::Warning, "Recorded")
            .and(Style::Plain, &format!(", and {} is still pending. {needed}", ask.short_id()));
    }
    let (style, verb) = match reply.decision {
        Decision::Approve if ask.kind == Kind::Question => (Style::Good, "Answered"),
        Decision::Approve => (Style::Good, "Approved"),
        Decision::Deny => (Style::Bad, "Denied"),
    };
    let start = Line::of(style, verb).and(Style::Plain, &format!(" {}", ask.short_id()));
    match ask.record().part("answer").and_then(|answer| answer.part("arguments")) {
        Some(_) if reply.arguments.is_some() => start.and(Style::Plain, " with your edit"),
        Some(_) => start.and(Style::Plain, " as edited"),
        None => start
            .and(Style::Plain, ": ")
            .and(Style::Strong, &ask.brief.name)
            .pad(1)
            .then(ask.brief.summary.clone()),
    }
}

pub async fn run(client: &Client, id: &str, mut reply: Reply, options: Options) -> Result<()> {
    let mut ask = asks::find(client, id).await?;
    if let Some(digest) = &options.digest {
        // Repeating the approval of an edit is no error either.
        let requested = ask.record().optional("digest").filter(|_| ask.editor().is_none());
        let edited = ask.editor().map(|by| format!(": {by} has edited it")).unwrap_or_default();
        ensure!(
            requested
                .into_iter()
                .chain([ask.digest.as_str()])
                .any(|known| digest.eq_ignore_ascii_case(known)),
            "ask {} has another digest than --digest{edited}",
            ask.short_id()
        );
        ask.digest = digest.to_ascii_lowercase();
    }
    let confirm = options.confirm && is_attended();
    if reply.decision == Decision::Approve && !confirm && options.digest.is_none() {
        asks::check_unmistakable(client, id, &ask).await?;
        // The person may have read it before the edit, and a digest that is fetched now would not tell.
        let is_unseen = ask.state == State::Pending && options.arguments_file.is_none() && !options.edit;
        if let Some(by) = ask.editor().filter(|_| is_unseen) {
            bail!(
                "{by} has edited ask {}, so it cannot be approved unseen; give the --digest that `askd show` prints",
                ask.short_id()
            );
        }
    }
    // Otherwise the server decides, since a repeat of one's own answer is no error.
    if ask.state != State::Pending && (confirm || options.edit) {
        return Err(too_late(&ask, ask.record()));
    }
    if let Some(terms) = reply.grant {
        check_grant(&ask, terms.scope)?;
    }
    if let Some(path) = &options.arguments_file {
        reply.arguments = Some(editor::read_arguments(path)?);
    } else if options.edit {
        reply.arguments = Some(editor::edit(&ask, ask.arguments()).await?);
    }

    let sent = confirm_and_send(client, &ask, &mut reply, &options.answers, confirm).await;
    let answered = sent.map_err(|error| match &reply.arguments {
        Some(edited) if options.edit && edited != ask.arguments() => editor::keep(edited, &error),
        _ => error,
    })?;
    if options.json {
        return print_json(&answered.json);
    }
    let mut sheet = Sheet::new();
    sheet.line(done(&reply, &answered));
    if !confirm {
        reply.draw(&mut sheet, &ask);
    }
    print(&sheet)
}

async fn confirm_and_send(
    client: &Client,
    ask: &Ask,
    reply: &mut Reply,
    answers: &[String],
    confirm: bool,
) -> Result<Ask> {
    if confirm {
        let mut sheet = drawing::whole(ask);
        if reply.arguments.is_some() || reply.grant.is_some() {
            reply.draw(sheet.gap(), ask);
        }
        remark(sheet.gap());
    }
    match &ask.shown.view {
        View::Questions(questions) if reply.decision == Decision::Approve => {
            reply.answers = Some(match confirm && answers.is_empty() {
                true => interview(questions)?,
                false => choices::from_flags(questions, answers)?,
            });
        }
        _ => ensure!(answers.is_empty(), "--answer is for a question, and this ask is not one"),
    }
    if confirm && !matches!(read_line("Approve? [y/N] ")?.trim().to_lowercase().as_str(), "y" | "yes") {
        bail!("nothing was sent, and the ask is still pending");
    }
    reply.send(client, ask).await
}

fn interview(questions: &[Question]) -> Result<Json<'static>> {
    let mut chosen = Vec::new();
    while let Some(question) = questions.get(chosen.len()) {
        remark(Sheet::new().section("question", [Line::of(Style::Strong, &question.header)]));
        match choices::from_typing(question, &read_line(choices::prompt(question))?) {
            Ok(choices) => chosen.push(choices),
            Err(error) => remark(Sheet::new().line(Line::of(Style::Bad, &error.to_string()))),
        }
    }
    Ok(choices::to_json(questions, chosen))
}

fn read_line(prompt: &str) -> Result<String> {
    // What was typed before the question was shown is no answer to it.
    let _ = nix::sys::termios::tcflush(io::stdin(), nix::sys::termios::FlushArg::TCIFLUSH);
    io::stderr().write_all(prompt.as_bytes())?;
    let mut line = String::new();
    ensure!(io::stdin().read_line(&mut line)? > 0, "the input ended, so nothing was sent");
    Ok(line)
}
