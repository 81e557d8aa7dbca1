//! Lifecycles a second with 100 rules, and with the coding preset, against the same with no policy.

use std::time::Duration;

use anyhow::{Result, ensure};
use askd_core::policy::{file, preset};
use serde_json::{Value, json};

use crate::ROUNDS;
use crate::lifecycle::Service;
use crate::report::{Rate, Table, Target};
use crate::setup::Postgres;

const ROUND: Duration = Duration::from_secs(5);
const CONNECTIONS: usize = 256;
const RULES: usize = 100;
/// An ask's route contains this text once the ask has been through every rule.
const BY_THE_LAST_RULE: &str = r#""rule":"any-other-command""#;
const BY_THE_LAST_PART: &str = r#""why":"No rule allows `rm -rf"#;

/// Each is a team and the program that it runs.
const TEAMS: [(&str, &str); 9] = [
    ("billing", "stripe"),
    ("platform", "kubectl"),
    ("network", "terraform"),
    ("data", "psql"),
    ("web", "npm"),
    ("mobile", "fastlane"),
    ("search", "docker"),
    ("support", "gh"),
    ("research", "aws"),
];

/// A rule's name, outcome and condition, for each team. The benchmark's asks are `shell` commands and match none.
/// The first four are ruled out by the action's name; the other seven have to look further.
const PATTERNS: [(&str, &str, &str); 11] = [
    ("reads", "allow", "action.name in ['TEAM.list', 'TEAM.get', 'TEAM.search']"),
    ("small-purchase", "allow", "action.name == 'TEAM.buy' && action.arguments.amount <= 50"),
    ("deletion", "ask", "action.name.startsWith('TEAM.') && action.name.endsWith('.delete')"),
    (
        "inside-mail",
        "allow",
        "action.name == 'TEAM.mail' && action.arguments.to.all(to, to.endsWith('@example.com'))",
    ),
    (
        "contractors",
        "ask",
        "binding.user in ['TEAM-temp', 'TEAM-vendor', 'TEAM-intern'] || agent == 'TEAM-trial'",
    ),
    ("version", "allow", "action.name == 'shell' && action.arguments.command == 'PROGRAM --version'"),
    (
        "slow-job",
        "ask",
        "has(action.arguments.timeout) && action.arguments.timeout > 600 && agent == 'TEAM-ci'",
    ),
    (
        "production",
        "ask",
        "action.name == 'shell' && action.arguments.command.startsWith('PROGRAM ') \
         && action.arguments.command.contains('prod')",
    ),
    (
        "destruction",
        "deny",
        r"action.name == 'shell' && action.arguments.command.matches(r'\bPROGRAM\s+(delete|destroy|drop)\b')",
    ),
    (
        "secrets",
        "deny",
        "action.name == 'shell' \
         && ['/etc/TEAM', 'TEAM.pem', '.PROGRAM/credentials'].exists(path, action.arguments.command.contains(path))",
    ),
    ("sandbox", "allow", "kind == 'approval' && binding.session.startsWith('TEAM-sandbox-')"),
];

fn rules() -> Vec<Value> {
    let of_team = |(team, program)| {
        PATTERNS.map(|(name, then, when)| {
            let when = when.replace("TEAM", team).replace("PROGRAM", program);
            json!({"name": format!("{team}-{name}"), "when": when, "then": then})
        })
    };
    let last = json!({"name": "any-other-command", "when": "action.name == 'shell'", "then": "ask"});
    TEAMS.into_iter().flat_map(of_team).chain([last]).collect()
}

/// A policy, the action that it is measured with, and the text that shows that an ask has been through all of it.
struct Case {
    name: &'static str,
    policy: Value,
    action: &'static str,
    route: &'static str,
}

async fn round(postgres: &Postgres, case: &Case, has_policy: bool) -> Result<Rate> {
    let mut service = Service::start(postgres.database("bench")?, 1, 1).await?;
    service.workspaces[0].action = case.action;
    if has_policy {
        let admin = service.replicas[0].member("team-0", "admin").await;
        admin.call("PUT", "/v1/policy").body(case.policy.to_string()).await.ok();
        service.workspaces[0].route = case.route;
    }
    service.database.sql("CHECKPOINT")?;
    let rate = service.run(CONNECTIONS, ROUND).await?;
    service.check_rows()?;
    Ok(rate)
}

pub async fn measure(postgres: &Postgres, table: &mut Table) -> Result<()> {
    let rules = rules();
    ensure!(rules.len() == RULES, "there are {} rules", rules.len());
    let coding = json!(file::read(&preset::coding(true))?);
    for case in [
        Case { name: "100 rules", policy: json!({"rules": rules}), action: "shell", route: BY_THE_LAST_RULE },
        Case { name: "the coding preset", policy: coding, action: "Bash", route: BY_THE_LAST_PART },
    ] {
        let (mut without_policy, mut with_policy) = (Vec::new(), Vec::new());
        for number in 1..=ROUNDS {
            let (without, with) = (round(postgres, &case, false).await?, round(postgres, &case, true).await?);
            eprintln!(
                "round {number}: no policy {:.0}, {} {:.0}",
                without.per_second, case.name, with.per_second
            );
            without_policy.push(without);
            with_policy.push(with);
        }
        let (without, with) = (Rate::median(&without_policy), Rate::median(&with_policy));
        table.row(
            format!("Lifecycles, {CONNECTIONS} connections: {} over none", case.name),
            format!("{with} (none: {without})"),
            Target::RatioAtLeast(with.per_second / without.per_second, 0.8),
        );
    }
    Ok(())
}
