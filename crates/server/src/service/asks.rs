//! Requesting, reading, answering, withdrawing and erasing asks.

use std::sync::Arc;
use std::time::Duration;

use askd_core::api::{
    AllCancelled, AllErased, AllRevoked, AskChanged, CancelAll, EraseAll, NewAnswer, NewAsk, Requested,
    RevokeAll,
};
use askd_core::model::binding::USER;
use askd_core::model::edit;
use askd_core::model::{
    AskId, Caller, Edit, Filter, FullAsk, GrantId, GrantTerms, Refusal, Remarks, Scope, Search, State, Term,
};
use askd_core::policy::Routing;
use askd_core::rules::{AnswerCommand, Erasure, Operation, RequestCommand, Withdrawal};
use uuid::Uuid;

use super::access::{Admin, Agent, Answerer, Operator};
use super::wait::Wait;
use super::{AskQuery, Page, Result, Service, Session, TracedAsk};

/// Refuses an end user who has sent any of these fields.
fn refuse_end_user<const N: usize>(caller: &Caller, fields: [(&'static str, bool); N]) -> Result<()> {
    match fields.into_iter().find(|(_, is_given)| *is_given && caller.end_user.is_some()) {
        Some((name, _)) => Err(Refusal::NotForEndUsers(name).into()),
        None => Ok(()),
    }
}

impl Service {
    /// Creates an ask. The second result is true if the ask existed already.
    pub(crate) async fn request(&self, agent: &Agent, mut new: NewAsk) -> Result<(Requested, bool)> {
        let (caller, bytes) = (&agent.caller, new.action.size_bytes());
        let consumption = match new.consume.take() {
            Some(consume) => Some(self.consumption(consume.attempt.as_deref()).await?),
            None => None,
        };
        let new =
            self.cpu.run(bytes, || new.into_command(&caller.name, Uuid::now_v7(), &self.limits)).await?;
        let operation = |routing| Operation::Request(RequestCommand { routing, consumption, ..new.clone() });
        let (done, full) = self
            .accepted_one(self.execute_routed(caller, &new.request, &new.text.arguments, operation).await?)?;
        let receipt = match done.consumed {
            true => Some(self.signer.receipt(&caller.workspace_name, &full.ask).await?),
            false => None,
        };
        Ok((Requested { ask: self.show(&full), receipt }, done.replayed))
    }

    pub(crate) async fn ask(&self, session: &Session, id: AskId) -> Result<FullAsk> {
        let full = self.store.ask(&session.caller, id).await?.inspect(TracedAsk::note);
        Ok(session.caller.view(full.ok_or(Refusal::NotFound)?))
    }

    /// Returns the ask once it is no longer pending, or after `time`.
    pub(crate) async fn wait_for_ask(&self, session: &Session, id: AskId, time: Duration) -> Result<FullAsk> {
        let mut wait = Wait::begin(self, session, id, time);
        loop {
            let full = self.ask(session, id).await?;
            let Some(expires) = wait.continues_until(&full) else { return Ok(full) };
            drop(full);
            wait.for_change(expires, std::future::pending()).await?;
        }
    }

    pub(crate) async fn list_asks(&self, session: &Session, query: AskQuery) -> Result<Page<FullAsk>> {
        let (caller, search) = (&session.caller, &query.search);
        // These would test text that an end user may not read.
        refuse_end_user(
            caller,
            [("q", search.text.is_some()), ("answered_by", search.answered_by.is_some())],
        )?;
        let query = AskQuery { filter: caller.narrow(query.filter), ..query };
        let Page { items, next } = match query.search == Search::default() {
            true => self.store.list_asks(caller.workspace, &query).await?,
            false => Box::pin(self.store.search_asks(caller, query)).await?,
        };
        Ok(Page { items: items.into_iter().map(|full| caller.view(full)).collect(), next })
    }

    /// Checks an answer against what was asked, routes its edit if it has one, and records it.
    pub(crate) async fn answer(&self, answerer: &Answerer, id: AskId, new: NewAnswer) -> Result<AskChanged> {
        let for_staff = [
            ("arguments", new.arguments.is_some()),
            ("grant", new.grant.is_some()),
            ("for_session", new.for_session == Some(true)),
            ("on_behalf_of", new.on_behalf_of.is_some()),
        ];
        refuse_end_user(&answerer.caller, for_staff)?;
        let NewAnswer {
            decision,
            reason,
            digest: seen,
            on_behalf_of,
            arguments,
            answers,
            mode,
            grant,
            for_session,
        } = new;
        let mut grant = grant.or(for_session.filter(|it| *it).map(|_| GrantTerms::new(Scope::Session)));
        let cover = match &mut grant {
            Some(terms) => Box::pin(self.grant_cover(answerer, id, decision, terms)).await?,
            None => None,
        };
        let is_wide = cover.as_ref().is_some_and(|it| it.pattern.is_wide());
        let remarks = Remarks { reason, on_behalf_of, answers, mode, grant, other_grants: Vec::new() };
        let mut edited = None;
        if edit::depends_on_text(&remarks, arguments.as_ref()) {
            let asked = Box::pin(self.ask(answerer, id)).await?;
            let bytes =
                asked.text.size_bytes() + arguments.as_ref().map_or(0, |edited| edited.as_str().len());
            let edit = self.cpu.run(bytes, || edit::check_against(&asked, &remarks, arguments)).await?;
            edited = edit.map(|edit| (edit, asked.ask.request));
        }
        let answer = AnswerCommand {
            id,
            decision,
            seen,
            remarks,
            edit: None,
            grant_id: GrantId(Uuid::now_v7()),
            cover,
        };
        let Some((edit, request)) = edited else {
            let mut executed =
                self.store.execute(&answerer.caller, Operation::Answer(Box::new(answer))).await?;
            executed.asks = executed.asks.into_iter().map(|full| answerer.caller.view(full)).collect();
            let changed = self.changed(executed)?;
            if is_wide {
                // The answer is committed, so a failure here only leaves those asks to a person.
                let _ = Box::pin(self.approve_waiting(answerer, &changed.ask)).await;
            }
            return Ok(changed);
        };
        let operation = |routing: Arc<Routing>| {
            Operation::Answer(Box::new(AnswerCommand {
                edit: Some(Edit { route: routing.route.clone(), ..edit.clone() }),
                ..answer.clone()
            }))
        };
        self.changed(
            Box::pin(self.execute_routed(&answerer.caller, &request, &edit.arguments, operation)).await?,
        )
    }

    pub(crate) async fn cancel(&self, agent: &Agent, id: AskId) -> Result<AskChanged> {
        self.changed(self.store.execute(&agent.caller, Operation::Withdraw(Withdrawal::Cancel, id)).await?)
    }

    pub(crate) async fn revoke(&self, operator: &Operator, id: AskId) -> Result<AskChanged> {
        self.changed(self.store.execute(&operator.caller, Operation::Withdraw(Withdrawal::Revoke, id)).await?)
    }

    pub(crate) async fn cancel_all(&self, agent: &Agent, matching: CancelAll) -> Result<AllCancelled> {
        let filter = Filter::default().and_binding(&matching.binding);
        let done =
            self.store.execute_matching(&agent.caller, filter, &State::LIVE, Operation::CancelAll).await?;
        Ok(AllCancelled { cancelled: done.asks_withdrawn })
    }

    /// Erases an ask's text, and that of the grant that it made. Both are revoked first if they are live.
    pub(crate) async fn erase(&self, admin: &Admin, id: AskId) -> Result<AskChanged> {
        let (done, asks) = self
            .accepted(self.store.execute(&admin.caller, Operation::Erase(vec![id], Erasure::Text)).await?)?;
        let ask = self.show(asks.first().ok_or(Refusal::NotFound)?);
        self.erase_from_index(admin).await;
        Ok(AskChanged { ask, replayed: done.replayed })
    }

    /// Erases the asks that match. If the filter names a user, it erases their id too.
    pub(crate) async fn erase_all(&self, admin: &Admin, matching: EraseAll) -> Result<AllErased> {
        let filter = Filter::default().and_binding(&matching.binding);
        let what = if matching.binding.get(USER).is_some() { Erasure::TextAndUser } else { Erasure::Text };
        let done = self
            .store
            .execute_matching(&admin.caller, filter, &[], |ids| Operation::Erase(ids, what))
            .await?;
        self.erase_from_index(admin).await;
        Ok(AllErased {
            erased: done.asks_erased,
            revoked: done.asks_withdrawn,
            grants_revoked: done.grants_revoked,
        })
    }

    /// Takes the hashes of erased words out of the search index. If that fails, a background task does it later.
    async fn erase_from_index(&self, admin: &Admin) {
        let _ = self.store.catch_up_index(admin.caller.workspace).await;
    }

    pub(crate) async fn revoke_all(&self, operator: &Operator, matching: RevokeAll) -> Result<AllRevoked> {
        let of_agent = Filter::default().and(matching.agent.map(Term::Agent));
        let operation =
            Operation::RevokeMatching(matching.binding.iter().fold(of_agent, Filter::and_binding));
        let (done, _) = self.accepted(self.store.execute(&operator.caller, operation).await?)?;
        Ok(AllRevoked { revoked: done.asks_withdrawn, grants_revoked: done.grants_revoked })
    }
}
