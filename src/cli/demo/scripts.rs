//! What each of the demo's agents asks, and what it does next.

use anyhow::Result;
use askd_client::Approval;
use askd_core::api::NewAsk;
use askd_core::json::{Json, JsonText};
use askd_core::model::{Effect, Kind};
use futures_util::FutureExt as _;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::scripted_agent::{AskResult, ScriptedAgent};

pub(super) const AGENTS: [&str; 5] = ["builder", "coder", "support", "deployer", "planner"];

/// Each script begins once the previous agent has asked, so that the inbox is always in the same order.
pub(super) async fn run_all(agents: &[ScriptedAgent]) -> Result<()> {
    let [builder, coder, support, deployer, planner] = agents else { anyhow::bail!("an agent is missing") };
    let scripts = [
        command(builder).boxed_local(),
        diff(coder).boxed_local(),
        refund(support).boxed_local(),
        question(deployer).boxed_local(),
        plan(planner).boxed_local(),
    ];
    let in_order = scripts.into_iter().enumerate().map(async |(index, script)| {
        if let Some(before) = agents[..index].last() {
            before.has_asked.cancelled().await;
        }
        script.await
    });
    try_join_all(in_order).await.map(drop)
}

/// The arguments are the script's own, and hold no number that a `Value` would round.
fn request(
    name: &str,
    arguments: Value,
    effect: Option<Effect>,
    title: &str,
    detail: &str,
) -> Result<NewAsk> {
    let mut request = NewAsk::new(name, JsonText::of(&arguments)?);
    request.action.effect = effect;
    let (title, detail) = (Some(title.to_owned()), Some(detail.to_owned()));
    Ok(NewAsk { title, detail, editable: Some(true), ttl_seconds: Some(3600), ..request })
}

/// One argument as text. An edit may have removed it, or changed it to any value.
fn argument(approval: &Approval, name: &str) -> String {
    match approval.arguments.to_json().get(name) {
        Some(Json::String(text)) => text.to_string(),
        Some(other) => other.to_text().as_str().to_owned(),
        None => format!("(no {name})"),
    }
}

fn after_denial(reason: Option<String>, now: &str) -> String {
    match reason {
        Some(reason) => format!("You said: “{reason}” {now}"),
        None => format!("You said no. {now}"),
    }
}

async fn command(agent: &ScriptedAgent) -> Result<()> {
    let run = async |command: &str, title: &str, detail: &str| {
        let arguments = json!({"command": command, "cwd": "/srv/shop"});
        let shell = request("shell", arguments, Some(Effect::Execute), title, detail)?;
        agent.attempt(shell, |it| format!("run `{}`", argument(it, "command"))).await
    };
    let why = "The cache is stale after the compiler upgrade.";
    let mut result =
        run("rm -rf build node_modules && npm ci && npm run build", "Rebuild from scratch", why).await?;
    if let AskResult::Denied { reason } = result {
        let why = after_denial(reason, "This removes only the cache.");
        result = run("rm -rf build/cache && npm run build", "Clear only the cache", &why).await?;
    }
    for round in 1..=3 {
        let AskResult::Done(_) = result else { break };
        let why = "I will run this three times. Allow it for the session, and I will not have to ask again.";
        result = run("npm test", &format!("Run the tests ({round} of 3)"), why).await?;
    }
    Ok(())
}

const CHARGE: &str = "export async function charge(order) {
  const response = await gateway.post(\"/charges\", order);
  return response.json();
}
";
const CHARGE_WITH_RETRIES: &str = "export async function charge(order) {
  const response = await retry({ times: 3 }, () =>
    gateway.post(\"/charges\", order, { idempotencyKey: order.id }),
  );
  return response.json();
}
";

async fn diff(agent: &ScriptedAgent) -> Result<()> {
    let edit = async |new: &str, title: &str, detail: &str| {
        let arguments = json!({"file_path": "src/payments.js", "old_string": CHARGE, "new_string": new});
        let edit = request("edit_file", arguments, Some(Effect::Write), title, detail)?;
        agent.attempt(edit, |it| format!("write {}", argument(it, "file_path"))).await
    };
    let why = "About 1 in 200 charges times out. The idempotency key keeps a retry from charging twice.";
    if let AskResult::Denied { reason } = edit(CHARGE_WITH_RETRIES, "Retry failed charges", why).await? {
        let with_timeout = CHARGE.replace("\", order)", "\", order, { timeout: 30_000 })");
        edit(&with_timeout, "Wait longer for a charge", &after_denial(reason, "This adds no retries."))
            .await?;
    }
    Ok(())
}

async fn refund(agent: &ScriptedAgent) -> Result<()> {
    let for_customer = |name: &str, arguments: Value, title: &str, detail: &str| {
        let request = request(name, arguments, Some(Effect::ExternalWrite), title, detail)?;
        anyhow::Ok(request.bind("customer", "c-2041"))
    };
    let pay = async |name: &str, title: &str, detail: &str| {
        let arguments = json!({"order": "A-10482", "amount": 240, "currency": "EUR", "reason": "damaged"});
        let payment = for_customer(name, arguments, title, detail)?;
        agent.attempt(payment, |it| format!("give back {}", sum(it))).await
    };
    let why = "One of the two lamps arrived broken. The customer wants the whole order back. Try editing the amount.";
    match pay("refund", "Refund order A-10482", why).await? {
        AskResult::Done(refund) if refund.edited => {
            let text = format!("We are sorry about your lamp. We have refunded {}.", sum(&refund));
            let arguments = json!({"to": "customer@example.com", "subject": "Your refund", "body": text});
            let why = "You changed the refund, so the customer should hear what they are getting.";
            let mail = for_customer("send_email", arguments, "Tell the customer", why)?;
            agent.attempt(mail, |it| format!("mail {}", argument(it, "to"))).await?;
        }
        AskResult::Denied { reason } => {
            pay("store_credit", "Offer store credit", &after_denial(reason, "No money leaves this way."))
                .await?;
        }
        AskResult::Done(_) | AskResult::Expired => {}
    }
    Ok(())
}

fn sum(approval: &Approval) -> String {
    format!("{} {}", argument(approval, "amount"), argument(approval, "currency"))
}

async fn question(agent: &ScriptedAgent) -> Result<()> {
    let arguments = json!({"questions": [{
        "header": "Region",
        "question": "Which region should get version 2.4 first?",
        "options": [
            {"label": "Europe", "description": "It is night there, and traffic is low."},
            {"label": "Americas", "description": "Most of the team is awake to watch it."},
        ],
        "allow_other": true,
    }]});
    let asked =
        request("ask_user", arguments, None, "Where should the release go first?", "Both are ready.")?;
    let asked = NewAsk { kind: Some(Kind::Question), editable: None, ..asked };
    let AskResult::Done(answer) =
        agent.attempt(asked, |it| format!("prepare a release for {}", region(it))).await?
    else {
        return agent.print_line("holds the release");
    };
    let arguments = json!({"service": "shop", "version": "2.4.0", "region": region(&answer)});
    let why = "This goes to the region that you chose.";
    let deploy = request("deploy", arguments, Some(Effect::ExternalWrite), "Deploy version 2.4", why)?;
    agent.attempt(deploy, |it| format!("deploy to {}", argument(it, "region"))).await.map(drop)
}

fn region(approval: &Approval) -> &str {
    let answer = approval.answer.answers.iter().flatten().next();
    answer.and_then(|answer| answer.selected.first().or(answer.note.as_ref())).map_or("", String::as_str)
}

const PLAN: &str = "## Move orders to their own table

1. Create `orders_v2`, and write to both tables.
2. Copy the old rows in batches of 10,000.
3. Compare counts and checksums, then switch reads over.
4. Drop the old table. **This cannot be undone.**
";

async fn plan(agent: &ScriptedAgent) -> Result<()> {
    let propose = async |text: &str, title: &str, detail: &str| {
        let arguments = json!({"plan": text, "modes": ["step by step", "all at once"]});
        let plan =
            NewAsk { kind: Some(Kind::Plan), ..request("review_plan", arguments, None, title, detail)? };
        let follow = |it: &Approval| match &it.answer.mode {
            Some(mode) => format!("follow the plan, {mode}"),
            None => "follow the plan".to_owned(),
        };
        agent.attempt(plan, follow).await
    };
    if let AskResult::Denied { reason } =
        propose(PLAN, "Migrate the orders table", "It needs no downtime.").await?
    {
        let careful =
            PLAN.replace("Drop the old table. **This cannot be undone.**", "Keep the old table for 30 days.");
        propose(&careful, "Migrate, and keep the old table", &after_denial(reason, "Nothing is dropped."))
            .await?;
    }
    Ok(())
}
