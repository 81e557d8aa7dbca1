//! Maps a person's claims to a name, a role and groups. A value that the settings do not list gives no access.

use std::collections::BTreeSet;

use askd_core::json::{Json, excerpt};
use askd_core::model::Role;
use askd_core::model::fields::Field;
use askd_core::model::key::{self, ROOT_NAME};

use super::claims::Claims;

// These messages also tell whoever sets askd up how to fix the problem.
const UNVERIFIED: &str = "the address is not verified, as the provider did not send email_verified as true. If the \
    addresses there can be trusted, an admin can have it send that; in Authentik, that takes a scope mapping for email";
const TOO_MANY_GROUPS: &str = "the provider left its groups out, as Entra ID does for someone in over 200. An admin can \
    have it send only the groups assigned to the application, or use app roles with ASKD_OIDC_GROUPS_CLAIM=roles";

/// The settings that map claims to access. `admins`, `operators` and `auditors` hold values of the groups claim.
#[derive(serde::Serialize)]
pub(crate) struct Mapping {
    pub(crate) name_claim: String,
    pub(crate) groups_claim: String,
    pub(crate) admins: BTreeSet<String>,
    pub(crate) operators: BTreeSet<String>,
    pub(crate) auditors: BTreeSet<String>,
    /// Pairs of a value of the groups claim and the askd group that it gives.
    pub(crate) groups: BTreeSet<(String, String)>,
}

impl Mapping {
    pub(super) fn needs_user_info(&self, claims: &Claims) -> bool {
        claims.get(&self.name_claim).is_none() || claims.get(&self.groups_claim).is_none()
    }

    /// Returns the person's name, role and groups, or a message that says why they have no access.
    pub(super) fn apply(&self, claims: &Claims) -> Result<(String, Role, Vec<String>), String> {
        let name = self.name(claims)?;
        let values = claims.values(&self.groups_claim);
        let roles =
            [(Role::Admin, &self.admins), (Role::Operator, &self.operators), (Role::Auditor, &self.auditors)];
        let role = roles.into_iter().find(|(_, wanted)| values.iter().any(|value| wanted.contains(*value)));
        let Some((role, _)) = role else {
            let claim = excerpt(&self.groups_claim);
            let cause = match claims.get(&self.groups_claim) {
                Some(_) => format!("no value of its {claim} claim gives a role. Ask an admin"),
                None if claims.is_unverified(&self.groups_claim) => UNVERIFIED.to_owned(),
                None if claims.is_distributed(&self.groups_claim) => TOO_MANY_GROUPS.to_owned(),
                None => format!("the provider sent no {claim} claim for it. Ask an admin"),
            };
            return Err(format!("The account {name} has no access to askd: {cause}."));
        };
        let given = self.groups.iter().filter(|(value, _)| values.contains(&value.as_str()));
        let groups: BTreeSet<_> = given.map(|(_, group)| group.clone()).collect();
        Ok((name, role, groups.into_iter().collect()))
    }

    fn name(&self, claims: &Claims) -> Result<String, String> {
        let name = claims.get(&self.name_claim).and_then(|name| name.as_str());
        if claims.is_unverified(&self.name_claim) || name.is_some_and(|name| claims.is_unverified_email(name))
        {
            return Err(format!(
                "Your email address cannot be your name here: {UNVERIFIED}. Or they can set ASKD_OIDC_NAME_CLAIM to \
                 another claim that people cannot edit."
            ));
        }
        let claim = excerpt(&self.name_claim);
        let name =
            name.ok_or_else(|| format!("The provider sent no text as {claim}, the claim that names you."))?;
        let name = key::read_name(Field::new(Json::string(name), &format!("/{}", self.name_claim)));
        match name.map_err(|invalid| format!("Your name cannot be used here: {}", invalid.detail))? {
            name if name.eq_ignore_ascii_case(ROOT_NAME) => {
                Err("The name root is reserved for the root key.".into())
            }
            name => Ok(name),
        }
    }
}
