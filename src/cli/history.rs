//! `askd search` and `askd erase`.

use anyhow::Result;
use askd_client::terminal::{erase, search};
use askd_core::model::time::parse_instant;
use askd_core::model::{self, Decision, Order, State, Timestamp};
use askd_core::present::ExportFormat;

use super::args::{ADMIN, Common, Listing, PERSON, enum_parser};

#[derive(clap::Args)]
pub(super) struct Search {
    /// Find the asks that have all of these whole words in their title or arguments, in any letter case
    words: Vec<String>,
    /// Include only what this person decided, voted for or granted. For a rule, give policy:RULE
    #[arg(long, value_name = "NAME")]
    answered_by: Option<String>,
    /// Include only this decision
    #[arg(long, value_parser = enum_parser::<Decision>())]
    decision: Option<Decision>,
    /// Include only this state
    #[arg(long, value_parser = enum_parser::<State>())]
    state: Option<State>,
    /// Include only asks made from this date in UTC or this time on, such as 2026-03-01 or 2026-03-01T09:30:00Z
    #[arg(long, value_name = "DATE", value_parser = |text: &str| parse_instant(text, false))]
    since: Option<Timestamp>,
    /// Include only asks made up to the end of this date in UTC, or before this time
    #[arg(long, value_name = "DATE", value_parser = |text: &str| parse_instant(text, true))]
    until: Option<Timestamp>,
    /// Print at most this many asks
    #[arg(long, value_name = "COUNT", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Export every ask that is found to standard output, as CSV or as JSON lines
    #[arg(long, value_parser = enum_parser::<ExportFormat>(), conflicts_with_all = ["json", "limit"])]
    format: Option<ExportFormat>,
    #[command(flatten)]
    listing: Listing,
}

impl Search {
    pub(super) async fn run(self) -> Result<()> {
        let Self { words, answered_by, decision, state, since, until, limit, format, listing } = self;
        let text = (!words.is_empty()).then(|| words.join(" "));
        let wanted = model::Search { text, answered_by, decision, since, until, mine: false };
        let call =
            listing.common.server.client(PERSON)?.search(&wanted, &listing.filter(), state, Order::Newest);
        match format {
            Some(format) => search::export(call, format).await,
            None => search::list(call, limit as usize, listing.common.json).await,
        }
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").args(["id", "user"]).required(true))]
pub(super) struct Erase {
    /// Erase the ask with this id
    id: Option<String>,
    /// Erase every ask that has this user in its binding
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: Option<String>,
    /// Skip the confirmation. Without a terminal, this flag is required
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    common: Common,
}

impl Erase {
    pub(super) async fn run(self) -> Result<()> {
        let client = self.common.server.client(ADMIN)?;
        match self.user {
            Some(user) => erase::user(&client, &user, self.yes, self.common.json).await,
            None => erase::ask(&client, &self.id.unwrap_or_default(), self.yes, self.common.json).await,
        }
    }
}
