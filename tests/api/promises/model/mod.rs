//! Seeded sequences of commands and policies on two replicas, checked against a small model of the API and the log.

mod ask;
mod rule;

use ask::Modelled;
use askd_testkit::*;
use rule::{FINANCE, Rule};

const AGENTS: [&str; 2] = ["bot", "other"];
const OPERATORS: [&str; 3] = ["ops", "colleague", "a"];
const ACTIONS: [&str; 3] = ["x", "y", "z"];
const USERS: [&str; 2] = ["a", "b"];
const ATTEMPTS: [Option<&str>; 3] = [None, Some("attempt-number-one"), Some("attempt-number-two")];

/// There are few actions and bindings, so that requests are often the same.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Subject {
    name: &'static str,
    user: &'static str,
}

impl Subject {
    fn any(random: &Random) -> Self {
        let (name, user) = (*random.pick(&ACTIONS), *random.pick(&USERS));
        Self { name, user }
    }

    fn body(self) -> Value {
        json!({"action": {"name": self.name}, "binding": {"user": self.user}})
    }
}

struct Run {
    random: Random,
    asks: Vec<Modelled>,
    /// The policy in force, by action.
    rules: Vec<(&'static str, Rule)>,
    /// Each principal's key, once for each replica.
    clients: Vec<(&'static str, [Client; 2])>,
}

impl Run {
    fn client(&mut self, name: &str) -> Client {
        self.random.pick(&self.clients.iter().find(|(known, _)| *known == name).unwrap().1).clone()
    }

    /// No rule matches the last action.
    async fn change_policy(&mut self) {
        self.rules = ACTIONS[..2].iter().map(|action| (*action, Rule::any(&self.random))).collect();
        let rules: Vec<_> = self.rules.iter().map(|(action, rule)| rule.body(action)).collect();
        self.client("admin").call("PUT", "/v1/policy").body(json!({"rules": rules}).to_string()).await.ok();
    }

    async fn request(&mut self) {
        let (agent, subject) = (*self.random.pick(&AGENTS), Subject::any(&self.random));
        let (id, coalesce) = match self.random.below(5) {
            0 => (None, false),
            1 => (Some(new_id()), true),
            2 if !self.asks.is_empty() => (Some(self.random.pick(&self.asks).id.clone()), false),
            _ => (Some(new_id()), false),
        };
        let body = subject.body().plus(json!({"id": id, "coalesce": coalesce.then_some(true)}));
        let reply = self.client(agent).post("/v1/asks", body).await;

        let same = |ask: &Modelled| ask.agent == agent && ask.subject == subject;
        let joinable = |ask: &Modelled| (id.is_none() || coalesce) && same(ask) && ask.state == "pending";
        if let Some(holder) = self.asks.iter().find(|ask| Some(&ask.id) == id.as_ref()) {
            if same(holder) {
                return holder.assert_is(&reply.ok());
            }
            assert_eq!(reply.problem(409, "id_conflict").json["ask"].is_object(), holder.agent == agent);
        } else if self.asks.iter().any(joinable) {
            let joined = reply.ok();
            assert!(self.asks.iter().any(|ask| joinable(ask) && joined["id"] == ask.id), "joined {joined}");
        } else {
            let created = reply.created();
            let id = id.unwrap_or_else(|| created["id"].text().to_owned());
            let rule = self.rules.iter().find(|(action, _)| *action == subject.name).map(|(_, rule)| *rule);
            let ask = Modelled::requested(id, agent, subject, rule);
            ask.assert_is(&created);
            self.asks.push(ask);
        }
    }

    async fn command(&mut self) {
        let index = self.asks.len() - 1 - self.random.below(self.asks.len().min(5));
        let (random, ask) = (&self.random, &mut self.asks[index]);
        let agent = if random.one_in(6) { *random.pick(&AGENTS) } else { ask.agent };
        let (who, route, body, expected) = match random.below(16) {
            0..=7 => {
                let (by, decision) = (
                    *random.pick(&OPERATORS),
                    *random.pick(&["approve", "approve", "approve", "approve", "deny"]),
                );
                (by, "answer", json!({"decision": decision}), ask.answer(by, decision))
            }
            8..=13 => {
                let subject = if random.one_in(5) { Subject::any(random) } else { ask.subject };
                let attempt = *random.pick(&ATTEMPTS);
                (
                    agent,
                    "consume",
                    subject.body().plus(json!({"attempt": attempt})),
                    ask.consume(agent, subject, attempt),
                )
            }
            14 => (agent, "cancel", json!({}), ask.withdraw(agent, "cancelled")),
            _ => ("ops", "revoke", json!({}), ask.withdraw("ops", "revoked")),
        };
        let path = format!("/v1/asks/{}", ask.id);
        let reply = self.client(who).post(&format!("{path}/{route}"), body).await;
        let read = self.client("auditor").get(&path).await.ok();
        self.asks[index].assert_is(&read);
        match expected {
            Ok(replayed) => {
                let reply = reply.ok();
                assert_eq!((&reply["ask"], &reply["replayed"]), (&read, &json!(replayed)));
            }
            Err("not_found") => drop(reply.problem(404, "not_found")),
            Err("forbidden") => drop(reply.problem(403, "forbidden")),
            Err(code) => assert_eq!(reply.conflict(code), read),
        }
    }

    async fn withdraw_many(&mut self) {
        let (who, route, cause) =
            *self.random.pick(&[("bot", "cancel", "cancelled"), ("ops", "revoke", "revoked")]);
        let user = *self.random.pick(&USERS);
        let matching = self.asks.iter_mut().filter(|ask| ask.subject.user == user);
        let ended =
            matching.map(|ask| ask.withdraw(who, cause)).filter(|result| *result == Ok(false)).count();
        let reply =
            self.client(who).post(&format!("/v1/asks/{route}"), json!({"binding": {"user": user}})).await;
        assert_eq!(reply.ok()[cause], ended);
    }

    async fn assert_list_stream_and_log_agree(&mut self) {
        let auditor = self.client("auditor");
        let (listed, events) = (auditor.list("").await, auditor.pages("/v1/events").await.concat());
        check_chain(&events).unwrap();
        assert_eq!(listed.len(), self.asks.len());
        for (ask, listed) in self.asks.iter().zip(&listed) {
            ask.assert_is(listed);
            let own = events.iter().filter(|event| event["ask_id"] == ask.id);
            let log: Vec<_> =
                own.map(|event| format!("{} by {}", event["type"].text(), event["actor"].text())).collect();
            assert_eq!(log, ask.log);
        }
        assert_eq!(auditor.watch("").await.view.pending, auditor.pending("").await);
    }
}

#[tokio::test]
async fn any_sequence_of_commands_and_crashes_does_what_the_model_does() {
    let mut app = TestApp::start().await;
    let replica = app.replica().await;
    let mut votes = 0;
    for seed in 1..=6 {
        let has_policy = seed > 2;
        let mut run =
            Run { random: Random::new(seed), asks: Vec::new(), rules: Vec::new(), clients: Vec::new() };
        for (names, role) in [
            (&AGENTS[..], "agent"),
            (&OPERATORS, "operator"),
            (&["auditor"], "auditor"),
            (&["admin"], "admin"),
        ] {
            for name in names {
                let (workspace, groups) =
                    (format!("seed-{seed}"), FINANCE.contains(name).then_some(["finance"]));
                let client = app
                    .key(json!({"name": name, "role": role, "workspace": workspace, "groups": groups}))
                    .await;
                run.clients.push((name, [client.on(&replica), client]));
            }
        }
        for _ in 0..200 {
            match run.random.below(100) {
                _ if run.asks.is_empty() => run.request().await,
                0 => app.restart().await,
                1..=2 => run.withdraw_many().await,
                3..=4 => run.assert_list_stream_and_log_agree().await,
                5..=29 => run.request().await,
                30..=35 if has_policy => run.change_policy().await,
                _ => run.command().await,
            }
        }
        run.assert_list_stream_and_log_agree().await;
        assert!(
            STATES[2..].iter().all(|state| run.asks.iter().any(|ask| ask.state == *state)),
            "a dull sequence"
        );
        votes +=
            run.asks.iter().flat_map(|ask| &ask.log).filter(|event| event.starts_with("ask.voted")).count();
    }
    assert!(votes > 5, "only {votes} approvals fell short of their count");
}
