//! `askd erase`.

use anyhow::{Result, anyhow, ensure};
use askd_core::api::{AllErased, EraseAll};
use askd_core::model::binding::USER;
use askd_core::present::count;

use super::ask_view::AskView;
use super::layout::Stream;
use super::line::Style;
use super::{asks, drawing, eprint, eprint_sentence, input, print_json_reply, print_sentence, quoted};
use crate::client::{Client, Error};

pub async fn ask(client: &Client, id: &str, yes: bool, json: bool) -> Result<()> {
    let id = asks::resolve(client, id).await?;
    if !yes {
        check_has_person()?;
        eprint(drawing::whole(&AskView::fetch(client, id).await?, Stream::Stderr).gap());
        confirm(
            "This erases the ask's arguments and text, and ends the ask and its grant if they are live.",
        )?;
    }
    let call = client.erase(id);
    if json {
        return print_json_reply(call).await;
    }
    print_sentence(&match call.send().await.map_err(explain)?.replayed {
        true => format!("Ask {id} was erased already."),
        false => format!("Erased ask {id}."),
    })
}

pub async fn user(client: &Client, user: &str, yes: bool, json: bool) -> Result<()> {
    if !yes {
        check_has_person()?;
        confirm(&format!(
            "This erases the arguments, the text and the user's id from every ask whose binding has the user {}, and \
             ends those asks and their grants if they are live.",
            quoted(user)
        ))?;
    }
    let call =
        client.erase_all(&EraseAll { binding: [(USER.to_owned(), user.to_owned())].into_iter().collect() });
    if json {
        return print_json_reply(call).await;
    }
    let AllErased { erased, revoked, grants_revoked } = call.send().await.map_err(explain)?;
    let (erased, asks, grants) =
        (count(erased, "ask"), count(revoked, "ask"), count(grants_revoked, "grant"));
    print_sentence(&format!("Erased {erased}, and ended {asks} and {grants}."))
}

fn check_has_person() -> Result<()> {
    ensure!(input::has_person(), "erasing cannot be undone, so without a terminal it needs --yes");
    Ok(())
}

fn confirm(what_happens: &str) -> Result<()> {
    eprint_sentence(Style::Warning, &format!("{what_happens} It cannot be undone."));
    ensure!(input::confirm("Erase?")?, "nothing was erased");
    Ok(())
}

fn explain(error: Error) -> anyhow::Error {
    match error.is_outcome_unknown() {
        true => anyhow!(error).context("the erasure may be incomplete, and it is safe to repeat"),
        false => error.into(),
    }
}
