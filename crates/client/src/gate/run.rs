//! `askd run`, which runs one command after it has been approved.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt as _;
use std::process::{ExitCode, ExitStatus};

use anyhow::Result;
use askd_core::api::NewAsk;
use askd_core::json::Json;
use askd_core::model::Effect;
use askd_core::model::ask::OutcomeStatus::{self, Failed, Succeeded};

use super::child::{Program, exit_like, supervise};
use super::signals::{Signals, exit_by_signal};
use super::{Config, describe, log};
use crate::agent::{NOT_RUN, Refusal};

// Few programs use these exit codes. From 124 up, they mean the same as for `timeout` and `env`.
const DENIED: u8 = 122;
const UNREACHABLE: u8 = 123;
const EXPIRED: u8 = 124;
const COULD_NOT_ASK: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub async fn run(config: Result<Config>, argv: Vec<OsString>, title: Option<String>) -> ExitCode {
    let ready = (|| anyhow::Ok((config?, Program::in_current_dir(argv)?, Signals::catch()?)))();
    let (config, program, mut signals) = match ready {
        Ok(ready) => ready,
        Err(error) => return fail(COULD_NOT_ASK, format!("{error:#}")),
    };
    if program.is_missing() {
        return fail(NOT_FOUND, format!("{}: command not found", program.name()));
    }

    let request = config.apply(NewAsk { title, ..request_for(&program) });
    let mut received = None;
    let give_up = async { received = Some(signals.next().await) };
    let result = config.agent.ask_with(request, give_up, |notice| log(describe(&notice))).await;
    let approval = match (result, received) {
        (Ok(approval), _) => approval,
        (Err(refusal), Some(received)) => {
            log(refusal);
            return exit_by_signal(received.signal as i32);
        }
        (Err(refusal), None) => return fail(exit_code(&refusal), refusal),
    };
    let report = async |status, note: &str| {
        if let Err(error) = config.agent.report(approval.id, status, Some(note)).await {
            log(format!("could not report the outcome: {error}"));
        }
    };

    log(format!("approved by {}", approval.by));
    if let Some(received) = signals.try_next() {
        report(Failed, NOT_RUN).await;
        return exit_by_signal(received.signal as i32);
    }
    match async { supervise(&mut program.command().spawn()?, &mut signals, drop).await }.await {
        Ok(status) => {
            let (outcome, note) = outcome(status);
            report(outcome, &note).await;
            exit_like(status)
        }
        Err(error) => {
            report(Failed, &format!("Could not be run: {error}.")).await;
            let code = if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_RUN };
            fail(code, format!("cannot run {} in {}: {error}", program.name(), program.cwd))
        }
    }
}

fn request_for(program: &Program) -> NewAsk {
    let argv = Json::Array(program.argv.iter().map(Json::string).collect());
    let arguments = Json::object([("argv", argv), ("cwd", Json::string(&program.cwd))]);
    let mut request = NewAsk::new("run", arguments.to_text());
    request.action.effect = Some(Effect::Execute);
    request
}

fn exit_code(refusal: &Refusal) -> u8 {
    match refusal {
        Refusal::Denied { .. } => DENIED,
        Refusal::Unreachable(_) => UNREACHABLE,
        Refusal::Expired(_) => EXPIRED,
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

fn fail(code: u8, why: impl std::fmt::Display) -> ExitCode {
    log(why);
    ExitCode::from(code)
}
