// Asks for approval of a refund, and carries it out only if a person approves.

use askd_client::api::NewAsk;
use askd_client::json::JsonText;
use askd_client::model::OutcomeStatus;
use askd_client::{Agent, Client, Refusal};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Refund {
    order: String,
    cents: u32,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    println!("{}", refund(&Agent::new(Client::from_env()?)).await?);
    Ok(())
}

async fn refund(agent: &Agent) -> anyhow::Result<String> {
    let refund = Refund { order: "A-1017".into(), cents: 4200 };
    let request = NewAsk { editable: Some(true), ..NewAsk::new("refund", JsonText::of(&refund)?) };

    let approval = match agent.ask(request).await {
        Ok(approval) => approval,
        Err(refusal @ (Refusal::Denied { .. } | Refusal::Expired(_))) => {
            return Ok(format!("No refund: {refusal}"));
        }
        Err(refusal) => return Err(refusal.into()),
    };

    // The approver may have edited the arguments, so run the approval's and not the request's.
    let result = approval.parse_arguments().map(pay);
    let status = if result.is_ok() { OutcomeStatus::Succeeded } else { OutcomeStatus::Failed };
    agent.report(approval.id, status, None).await?;
    Ok(result?)
}

fn pay(refund: Refund) -> String {
    format!("Refunded {} cents on {}.", refund.cents, refund.order)
}
