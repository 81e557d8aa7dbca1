//! Converts an ask's route and votes to and from columns. The deciding vote is not stored among the votes, because it
//! is the answer.

use std::borrow::Cow;

use askd_core::json;
use askd_core::model::{Answer, Ask, Kind, Proposal, Then, VoidVote, Vote};
use serde::{Deserialize, Serialize};

use super::Result;
use super::columns::read_json;

#[derive(Default, Serialize, Deserialize)]
struct Ballot<'a> {
    votes: Cow<'a, [Vote]>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    void: Cow<'a, [VoidVote]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proposal: Option<Proposal>,
}

fn earlier_votes(ask: &Ask) -> &[Vote] {
    &ask.votes[..ask.votes.partition_point(|vote| vote.seq.is_some())]
}

pub(super) fn ballot(ask: &Ask) -> Option<String> {
    let ballot = Ballot {
        votes: earlier_votes(ask).into(),
        void: (&ask.void_votes).into(),
        proposal: ask.proposal.clone(),
    };
    (!ballot.votes.is_empty() || !ballot.void.is_empty() || ballot.proposal.is_some())
        .then(|| json::to_string(&ballot))
}

pub(super) fn read(
    ballot: Option<&str>,
    answer: Option<&Answer>,
) -> Result<(Vec<Vote>, Vec<VoidVote>, Option<Proposal>)> {
    let Ballot { votes, void, proposal } = ballot.map(read_json).transpose()?.unwrap_or_default();
    let mut votes = votes.into_owned();
    votes.extend(answer.and_then(Vote::deciding));
    Ok((votes, void.into_owned(), proposal))
}

/// The voters' names, one on each line, because a statement cannot unnest an array of arrays. No name has a line break.
pub(super) fn voters(ask: &Ask) -> Option<String> {
    let names: Vec<_> = earlier_votes(ask).iter().map(|vote| vote.by.as_str()).collect();
    (!names.is_empty()).then(|| names.join("\n"))
}

pub(super) fn route(ask: &Ask) -> Option<String> {
    ask.route.as_deref().map(json::to_string)
}

pub(super) fn approvals_needed(ask: &Ask) -> Option<i16> {
    match ask.route.as_ref().map(|route| &route.then) {
        Some(Then::Deny) => None,
        Some(Then::Allow) if ask.request.kind == Kind::Approval => Some(0),
        _ => Some(ask.needs().total().into()),
    }
}
