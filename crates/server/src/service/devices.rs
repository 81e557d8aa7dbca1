//! Adding, listing and removing the devices that get Web Push messages.

use askd_core::api::NewDevice;
use askd_core::model::fields::Invalid;
use askd_core::model::{Device, Refusal, Right};
use uuid::Uuid;

use super::access::{Operator, Person};
use super::principals::known_name;
use super::{Result, Service};
use crate::notify::push;

impl Service {
    pub(crate) async fn add_device(&self, operator: &Operator, new: NewDevice) -> Result<Device> {
        if !push::is_public_key(&new.keys.decode()[0]) {
            return Err(Invalid::at("/keys/p256dh", "must be a point on the curve P-256").into());
        }
        self.sender
            .check(&new.endpoint)
            .await
            .map_err(|why| Invalid::at("/endpoint", format!("cannot be used: {why}")))?;
        Ok(self.store.add_device(&operator.caller, &new).await?)
    }

    /// Lists the person's own devices or, for an admin, those of whoever is named.
    pub(crate) async fn list_devices(
        &self,
        person: &Person,
        workspace: Option<String>,
        name: Option<&str>,
    ) -> Result<Vec<Device>> {
        let caller = &person.caller;
        let (workspace, name) = (caller.workspace_for(workspace)?, known_name(name.unwrap_or(&caller.name))?);
        if name != caller.name && !caller.may(Right::Manage) {
            return Err(Refusal::Forbidden(Right::Manage).into());
        }
        Ok(self.store.devices(&workspace, &name).await?)
    }

    pub(crate) async fn remove_device(&self, person: &Person, id: Uuid) -> Result<Device> {
        let caller = &person.caller;
        let found = self.store.device(id).await?.filter(|(workspace, device)| {
            caller.is_root
                || (*workspace == caller.workspace
                    && (device.principal == caller.name || caller.may(Right::Manage)))
        });
        let (_, device) = found.ok_or(Refusal::NotFound)?;
        self.store.remove_device(Some(caller), id).await?;
        Ok(device)
    }
}
