//! `askd run`: one command, once it is approved.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{ExitCode, ExitStatus};

use anyhow::Result;
use askd_core::json::Json;
use askd_core::model::action::Effect;
use askd_core::model::ask::OutcomeStatus::{self, Failed, Succeeded};

use super::child::{Program, end_like, supervise};
use super::signals::{Signals, die_of};
use super::{Terms, describe, tell};
use crate::agent::{NOT_RUN, Refusal, Request};

// Few programs use these. From 124 up, they mean what they do for `timeout` and `env`.
const DENIED: u8 = 122;
const UNREACHABLE: u8 = 123;
const EXPIRED: u8 = 124;
const COULD_NOT_ASK: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub async fn run(terms: Result<Terms>, argv: Vec<OsString>, title: Option<String>) -> ExitCode {
    let ready = (|| anyhow::Ok((terms?, Program::here(argv)?, Signals::catch()?)))();
    let (terms, program, mut signals) = match ready {
        Ok(ready) => ready,
        Err(error) => return stop(COULD_NOT_ASK, format!("{error:#}")),
    };
    if program.is_missing() {
        return stop(NOT_FOUND, format!("{}: command not found", program.name()));
    }

    let request = terms.apply(Request { title, ..request_for(&program) });
    let mut caught = None;
    let give_up = async { caught = Some(signals.next().await) };
    let result = terms.agent.ask(&request, give_up, |notice| tell(describe(&notice))).await;
    let approval = match (result, caught) {
        (Ok(approval), _) => approval,
        (Err(refusal), Some(caught)) => {
            tell(refusal);
            return die_of(caught.signal as i32);
        }
        (Err(refusal), None) => return stop(exit_code(&refusal), refusal),
    };
    let report = async |status, note: &str| {
        if let Err(error) = terms.agent.report(approval.id, status, Some(note)).await {
            tell(format!("could not report the outcome: {error:#}"));
        }
    };

    tell(format!("approved by {}", approval.by));
    if let Some(caught) = signals.waiting() {
        report(Failed, NOT_RUN).await;
        return die_of(caught.signal as i32);
    }
    match async { supervise(&mut program.command().spawn()?, &mut signals, drop).await }.await {
        Ok(status) => {
            let (outcome, note) = outcome(status);
            report(outcome, &note).await;
            end_like(status)
        }
        Err(error) => {
            report(Failed, &format!("Could not be run: {error}.")).await;
            let code = if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
            stop(code, format!("cannot run {} in {}: {error}", program.name(), program.cwd))
        }
    }
}

fn request_for(program: &Program) -> Request {
    let argv = Json::Array(program.argv.iter().map(Json::string).collect());
    let arguments = Json::object([("argv", argv), ("cwd", Json::string(&program.cwd))]);
    Request { effect: Some(Effect::Execute), ..Request::new("run", arguments.into_owned()) }
}

fn exit_code(refusal: &Refusal) -> u8 {
    match refusal {
        Refusal::Denied { .. } => DENIED,
        Refusal::Unreachable(_) => UNREACHABLE,
        Refusal::Expired { .. } => EXPIRED,
        Refusal::GaveUp | Refusal::Failed(_) => COULD_NOT_ASK,
    }
}

fn outcome(status: ExitStatus) -> (OutcomeStatus, String) {
    let note = match status.code() {
        Some(code) => format!("Exited with {code}."),
        None => format!("Ended by signal {}.", status.signal().unwrap_or_default()),
    };
    (if status.success() { Succeeded } else { Failed }, note)
}

fn stop(code: u8, why: impl std::fmt::Display) -> ExitCode {
    tell(why);
    ExitCode::from(code)
}
