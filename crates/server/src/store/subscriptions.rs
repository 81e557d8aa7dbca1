//! The email addresses and devices that people are notified at. Each has a cursor with the same id.

use std::time::Duration;

use askd_core::api::NewDevice;
use askd_core::json::Json;
use askd_core::model::subscription::MAX_DEVICES;
use askd_core::model::{
    Ask, AskId, Caller, Channel, Device, EventType, KeyId, NewEvent, StringEnum as _, WorkspaceId,
};
use reqwest::Url;
use uuid::Uuid;

use super::change::Change;
use super::pool::DbConn;
use super::{Page, Result, STEP_BYTES, Store, StoreError, ask_row, count_fitting, cursors};

const PAGE_ASKS: usize = 500;

/// What is needed to notify one address or device. It has no `Debug`, because a device's URL and keys are secrets.
pub(crate) struct Subscription {
    pub(crate) id: Uuid,
    pub(crate) principal: String,
    pub(crate) address: String,
    pub(crate) public_key: Vec<u8>,
    pub(crate) secret: Vec<u8>,
    /// The key that added the device.
    pub(crate) key: Option<KeyId>,
    pub(crate) is_muted: bool,
    /// How far ahead of the clock its recent messages have pushed it. See [`Store::record_message`].
    pub(crate) lead: Duration,
}

async fn load_devices(
    db: &mut DbConn,
    id: Option<Uuid>,
    person: Option<(&str, &str)>,
) -> Result<Vec<(WorkspaceId, Device)>> {
    let (workspace_name, name) = person.unzip();
    let query = sqlx::query_file!("src/store/sql/load_devices.sql", id, workspace_name, name);
    let devices = db.run(|db| query.fetch_all(db)).await?.into_iter().map(|row| {
        let service = Url::parse(&row.address)
            .ok()
            .and_then(|url| url.host_str().map(str::to_owned))
            .unwrap_or_default();
        let (id, principal, label, error) = (row.id, row.principal, row.label, row.error);
        (
            WorkspaceId(row.workspace),
            Device { id, principal, label, service, created_at: row.created_at.into(), error },
        )
    });
    Ok(devices.collect())
}

impl Change<'_> {
    fn log_device_event(&mut self, kind: EventType, by: Option<&str>, id: Uuid, name: &str, address: &str) {
        let origin = Url::parse(address).ok().map(|url| url.origin().ascii_serialization());
        let data = Json::object([
            ("device_id", Json::string(id.to_string())),
            ("name", Json::string(name)),
            ("origin", Json::string_or_null(origin)),
        ]);
        self.log.append(NewEvent { kind, actor: by, ask_id: None, digest: None, data });
    }

    async fn remove_subscriptions(&mut self, by: Option<&str>, ids: &[Uuid]) -> Result<()> {
        let query = sqlx::query!(
        "WITH ended AS (DELETE FROM cursors WHERE id IN (SELECT id FROM subscriptions WHERE id = ANY ($1)))
            DELETE FROM subscriptions WHERE id = ANY ($1) RETURNING id, principal, channel, address",
        ids
    );
        for row in self
            .db
            .run(|db| query.fetch_all(db))
            .await?
            .iter()
            .filter(|row| row.channel == Channel::Push.as_str())
        {
            self.log_device_event(EventType::DeviceRemoved, by, row.id, &row.principal, &row.address);
        }
        Ok(())
    }

    /// Has a person told again of all that is pending for them, because more of it may now be theirs to answer.
    pub(super) async fn notify_anew(&mut self, name: &str) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE cursors SET seq = 0, replays = replays + 1
            WHERE id IN (SELECT id FROM subscriptions WHERE workspace = $1 AND principal = $2)",
            self.workspace.0,
            name,
        );
        self.db.run(|db| query.execute(db)).await.map(drop)
    }

    /// Adds a subscription, which is told of the asks that come from now on.
    async fn subscribe(&mut self, name: &str, channel: Channel, address: &str) -> Result<Uuid> {
        let id = Uuid::now_v7();
        cursors::insert(&mut self.db, id, channel.as_str(), self.workspace, self.log.head.seq).await?;
        let query = sqlx::query!(
            "INSERT INTO subscriptions (id, workspace, principal, channel, address) VALUES ($1, $2, $3, $4, $5)",
            id,
            self.workspace.0,
            name,
            channel.as_str(),
            address,
        );
        self.db.run(|db| query.execute(db)).await?;
        self.has_new_cursor = true;
        Ok(id)
    }

    async fn unsubscribe(
        &mut self,
        by: Option<&str>,
        name: &str,
        channel: Channel,
        key: Option<KeyId>,
    ) -> Result<()> {
        let query = sqlx::query_scalar!(
            "SELECT id FROM subscriptions WHERE workspace = $1 AND principal = $2 AND channel = $3
            AND key_id IS NOT DISTINCT FROM $4",
            self.workspace.0,
            name,
            channel.as_str(),
            key.map(|key| key.0),
        );
        let ids = self.db.run(|db| query.fetch_all(db)).await?;
        self.remove_subscriptions(by, &ids).await
    }

    pub(super) async fn set_email(&mut self, name: &str, address: Option<&str>) -> Result<()> {
        self.unsubscribe(None, name, Channel::Email, None).await?;
        let Some(address) = address else { return Ok(()) };
        self.subscribe(name, Channel::Email, address).await.map(drop)
    }

    /// Removes the devices that a person added with this key or, if there is none, after single sign-on.
    pub(super) async fn remove_devices(
        &mut self,
        by: Option<&str>,
        name: &str,
        key: Option<KeyId>,
    ) -> Result<()> {
        self.unsubscribe(by, name, Channel::Push, key).await
    }
}

impl Store {
    /// Adds a device, or updates the one with this endpoint. A browser has one endpoint whoever signs in to it, so the
    /// device is taken from anyone else who has it.
    pub(crate) async fn add_device(&self, person: &Caller, new: &NewDevice) -> Result<Device> {
        let mut change = Change::begin_as(self, person, &person.workspace_name).await?;
        let query = sqlx::query!(
            "SELECT id, principal, address FROM subscriptions
            WHERE workspace = $1 AND channel = 'push' AND (principal = $2 OR address = $3) ORDER BY created_at DESC",
            person.workspace.0, person.name, new.endpoint.as_str(),
        );
        let known = change.db.run(|db| query.fetch_all(db)).await?;
        let (same, others): (Vec<_>, Vec<_>) =
            known.iter().partition(|row| row.address == new.endpoint.as_str());
        let (own, taken): (Vec<_>, Vec<_>) = same.into_iter().partition(|row| row.principal == person.name);
        let surplus = others.into_iter().skip(MAX_DEVICES as usize - 1).chain(taken);
        let (by, address) = (Some(person.name.as_str()), new.endpoint.as_str());
        change.remove_subscriptions(by, &Vec::from_iter(surplus.map(|row| row.id))).await?;
        let id = match own.first() {
            Some(row) => row.id,
            None => {
                let id = change.subscribe(&person.name, Channel::Push, address).await?;
                change.log_device_event(EventType::DeviceAdded, by, id, &person.name, address);
                id
            }
        };
        let [public_key, secret] = new.keys.decode();
        let query = sqlx::query!(
            "UPDATE subscriptions SET label = $2, public_key = $3, secret = $4, key_id = $5 WHERE id = $1",
            id,
            new.label,
            public_key,
            secret,
            person.key.map(|key| key.0),
        );
        change.db.run(|db| query.execute(db)).await?;
        let (_, device) = load_devices(&mut change.db, Some(id), None)
            .await?
            .pop()
            .ok_or_else(|| StoreError::corrupt("device"))?;
        change.commit().await.map(|()| device)
    }

    pub(crate) async fn device(&self, id: Uuid) -> Result<Option<(WorkspaceId, Device)>> {
        Ok(load_devices(&mut self.reads.acquire().await?, Some(id), None).await?.pop())
    }

    pub(crate) async fn devices(&self, workspace_name: &str, name: &str) -> Result<Vec<Device>> {
        let found =
            load_devices(&mut self.reads.acquire().await?, None, Some((workspace_name, name))).await?;
        Ok(found.into_iter().map(|(_, device)| device).collect())
    }

    pub(crate) async fn remove_device(&self, by: Option<&Caller>, id: Uuid) -> Result<()> {
        let query = sqlx::query_scalar!(
            "SELECT name FROM subscriptions s JOIN workspaces w ON w.id = s.workspace WHERE s.id = $1",
            id
        );
        let found = self.reads.acquire().await?.run(|db| query.fetch_optional(db)).await?;
        let Some(workspace_name) = found else { return Ok(()) };
        let mut change = match by {
            Some(by) => Change::begin_as(self, by, &workspace_name).await?,
            None => Change::begin(self, &workspace_name).await?,
        };
        change.remove_subscriptions(by.map(|by| by.name.as_str()), &[id]).await?;
        change.commit().await
    }

    pub(crate) async fn subscription(&self, id: Uuid) -> Result<Option<Subscription>> {
        let query = sqlx::query!(
            r#"SELECT principal, address, public_key, secret, key_id, channel = ANY (muted) AS "is_muted!",
                extract(epoch FROM paced_until - now())::float8 AS "lead_seconds!"
            FROM subscriptions s JOIN principals p ON p.workspace = s.workspace AND p.name = s.principal WHERE id = $1"#,
            id
        );
        Ok(self.background.acquire().await?.run(|db| query.fetch_optional(db)).await?.map(|row| {
            Subscription {
                id,
                principal: row.principal,
                address: row.address,
                public_key: row.public_key.unwrap_or_default(),
                secret: row.secret.unwrap_or_default(),
                key: row.key_id.map(KeyId),
                is_muted: row.is_muted,
                lead: Duration::try_from_secs_f64(row.lead_seconds).unwrap_or_default(),
            }
        }))
    }

    /// Adds `cost` to a subscription's lead. The lead then shrinks as time passes.
    pub(crate) async fn record_message(&self, id: Uuid, cost: Duration) -> Result<()> {
        let query = sqlx::query!(
            "UPDATE subscriptions
            SET delivered_at = now(), paced_until = greatest(paced_until, now()) + make_interval(secs => $2)
            WHERE id = $1",
            id,
            cost.as_secs_f64(),
        );
        let mut db = self.begin_unflushed().await?;
        db.run(|db| query.execute(db)).await?;
        db.commit().await
    }

    /// A page of the pending asks that were requested or announced again after the event `after`, up to `through`.
    pub(crate) async fn announced_asks(
        &self,
        workspace: WorkspaceId,
        after: i64,
        through: i64,
    ) -> Result<Page<Ask>> {
        let mut db = self.background.acquire().await?;
        let query = sqlx::query_file!(
            "src/store/sql/find_announced.sql",
            workspace.0,
            after,
            through,
            PAGE_ASKS as i64 + 1
        );
        let rows = db.run(|db| query.fetch_all(db)).await?;
        let count = count_fitting(rows.iter().map(|row| row.size), PAGE_ASKS, STEP_BYTES);
        let Page { items, next } = Page::of(rows, count, |row| row.seq);
        let loaded =
            ask_row::load(&mut db, &Vec::from_iter(items.iter().map(|row| (workspace, AskId(row.id)))), 0)
                .await?;
        Ok(Page {
            items: loaded.into_iter().filter(|it| !it.ask.is_overdue(it.now)).map(|it| it.ask).collect(),
            next,
        })
    }

    /// Returns the private key that identifies this askd to push services. If it has none yet, that becomes `new`.
    pub(crate) async fn push_key(&self, new: &[u8]) -> Result<Vec<u8>> {
        let mut db = self.reads.acquire().await?;
        let read = sqlx::query_scalar!("SELECT push_key FROM installation");
        if let Some(key) = db.run(|db| read.fetch_one(db)).await? {
            return Ok(key);
        }
        db.begin().await?;
        let query = sqlx::query_scalar!(
            r#"UPDATE installation SET push_key = coalesce(push_key, $1) RETURNING push_key AS "key!""#,
            new
        );
        let key = db.run(|db| query.fetch_one(db)).await?;
        db.commit().await.map(|()| key)
    }
}
