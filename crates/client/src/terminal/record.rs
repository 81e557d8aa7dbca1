//! Reading the API's replies without rounding an agent's numbers.

use anyhow::{Context as _, Result};
use askd_core::json::Json;
use askd_core::model::ask::State;
use askd_core::model::binding::Binding;
use askd_core::model::request::Kind;
use askd_core::model::string_enum::StringEnum;
use askd_core::present::{self, AnswerSummary, Shown, Stage};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;
use uuid::Uuid;

use super::line::{Line, Style};
use super::{ids, quoted};
use crate::client::{self, Client, NOT_ASKD};

/// An object in a reply.
#[derive(Clone, Copy)]
pub(super) struct Record<'a>(pub(super) &'a Json<'a>);

impl<'a> Record<'a> {
    /// An object within, unless it is `null`.
    pub(super) fn part(self, key: &str) -> Option<Self> {
        self.0.get(key).filter(|part| matches!(part, Json::Object(_))).map(Self)
    }

    pub(super) fn optional(self, key: &str) -> Option<&'a str> {
        self.0.get(key)?.as_str()
    }

    pub(super) fn text(self, key: &str) -> Result<&'a str> {
        self.optional(key).context(NOT_ASKD)
    }

    /// Those of an array, if there is one.
    pub(super) fn items(self, key: &str) -> &'a [Json<'a>] {
        self.0.get(key).and_then(Json::as_array).unwrap_or_default()
    }

    pub(super) fn texts(self, key: &str) -> Vec<&'a str> {
        self.items(key).iter().filter_map(Json::as_str).collect()
    }

    pub(super) fn word<W: StringEnum>(self, key: &str) -> Result<W> {
        W::parse(self.text(key)?).with_context(|| format!("this askd is too old to know the server's {key}"))
    }

    pub(super) fn id(self) -> Result<Uuid> {
        Uuid::try_parse(self.text("id")?).context(NOT_ASKD)
    }

    pub(super) fn time(self, key: &str) -> Result<OffsetDateTime> {
        OffsetDateTime::parse(self.text(key)?, &Rfc3339).context(NOT_ASKD)
    }

    pub(super) fn binding(self) -> Result<Binding> {
        self.0.get("binding").cloned().and_then(Binding::from_json).context(NOT_ASKD)
    }

    /// The edit that awaits more approvals, or the answer that approved one. Each has `arguments` and a `digest`.
    pub(super) fn edit(self) -> Option<Self> {
        self.part("proposed").or(self.part("answer").filter(|answer| answer.part("arguments").is_some()))
    }

    /// Its action's name and arguments. After an edit, those are the edited ones.
    pub(super) fn action(self) -> Result<(&'a str, &'a Json<'a>)> {
        let action = self.part("action").context(NOT_ASKD)?;
        Ok((action.text("name")?, self.edit().unwrap_or(action).0.get("arguments").context(NOT_ASKD)?))
    }

    /// Its action on one line.
    pub(super) fn summary(self, kind: Kind) -> Result<Line> {
        let (name, arguments) = self.action()?;
        Ok(summary(kind, name, arguments))
    }

    /// Of an answer or a vote: ` for "u-7" 5s ago, saying "Fine."`
    pub(super) fn circumstances(self) -> String {
        let mut words = String::new();
        words.extend(self.optional("on_behalf_of").map(|name| format!(" for {}", quoted(name))));
        words.extend(self.time("at").ok().map(|at| format!(" {} ago", since(at))));
        words.extend(self.optional("reason").map(|reason| format!(", saying {}", quoted(reason))));
        words
    }

    /// Of an ask that is no longer pending, or a `resolved` frame. It follows a subject: "was denied by ops 5s ago."
    pub(super) fn fate(self) -> String {
        let stage = match (self.part("answer"), self.0.get("votes").and_then(Json::as_array)) {
            (Some(_), _) => Stage::Approved,
            (None, Some([])) => Stage::Unanswered,
            (None, Some(_)) => Stage::Voted,
            (None, None) => Stage::Pending,
        };
        let answered = self.answered().unwrap_or("is no longer pending".into());
        let expired = self.word("cause").ok().map(|cause| format!(" {}", present::expiry(cause, stage)));
        format!("{answered}.{}", expired.unwrap_or_default())
    }

    fn answered(self) -> Option<String> {
        let answer = self.part("answer")?;
        let verdict = AnswerSummary {
            decision: answer.word("decision").ok()?,
            via: answer.word("via").ok()?,
            by: answer.optional("by")?,
            voters: self.voters(),
            is_edited: answer.part("arguments").is_some(),
            editor: None,
            has_answers: !answer.items("answers").is_empty(),
        };
        let circumstances = if verdict.is_joint() { String::new() } else { answer.circumstances() };
        Some(format!("was {} {}{circumstances}", verdict.how().to_lowercase(), verdict.who()))
    }
}

pub(super) fn summary(kind: Kind, name: &str, arguments: &Json<'_>) -> Line {
    let summary = present::summary(kind, name, arguments);
    Line::of(Style::Plain, &summary.text).and(Style::Warning, if summary.more { " …" } else { "" })
}

pub(super) fn since(then: OffsetDateTime) -> String {
    present::duration((OffsetDateTime::now_utc() - then).whole_seconds().try_into().unwrap_or(0))
}

pub(super) fn until(then: OffsetDateTime) -> String {
    present::duration((then - OffsetDateTime::now_utc()).whole_seconds().try_into().unwrap_or(0))
}

/// What a list shows of an ask.
#[derive(Clone)]
pub(super) struct Brief {
    pub(super) id: Uuid,
    pub(super) agent: String,
    pub(super) name: String,
    pub(super) summary: Line,
    /// What a policy or an edit has to do with it: "1 of 2 from finance, edited".
    pub(super) progress: Option<String>,
    /// See [`Record::count`].
    pub(super) count: Option<String>,
    pub(super) created_at: OffsetDateTime,
    pub(super) expires_at: OffsetDateTime,
}

impl Brief {
    pub(super) fn read(ask: Record<'_>) -> Result<Self> {
        let progress = [
            ask.tally(|it| it.brief()),
            ask.part("proposed").map(|_| "edited".to_owned()),
            ask.route().and_then(|route| route.error).map(|_| "rule failed".to_owned()),
        ];
        Ok(Self {
            progress: progress.into_iter().flatten().reduce(|all, next| format!("{all}, {next}")),
            count: ask.count(),
            id: ask.id()?,
            agent: ask.text("requested_by")?.to_owned(),
            name: ask.action()?.0.to_owned(),
            summary: ask.summary(ask.word("kind")?)?,
            created_at: ask.time("created_at")?,
            expires_at: ask.time("expires_at")?,
        })
    }

    /// Agent, time left, approvals if the list has a column for them, action and summary.
    pub(super) fn cells(&self, with_progress: bool) -> Vec<Line> {
        let progress = || Line::of(Style::Warning, self.progress.as_deref().unwrap_or_default());
        [Line::of(Style::Plain, &self.agent).clip(16), Line::of(Style::Plain, &until(self.expires_at))]
            .into_iter()
            .chain(with_progress.then(progress))
            .chain([Line::of(Style::Strong, &self.name).clip(20), self.summary.clone()])
            .collect()
    }
}

pub(super) struct Ask {
    pub(super) brief: Brief,
    pub(super) kind: Kind,
    pub(super) state: State,
    /// That of the action that is shown.
    pub(super) digest: String,
    pub(super) binding: Binding,
    pub(super) editable: bool,
    pub(super) shown: Shown,
    pub(super) json: Json<'static>,
}

impl Ask {
    pub(super) fn read(json: Json<'_>) -> Result<Self> {
        let ask = Record(&json);
        let (kind, (name, arguments)) = (ask.word("kind")?, ask.action()?);
        Ok(Self {
            brief: Brief::read(ask)?,
            kind,
            state: ask.word("state")?,
            digest: ask.edit().unwrap_or(ask).text("digest")?.to_owned(),
            binding: ask.binding()?,
            editable: json.get("editable") == Some(&Json::Bool(true)),
            shown: present::action(kind, name, arguments),
            json: json.into_owned(),
        })
    }

    pub(super) async fn fetch(client: &Client, id: Uuid) -> Result<Self> {
        Self::read(client::parse(&client.get_patiently(&format!("/v1/asks/{id}")).await?)?)
    }

    pub(super) fn record(&self) -> Record<'_> {
        Record(&self.json)
    }

    pub(super) fn arguments(&self) -> &Json<'_> {
        self.record().action().map_or(&Json::Null, |(_, arguments)| arguments)
    }

    /// The arguments that the agent sent.
    pub(super) fn requested(&self) -> &Json<'_> {
        self.json.get("action").and_then(|action| action.get("arguments")).unwrap_or(&Json::Null)
    }

    /// Who proposed the edit that is shown in their place, unless it has been approved.
    pub(super) fn editor(&self) -> Option<&str> {
        self.record().part("proposed")?.optional("by")
    }

    pub(super) fn short_id(&self) -> String {
        ids::short(self.brief.id)
    }
}
