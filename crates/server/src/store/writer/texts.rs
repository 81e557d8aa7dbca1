//! Keeps the text that each reply needs at hand, so that nothing has to be read after the commit.
//!
//! A batch loads only small asks with their text. A command about a large one is sent back unrun, and its caller reads
//! the text outside the lock, within its own share of memory.

use std::collections::HashMap;
use std::sync::Arc;

use askd_core::json::JsonText;
use askd_core::model::{Ask, AskId, Text};
use askd_core::rules::{Change, Command, Operation, WorkingSet};

use super::queue::Job;
use crate::store::{Result, SMALL_ASK_BYTES, StoreError};

pub(super) type Texts = HashMap<AskId, Arc<Text>>;

/// Whether two states of an ask have the same text, which only an edit or an erasure changes.
fn has_same_text(one: &Ask, other: &Ask) -> bool {
    (&one.proposal, one.digest_to_approve(), one.erased_at)
        == (&other.proposal, other.digest_to_approve(), other.erased_at)
}

/// Adds the texts that the job has brought, or refuses it if its reply would need any other.
pub(super) fn prepare(set: &WorkingSet, texts: &mut Texts, job: &Job) -> Result<()> {
    let Command::By(caller, operation) = &*job.command else { return Ok(()) };
    let named = match operation {
        Operation::Answer(answer) => vec![answer.id],
        Operation::Consume(items, _) => items.iter().map(|(id, _)| *id).collect(),
        Operation::Report(id, ..) | Operation::Withdraw(_, id) => vec![*id],
        _ => return Ok(()),
    };
    let asks = named.iter().filter_map(|id| set.asks.get(id));
    let large = Vec::from_iter(asks.filter(|ask| !texts.contains_key(&ask.id) && caller.sees(ask)));
    let brought = |ask: &&Ask| {
        let full = job.texts.iter().find(|full| full.ask.id == ask.id && has_same_text(&full.ask, ask))?;
        Some((ask.id, full.text.clone()))
    };
    let brought: Option<Vec<_>> = large.iter().map(brought).collect();
    texts.extend(brought.ok_or_else(|| StoreError::NeedsText(large.iter().map(|ask| ask.id).collect()))?);
    Ok(())
}

pub(super) fn update(texts: &mut Texts, change: &Change) {
    match change {
        Change::Requested(ask, text) => drop(texts.insert(ask.id, text.clone())),
        Change::Moved { ask, edited_arguments: Some(edited), .. } => {
            if let Some(text) = texts.get_mut(&ask.id) {
                Arc::make_mut(text).edited_arguments = Some(edited.clone());
            }
        }
        Change::Erased(ask) => {
            let (arguments, title, detail, metadata) = Default::default();
            let edited_arguments = ask.editor().map(|_| JsonText::default());
            texts.insert(ask.id, Arc::new(Text { arguments, title, detail, metadata, edited_arguments }));
        }
        _ => {}
    }
}

/// A large text leaves the batch with the reply whose caller has reserved the memory for it.
pub(super) fn for_reply(texts: &mut Texts, id: AskId) -> Option<Arc<Text>> {
    let text = texts.get(&id)?.clone();
    if text.size_bytes() > SMALL_ASK_BYTES as usize { texts.remove(&id) } else { Some(text) }
}
