//! One method for each route. openapi.yaml describes what each route does.

use std::time::Duration;

use askd_core::api::*;
use askd_core::model::{Filter, GrantState, Order, Search, State, StringEnum};
use askd_core::policy::Definition;
use askd_core::present::ExportFormat;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Serialize;
use serde::de::IgnoredAny;
use uuid::Uuid;

use super::Client;
use super::call::{Call, parse};
use super::error::Result;
use super::retry::Retry;
use super::stream::Stream;

/// The server can wait 25 seconds for its search index before it begins to search.
const SEARCH_TIMEOUT: Duration = Duration::from_secs(60);
/// For the routes that work through any number of asks.
const BULK_TIMEOUT: Duration = Duration::from_secs(600);

fn principal_path(name: &str) -> String {
    format!("/v1/principals/{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
}

impl Client {
    pub fn request(&self, ask: &NewAsk) -> Call<Ask> {
        self.post("/v1/asks", ask)
    }

    /// Does the same as [`Self::request`], for an ask with `consume`. Also returns the receipt, if the ask was consumed.
    pub async fn request_and_consume(&self, ask: &NewAsk) -> Result<(Ask, Option<String>)> {
        #[derive(serde::Deserialize)]
        struct Receipt {
            receipt: Option<String>,
        }
        // The reply is read twice, because serde cannot flatten exact JSON.
        let reply = self.request(ask).send_raw().await?;
        Ok((parse(&reply)?, parse::<Receipt>(&reply)?.receipt))
    }

    /// Reads an ask. If it is pending, the server first waits up to `wait_seconds` for an answer.
    pub fn ask(&self, id: Uuid, wait_seconds: u32) -> Call<Ask> {
        self.get(&format!("/v1/asks/{id}")).wait(wait_seconds)
    }

    pub fn asks(&self, filter: &Filter, state: Option<State>, order: Order) -> Call<Page<Ask>> {
        self.get("/v1/asks").search(&Search::default(), filter, state, order)
    }

    /// A page of a search can be short or empty, and still have a `next_cursor`.
    pub fn search(
        &self,
        search: &Search,
        filter: &Filter,
        state: Option<State>,
        order: Order,
    ) -> Call<Page<Ask>> {
        self.get("/v1/asks").search(search, filter, state, order).timeout(SEARCH_TIMEOUT)
    }

    /// Read the file with [`Call::send_raw`], which takes up to 32 MiB. For more, page through [`Self::search`].
    pub fn export(
        &self,
        search: &Search,
        filter: &Filter,
        state: Option<State>,
        order: Order,
        format: ExportFormat,
    ) -> Call<IgnoredAny> {
        let call = self.get("/v1/asks/export").search(search, filter, state, order);
        call.query("format", Some(format.as_str())).timeout(BULK_TIMEOUT)
    }

    pub fn erase(&self, id: Uuid) -> Call<AskChanged> {
        self.post(&format!("/v1/asks/{id}/erase"), &Nothing {}).timeout(SEARCH_TIMEOUT)
    }

    pub fn erase_all(&self, filter: &EraseAll) -> Call<AllErased> {
        self.post("/v1/asks/erase", filter).timeout(BULK_TIMEOUT)
    }

    pub fn answer(&self, id: Uuid, answer: &NewAnswer) -> Call<AskChanged> {
        self.post(&format!("/v1/asks/{id}/answer"), answer)
    }

    /// Consumes an approval. If the ask is pending, the server first waits up to `wait_seconds` for an answer.
    pub fn consume(&self, id: Uuid, consume: &Consume, wait_seconds: u32) -> Call<Consumed> {
        self.post(&format!("/v1/asks/{id}/consume"), consume).wait(wait_seconds)
    }

    pub fn consume_all(&self, consume: &ConsumeAll) -> Call<AllConsumed> {
        self.post("/v1/asks/consume", consume)
    }

    pub fn report(&self, id: Uuid, outcome: &NewOutcome) -> Call<AskChanged> {
        self.post(&format!("/v1/asks/{id}/outcome"), outcome)
    }

    pub fn cancel(&self, id: Uuid) -> Call<AskChanged> {
        self.post(&format!("/v1/asks/{id}/cancel"), &Nothing {})
    }

    pub fn cancel_all(&self, filter: &CancelAll) -> Call<AllCancelled> {
        self.post("/v1/asks/cancel", filter)
    }

    pub fn revoke(&self, id: Uuid) -> Call<AskChanged> {
        self.post(&format!("/v1/asks/{id}/revoke"), &Nothing {})
    }

    pub fn revoke_all(&self, filter: &RevokeAll) -> Call<AllRevoked> {
        self.post("/v1/asks/revoke", filter)
    }

    /// Opens the stream of pending asks, in one attempt. To resume a stream, give the id of its last frame.
    pub async fn stream(&self, filter: &Filter, last_id: Option<&str>) -> Result<Stream> {
        Stream::open(self.get::<()>("/v1/stream").filter(filter).build(), last_id).await
    }

    pub fn create_token(&self, new: &NewToken) -> Call<Token> {
        self.post("/v1/tokens", new)
    }

    pub fn create_ticket(&self) -> Call<Ticket> {
        self.post("/v1/stream/tickets", &Nothing {})
    }

    pub fn grants(&self, filter: &Filter, state: Option<GrantState>) -> Call<Page<Grant>> {
        self.get("/v1/grants").filter(filter).query("state", state.map(GrantState::as_str))
    }

    /// Lists the grants that can be given with an approval of this ask.
    pub fn grant_choices(&self, ask: Uuid) -> Call<GrantChoices> {
        self.get(&format!("/v1/asks/{ask}/grant-choices"))
    }

    pub fn grant(&self, id: Uuid) -> Call<Grant> {
        self.get(&format!("/v1/grants/{id}"))
    }

    pub fn revoke_grant(&self, id: Uuid) -> Call<GrantRevoked> {
        self.delete(&format!("/v1/grants/{id}"))
    }

    /// Only the root key may name a workspace other than its own, here and in the other methods.
    pub fn keys(&self, workspace: Option<&str>) -> Call<Page<Key>> {
        self.get("/v1/keys").query("workspace", workspace)
    }

    pub fn keys_of(&self, name: &str, workspace: Option<&str>) -> Call<Page<Key>> {
        self.keys(workspace).query("name", Some(name))
    }

    pub fn create_key(&self, key: &NewKey) -> Call<KeyCreated> {
        self.post("/v1/keys", key)
    }

    pub fn revoke_key(&self, id: Uuid) -> Call<KeyRevoked> {
        self.delete(&format!("/v1/keys/{id}"))
    }

    pub fn revoke_secret(&self, secret: &RevokeSecret) -> Call<KeyRevoked> {
        self.post("/v1/keys/revoke", secret)
    }

    pub fn invite(&self, invitation: &NewInvitation) -> Call<Invitation> {
        self.post("/v1/invitations", invitation)
    }

    pub fn me(&self) -> Call<Me> {
        self.get("/v1/me")
    }

    pub fn set_preferences(&self, preferences: &Preferences) -> Call<Me> {
        Call::new(self, Method::PATCH, "/v1/me").body(preferences)
    }

    /// Ends the sign-in whose token this client has. With a key, it does nothing.
    pub fn sign_out(&self) -> Call<IgnoredAny> {
        self.post("/v1/me/sign-out", &Nothing {})
    }

    pub fn add_device(&self, device: &NewDevice) -> Call<Device> {
        self.post("/v1/devices", device)
    }

    /// Lists a person's devices, or by default the caller's own. They fit in one reply, so use [`Call::send`]: the
    /// route takes no `limit`.
    pub fn devices(&self, name: Option<&str>, workspace: Option<&str>) -> Call<Page<Device>> {
        self.get("/v1/devices").query("name", name).query("workspace", workspace)
    }

    pub fn remove_device(&self, id: Uuid) -> Call<Device> {
        self.delete(&format!("/v1/devices/{id}"))
    }

    pub fn create_login_link(&self) -> Call<LoginLink> {
        self.post("/v1/login-links", &Nothing {})
    }

    pub fn principals(&self, workspace: Option<&str>) -> Call<Page<Principal>> {
        self.get("/v1/principals").query("workspace", workspace)
    }

    pub fn principal(&self, name: &str, workspace: Option<&str>) -> Call<Principal> {
        self.get(&principal_path(name)).query("workspace", workspace)
    }

    pub fn update_principal(
        &self,
        name: &str,
        workspace: Option<&str>,
        update: &PrincipalUpdate,
    ) -> Call<PrincipalUpdated> {
        Call::new(self, Method::PATCH, &principal_path(name)).body(update).query("workspace", workspace)
    }

    pub fn suspend(&self, name: &str, workspace: Option<&str>) -> Call<PrincipalChanged> {
        self.post(&(principal_path(name) + "/suspend"), &Nothing {}).query("workspace", workspace)
    }

    pub fn resume(&self, name: &str, workspace: Option<&str>) -> Call<PrincipalChanged> {
        self.post(&(principal_path(name) + "/resume"), &Nothing {}).query("workspace", workspace)
    }

    pub fn workspaces(&self) -> Call<Page<Workspace>> {
        self.get("/v1/workspaces")
    }

    pub fn accounts(&self, workspace: Option<&str>) -> Call<Page<Account>> {
        self.get("/v1/accounts").query("workspace", workspace)
    }

    pub fn sign_out_account(&self, id: Uuid) -> Call<AccountSignedOut> {
        self.post(&format!("/v1/accounts/{id}/sign-out"), &Nothing {})
    }

    pub fn remove_account(&self, id: Uuid) -> Call<AccountSignedOut> {
        self.delete(&format!("/v1/accounts/{id}"))
    }

    /// Reads one version of the policy, or by default the version in force.
    pub fn policy(&self, version: Option<u32>) -> Call<Policy> {
        self.get("/v1/policy").query("version", version)
    }

    pub fn apply_policy(&self, policy: &Definition) -> Call<PolicyApplied> {
        Call::new(self, Method::PUT, "/v1/policy").body(policy)
    }

    /// Tests a draft against past asks. This changes nothing, so it is retried like a read.
    pub fn test_policy(&self, draft: &Definition, filter: &Filter) -> Call<PolicyTestPage> {
        self.post("/v1/policy/test", draft).filter(filter).retry(Retry::Briefly)
    }

    pub fn policy_suggestions(&self) -> Call<PolicySuggestions> {
        self.get("/v1/policy/suggestions")
    }

    pub fn webhooks(&self) -> Call<Page<Webhook>> {
        self.get("/v1/webhooks")
    }

    pub fn webhook(&self, id: Uuid) -> Call<Webhook> {
        self.get(&format!("/v1/webhooks/{id}"))
    }

    pub fn create_webhook(&self, webhook: &NewWebhook) -> Call<WebhookCreated> {
        self.post("/v1/webhooks", webhook)
    }

    pub fn replay_webhook(&self, id: Uuid, replay: &WebhookReplay) -> Call<WebhookChanged> {
        self.post(&format!("/v1/webhooks/{id}/replay"), replay)
    }

    pub fn rotate_webhook(&self, id: Uuid) -> Call<WebhookCreated> {
        self.post(&format!("/v1/webhooks/{id}/rotate"), &Nothing {})
    }

    pub fn remove_webhook(&self, id: Uuid) -> Call<WebhookChanged> {
        self.delete(&format!("/v1/webhooks/{id}"))
    }

    /// Lists the log's events, or only those after the `seq` in `after`, or only those of one ask.
    pub fn events(&self, after: Option<i64>, ask: Option<Uuid>) -> Call<Page<Event>> {
        self.get("/v1/events").query("after", after).query("ask", ask)
    }

    pub fn checkpoint(&self) -> Call<Checkpoint> {
        self.get("/v1/checkpoint")
    }

    pub fn public_keys(&self) -> Call<Jwks> {
        self.get("/.well-known/jwks.json")
    }

    /// Succeeds if the server is ready for requests at this moment.
    pub fn ready(&self) -> Call<IgnoredAny> {
        self.get("/readyz").retry(Retry::Never)
    }

    fn get<T>(&self, path: &str) -> Call<T> {
        Call::new(self, Method::GET, path)
    }

    fn post<T>(&self, path: &str, body: &impl Serialize) -> Call<T> {
        Call::new(self, Method::POST, path).body(body)
    }

    fn delete<T>(&self, path: &str) -> Call<T> {
        Call::new(self, Method::DELETE, path)
    }
}
