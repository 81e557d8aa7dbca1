//! What the API should make of one ask.

use askd_testkit::*;

use super::Subject;
use super::rule::Rule;

#[derive(Debug)]
pub struct Modelled {
    pub id: String,
    pub agent: &'static str,
    pub subject: Subject,
    pub state: &'static str,
    cause: Option<&'static str>,
    rule: Option<Rule>,
    voters: Vec<&'static str>,
    answer: Option<(String, &'static str)>,
    attempt: Option<&'static str>,
    pub log: Vec<String>,
}

/// `Ok(replayed)`, or the code of the refusal.
type Expected = Result<bool, &'static str>;

impl Modelled {
    /// `rule` is the one that the policy in force has for its action.
    pub fn requested(id: String, agent: &'static str, subject: Subject, rule: Option<Rule>) -> Self {
        let (voters, log) = (Vec::new(), vec![format!("ask.requested by {agent}")]);
        let mut ask = Self {
            id,
            agent,
            subject,
            state: "pending",
            cause: None,
            rule,
            voters,
            answer: None,
            attempt: None,
            log,
        };
        if let Some(decision) = rule.and_then(Rule::decision) {
            ask.decide(&format!("policy:{}", subject.name), decision).unwrap();
        }
        ask
    }

    fn is_live(&self) -> bool {
        matches!(self.state, "pending" | "approved")
    }

    fn move_to(&mut self, state: &'static str, actor: &str) -> Expected {
        self.state = state;
        self.log.push(format!("ask.{state} by {actor}"));
        Ok(false)
    }

    fn too_late(&self) -> Expected {
        Err(if self.state == "consumed" { "already_consumed" } else { self.state })
    }

    fn decide(&mut self, by: &str, decision: &'static str) -> Expected {
        self.answer = Some((by.to_owned(), decision));
        self.move_to(if decision == "approve" { "approved" } else { "denied" }, by)
    }

    pub fn answer(&mut self, by: &'static str, decision: &'static str) -> Expected {
        let is_voting_again = decision == "approve" && self.voters.contains(&by);
        match self.state {
            "pending" if self.rule.is_some_and(|rule| !rule.admits(by, self.subject.user)) => {
                Err("forbidden")
            }
            "pending" | "approved" | "consumed" if is_voting_again => Ok(true),
            "pending" if decision == "deny" => self.decide(by, decision),
            "pending" => {
                self.voters.push(by);
                if self.voters.len() == self.rule.map_or(1, Rule::approvals) {
                    return self.decide(by, decision);
                }
                self.log.push(format!("ask.voted by {by}"));
                Ok(false)
            }
            "expired" => Err("expired"),
            _ if self.answer == Some((by.to_owned(), decision)) => Ok(true),
            _ => Err("already_decided"),
        }
    }

    pub fn consume(&mut self, by: &str, subject: Subject, attempt: Option<&'static str>) -> Expected {
        match self.state {
            _ if by != self.agent => Err("not_found"),
            _ if subject != self.subject => {
                self.log.push(format!("ask.mismatch by {by}"));
                Err("digest_mismatch")
            }
            "pending" => Err("still_pending"),
            "approved" => {
                self.attempt = attempt;
                self.move_to("consumed", by)
            }
            "consumed" if attempt.is_some() && attempt == self.attempt => Ok(true),
            _ => self.too_late(),
        }
    }

    pub fn withdraw(&mut self, by: &str, cause: &'static str) -> Expected {
        if cause == "cancelled" && by != self.agent {
            Err("not_found")
        } else if self.is_live() {
            self.cause = Some(cause);
            self.move_to("expired", by)
        } else if self.cause == Some(cause) {
            Ok(true)
        } else {
            self.too_late()
        }
    }

    pub fn assert_is(&self, ask: &Value) {
        let answer = ask["answer"].is_object().then(|| (&ask["answer"]["by"], &ask["answer"]["decision"]));
        let seen = json!([ask["id"], ask["requested_by"], ask["state"], ask["cause"], answer]);
        assert_eq!(seen, json!([self.id, self.agent, self.state, self.cause, self.answer]));
        let voters: Vec<_> = ask["votes"].list().iter().map(|vote| vote["by"].text()).collect();
        assert_eq!(voters, self.voters);
        assert_eq!(ask["route"]["rule"], json!(self.rule.map(|_| self.subject.name)));
        assert_eq!(ask["consumed_at"].is_string(), self.state == "consumed");
    }
}
