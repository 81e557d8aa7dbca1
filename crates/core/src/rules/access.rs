//! The rules for who may be given a key, who may sign in, and whom a suspension affects.
//!
//! The store loads the data under the workspace's lock, calls these functions, and saves what they allow.

use crate::model::key::{DEFAULT_WORKSPACE, ROOT_NAME};
use crate::model::name::{self, is_one_person};
use crate::model::{Account, Caller, KeyDraft, NameError, Refusal, Role, VerifiedSignIn};

/// The name of a principal or an account.
pub struct KnownName {
    pub name: String,
    pub role: Role,
    pub is_suspended: bool,
}

/// One name, and the names in its workspace that may equal it or look like it.
pub struct SimilarNames<'a> {
    pub name: &'a str,
    pub known: Vec<KnownName>,
}

impl SimilarNames<'_> {
    /// The people whose name is this one in some letter case. They count as one voter, so they lose access together.
    pub fn same_person(&self) -> impl Iterator<Item = &KnownName> {
        self.known.iter().filter(|other| other.role != Role::Agent && is_one_person(&other.name, self.name))
    }

    fn exact(&self) -> Option<&KnownName> {
        self.known.iter().find(|other| other.name == self.name)
    }

    fn check_new(&self) -> Result<(), NameError> {
        // Otherwise a suspended person could get back in by using another letter case.
        match self.same_person().find(|other| other.is_suspended && self.exact().is_none()) {
            Some(suspended) => Err(NameError::LooksLike(suspended.name.clone())),
            None => name::check_new(self.name, &Vec::from_iter(self.known.iter().map(|it| it.name.as_str()))),
        }
    }
}

fn is_root(workspace_name: &str, name: &str) -> bool {
    workspace_name == DEFAULT_WORKSPACE && name == ROOT_NAME
}

#[derive(Debug)]
pub enum KeyRefusal {
    /// The name belongs to a principal with this other role.
    HasRole(Role),
    /// The name belongs to a principal in these other groups.
    HasGroups(Vec<String>),
    /// The root key and its name are managed from the command line.
    Root,
    Name(NameError),
}

/// Whether the key may be made. `account` is the account of that name. `principal` is the role and the groups of the
/// name's earlier keys, or the draft's own if it has none.
pub fn check_new_key(
    draft: &KeyDraft,
    names: &SimilarNames<'_>,
    account: Option<&Account>,
    principal: (Role, Vec<String>),
) -> Result<(), KeyRefusal> {
    if is_root(&draft.workspace_name, &draft.name) {
        return Err(KeyRefusal::Root);
    }
    names.check_new().map_err(KeyRefusal::Name)?;
    match (account, principal) {
        (Some(person), _) if draft.role == Role::Agent => Err(KeyRefusal::HasRole(person.holder.role)),
        (_, (role, _)) if role != draft.role => Err(KeyRefusal::HasRole(role)),
        (_, (_, groups)) if groups != draft.groups => Err(KeyRefusal::HasGroups(groups)),
        _ => Ok(()),
    }
}

#[derive(Debug)]
pub enum SignInRefusal {
    /// The attempt's `state` has been used before.
    Replayed,
    AgentsName,
    /// Another account already has the name.
    NameTaken,
    /// The account already exists under this other name.
    Renamed(String),
    Name(NameError),
    Suspended,
}

/// Checks that a person whom the provider has authenticated may sign in. `accounts` are the accounts that have their
/// name or their subject.
pub fn check_sign_in(
    new: &VerifiedSignIn,
    names: &SimilarNames<'_>,
    accounts: &[Account],
) -> Result<(), SignInRefusal> {
    if names.exact().is_some_and(|known| known.role == Role::Agent) {
        return Err(SignInRefusal::AgentsName);
    }
    if names.same_person().any(|known| known.is_suspended) {
        return Err(SignInRefusal::Suspended);
    }
    names.check_new().map_err(SignInRefusal::Name)?;
    for account in accounts {
        if (&account.issuer, &account.subject) != (&new.issuer, &new.subject) {
            return Err(SignInRefusal::NameTaken);
        }
        if account.holder.name != new.name {
            return Err(SignInRefusal::Renamed(account.holder.name.clone()));
        }
    }
    Ok(())
}

/// Whether an account's earlier sessions survive this sign-in. They end if its rights have changed.
pub fn keeps_sessions(new: &VerifiedSignIn, account: &Account) -> bool {
    (account.holder.role, &account.holder.groups, account.settings_digest)
        == (new.role, &new.groups, new.settings_digest)
}

/// The names that are suspended or resumed when `by` names one: an agent alone, or a person in every letter case.
pub fn suspension_targets<'a>(
    by: &Caller,
    workspace_name: &str,
    names: &'a SimilarNames<'_>,
) -> Result<Vec<&'a KnownName>, Refusal> {
    let named = names.exact().ok_or(Refusal::NotFound)?;
    by.may_suspend(named.role)?;
    match named.role {
        _ if is_root(workspace_name, &named.name) => Err(Refusal::IsRoot),
        Role::Agent => Ok(vec![named]),
        _ => Ok(names.same_person().filter(|known| !is_root(workspace_name, &known.name)).collect()),
    }
}
