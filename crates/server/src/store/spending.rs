//! What has been taken from budgets.

use askd_core::model::{Amount, Timestamp, WorkspaceId};
use askd_core::policy::Budget;

use super::columns::{array, before, instant};
use super::pool::DbConn;
use super::{Result, Store};

/// What each budget has lost in the window that ends at its time, in the order given.
pub(super) async fn load(
    db: &mut DbConn,
    budgets: &[(WorkspaceId, &Budget, Timestamp)],
) -> Result<Vec<Amount>> {
    if budgets.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_file_scalar!(
        "src/store/sql/load_spending.sql",
        array!(budgets, |(workspace, ..)| workspace.0),
        array!(budgets, |(_, budget, _)| budget.id.0) as _,
        array!(budgets, |(_, budget, now)| before(*now, budget.window_seconds)),
    );
    let sums = db.run(|db| query.fetch_all(db)).await?;
    Ok(sums.iter().map(|sum| Amount::parse(sum).unwrap_or(Amount::MAX)).collect())
}

pub(super) async fn save(db: &mut DbConn, charges: &[(i32, &Budget, Timestamp, Amount)]) -> Result<()> {
    if charges.is_empty() {
        return Ok(());
    }
    let query = sqlx::query_file!(
        "src/store/sql/insert_spending.sql",
        array!(charges, |(workspace, ..)| *workspace),
        array!(charges, |(_, budget, ..)| budget.id.0) as _,
        array!(charges, |(.., at, _)| instant(*at)),
        array!(charges, |(.., amount)| amount.to_string()),
    );
    db.run(|db| query.execute(db)).await.map(drop)
}

impl Store {
    pub(crate) async fn spent(&self, budgets: &[(WorkspaceId, &Budget, Timestamp)]) -> Result<Vec<Amount>> {
        load(&mut self.reads.acquire().await?, budgets).await
    }
}
