//! The settings of single sign-on. An empty value counts as unset, because a compose file passes an unset variable on
//! as empty.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use askd_core::json::Json;
use askd_core::model::fields::{Field, Read};
use askd_core::model::key::{self, DEFAULT_WORKSPACE};
use askd_core::model::{Login, Secret};

use crate::auth::sso::{self, Mapping, Registration};

const SESSION_SECONDS: u32 = 8 * 3600;

#[derive(clap::Args)]
#[command(next_help_heading = "Single sign-on")]
pub(super) struct SignOnArgs {
    /// Sign people in through this OpenID Connect issuer. Give it exactly as the provider reports it
    #[arg(long, env = "ASKD_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// Identify askd to the provider with this client id
    #[arg(long, env = "ASKD_OIDC_CLIENT_ID", value_name = "ID")]
    oidc_client_id: Option<String>,
    /// Authenticate askd to the provider with this client secret
    #[arg(
        long,
        env = "ASKD_OIDC_CLIENT_SECRET",
        hide_env_values = true,
        allow_hyphen_values = true,
        value_name = "SECRET"
    )]
    oidc_client_secret: Option<String>,
    /// Request these scopes in addition to openid [default: email profile]
    #[arg(long, env = "ASKD_OIDC_SCOPES", value_name = "SCOPES")]
    oidc_scopes: Option<String>,
    /// Sign people in to this workspace [default: default]
    #[arg(long, env = "ASKD_OIDC_WORKSPACE", value_name = "NAME")]
    oidc_workspace: Option<String>,
    /// Take a person's name from this claim [default: email]
    #[arg(long, env = "ASKD_OIDC_NAME_CLAIM", value_name = "CLAIM")]
    oidc_name_claim: Option<String>,
    /// Take a person's role and groups from the values of this claim [default: groups]
    #[arg(long, env = "ASKD_OIDC_GROUPS_CLAIM", value_name = "CLAIM")]
    oidc_groups_claim: Option<String>,
    /// Make a person an admin if their groups claim has one of these values. Separate the values with commas
    #[arg(long, env = "ASKD_OIDC_ADMINS", value_name = "VALUES")]
    oidc_admins: Option<String>,
    /// Make a person an operator if their groups claim has one of these values
    #[arg(long, env = "ASKD_OIDC_OPERATORS", value_name = "VALUES")]
    oidc_operators: Option<String>,
    /// Make a person an auditor if their groups claim has one of these values
    #[arg(long, env = "ASKD_OIDC_AUDITORS", value_name = "VALUES")]
    oidc_auditors: Option<String>,
    /// Put a person in askd's groups by their groups claim. Write each as VALUE=GROUP, or as VALUE for a group of the
    /// same name
    #[arg(long, env = "ASKD_OIDC_GROUPS", value_name = "VALUES")]
    oidc_groups: Option<String>,
    /// End a single sign-on session after this many seconds
    #[arg(
        long,
        env = "ASKD_OIDC_SESSION_SECONDS",
        default_value_t = SESSION_SECONDS,
        value_parser = session_seconds,
        value_name = "N"
    )]
    oidc_session_seconds: u32,
}

fn session_seconds(text: &str) -> Result<u32, String> {
    let most = Login::Session.seconds();
    let seconds = if text.is_empty() { Some(SESSION_SECONDS) } else { text.parse().ok() };
    seconds.filter(|seconds| (1..=most).contains(seconds)).ok_or_else(|| format!("must be from 1 to {most}"))
}

fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// Splits a setting at its commas. `\,` stands for a comma inside a value, which a directory's group names can have.
fn values(setting: &Option<String>) -> BTreeSet<String> {
    // A NUL is a safe placeholder, because no argument or variable can hold one.
    let marked = given(setting).unwrap_or_default().replace("\\,", "\0");
    marked.split(',').map(|value| value.trim().replace('\0', ",")).filter(|value| !value.is_empty()).collect()
}

fn checked(what: &str, text: &str, read: fn(Field<'_>) -> Read<String>) -> Result<String> {
    read(Field::new(Json::string(text), &format!("/{text}")))
        .map_err(|invalid| anyhow!("{what} {}", invalid.detail))
}

impl SignOnArgs {
    /// Returns `None` if no single sign-on setting is set.
    pub(super) fn settings(&self) -> Result<Option<sso::Settings>> {
        let others = [
            ("CLIENT_ID", &self.oidc_client_id),
            ("CLIENT_SECRET", &self.oidc_client_secret),
            ("SCOPES", &self.oidc_scopes),
            ("WORKSPACE", &self.oidc_workspace),
            ("NAME_CLAIM", &self.oidc_name_claim),
            ("GROUPS_CLAIM", &self.oidc_groups_claim),
            ("ADMINS", &self.oidc_admins),
            ("OPERATORS", &self.oidc_operators),
            ("AUDITORS", &self.oidc_auditors),
            ("GROUPS", &self.oidc_groups),
        ];
        let Some(issuer) = given(&self.oidc_issuer) else {
            match others.iter().find(|(_, setting)| given(setting).is_some()) {
                Some((name, _)) => {
                    bail!("ASKD_OIDC_{name} is set, so single sign-on needs ASKD_OIDC_ISSUER too")
                }
                None => return Ok(None),
            }
        };
        let workspace = given(&self.oidc_workspace).unwrap_or(DEFAULT_WORKSPACE);
        Ok(Some(sso::Settings {
            registration: self.registration(issuer)?,
            workspace: checked("ASKD_OIDC_WORKSPACE", workspace, key::read_workspace_name)?,
            mapping: self.mapping()?,
            session_seconds: self.oidc_session_seconds,
        }))
    }

    fn registration(&self, issuer: &str) -> Result<Registration> {
        ensure!(
            sso::secure_url(issuer).is_some_and(|url| url.query().is_none()),
            "ASKD_OIDC_ISSUER must be an https address with no query or user; http is allowed only on this machine"
        );
        ensure!(
            !issuer.contains("/.well-known/"),
            "ASKD_OIDC_ISSUER must be the issuer itself, without /.well-known/openid-configuration"
        );
        let id = given(&self.oidc_client_id).context("single sign-on needs ASKD_OIDC_CLIENT_ID")?;
        let secret =
            given(&self.oidc_client_secret).context("single sign-on needs ASKD_OIDC_CLIENT_SECRET")?;
        let more = given(&self.oidc_scopes).unwrap_or("email profile").split([' ', ',']);
        let scopes: Vec<_> =
            ["openid"].into_iter().chain(more.filter(|scope| !["", "openid"].contains(scope))).collect();
        Ok(Registration {
            issuer: issuer.to_owned(),
            client_id: id.to_owned(),
            client_secret: Secret::new(secret),
            scopes: scopes.join(" "),
        })
    }

    fn mapping(&self) -> Result<Mapping> {
        let pair = |entry: String| {
            let (value, group) = entry.rsplit_once('=').unwrap_or((&entry, &entry));
            ensure!(!value.trim().is_empty(), "ASKD_OIDC_GROUPS has {entry:?}, with no value before the =");
            let group = checked("in ASKD_OIDC_GROUPS, the group", group.trim(), key::read_name)?;
            Ok((value.trim().to_owned(), group))
        };
        let mapping = Mapping {
            name_claim: given(&self.oidc_name_claim).unwrap_or("email").to_owned(),
            groups_claim: given(&self.oidc_groups_claim).unwrap_or("groups").to_owned(),
            admins: values(&self.oidc_admins),
            operators: values(&self.oidc_operators),
            auditors: values(&self.oidc_auditors),
            groups: values(&self.oidc_groups).into_iter().map(pair).collect::<Result<_>>()?,
        };
        ensure!(
            [&mapping.admins, &mapping.operators, &mapping.auditors].iter().any(|values| !values.is_empty()),
            "single sign-on would admit nobody; set ASKD_OIDC_OPERATORS, ASKD_OIDC_ADMINS or ASKD_OIDC_AUDITORS"
        );
        Ok(mapping)
    }
}
