//! All the asks that a query selects, as a file that is written while it is sent.

use std::io;
use std::sync::Arc;

use askd_core::api::Code;
use askd_core::model::{Ask, StringEnum as _};
use askd_core::present::ExportFormat;
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use bytes::Bytes;
use futures_util::{StreamExt as _, stream};

use super::{Reply, respond};
use crate::service::{AskQuery, Result, Service, Session};
use crate::share::{self, Account};

/// How often a later page is tried again while its caller is over their share. It is too late for a 429.
const MAX_RETRIES: usize = 20;
const PAGE_ASKS: usize = 500;
const PAGE_BYTES: usize = 512 << 10;

/// The lines of one page, and the query for the next.
async fn page(
    service: &Service,
    session: &Session,
    query: AskQuery,
    keep: impl Fn(&Ask) -> bool,
    format: ExportFormat,
) -> Result<(Bytes, Option<AskQuery>)> {
    let mut page = service.list_asks(session, query.clone()).await?;
    page.items.retain(|full| keep(&full.ask));
    let bytes = page.items.iter().map(|full| full.text.size_bytes()).sum();
    let lines = service.cpu.run(bytes, || {
        page.items.iter().flat_map(|full| format.line(&service.show(full))).collect::<Vec<_>>()
    });
    Ok((share::charge(lines.await.into()), page.next.map(|after| AskQuery { after: Some(after), ..query })))
}

/// Sends those of the query's asks that pass `keep`.
///
/// A failure after the first page breaks the connection, so that nobody takes part of a file for all of it.
pub(crate) async fn export(
    service: Arc<Service>,
    session: Arc<Session>,
    query: AskQuery,
    keep: impl Fn(&Ask) -> bool + Copy + Send + Sync + 'static,
    format: ExportFormat,
) -> Reply {
    let (first, next) =
        page(&service, &session, AskQuery { limit: PAGE_ASKS, max_bytes: PAGE_BYTES, ..query }, keep, format)
            .await?;
    let account = Account::with(|account| account.for_stream());
    let rest = stream::try_unfold(next, move |next| {
        let (service, session) = (service.clone(), session.clone());
        account.for_stream().scope(async move {
            let Some(query) = next else { return Ok(None) };
            let patient = async {
                let mut retries = 0..MAX_RETRIES;
                loop {
                    match page(&service, &session, query.clone(), keep, format).await {
                        Err(problem) if problem.code == Code::TooMany && retries.next().is_some() => {}
                        read => return read,
                    }
                }
            };
            let read = session.outdated.run_until_cancelled(patient).await;
            read.and_then(Result::ok).map(Some).ok_or_else(|| io::Error::other("an export failed"))
        })
    });
    let body = Body::from_stream(stream::iter([Ok(format.header().into()), Ok(first)]).chain(rest));
    let mut response = respond(StatusCode::OK, format.content_type(), body);
    let attachment = HeaderValue::try_from(format!("attachment; filename=\"asks.{}\"", format.as_str()));
    response.headers_mut().extend(attachment.ok().map(|value| (header::CONTENT_DISPOSITION, value)));
    Ok(response)
}
