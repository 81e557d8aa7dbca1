//! The rules for who may be given a key, who may sign in, how a person changes, and whom a suspension affects.
//!
//! The store loads the data under the workspace's lock, calls these functions, and saves what they allow.

use crate::model::key::{DEFAULT_WORKSPACE, ROOT_NAME};
use crate::model::name::{self, is_one_person};
use crate::model::{
    Account, Caller, KeyDraft, NameError, Principal, Refusal, Right, Role, Target, VerifiedSignIn,
};

/// The name of a principal.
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
        self.known.iter().filter(|other| other.role.is_person() && is_one_person(&other.name, self.name))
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
    /// The id belongs to a key that was made by a different request.
    IdConflict,
}

/// Whether the key may be made. `principal` is the one with the key's name.
pub fn check_new_key(
    draft: &KeyDraft,
    names: &SimilarNames<'_>,
    principal: Option<&Principal>,
) -> Result<(), KeyRefusal> {
    if is_root(&draft.workspace_name, &draft.name) {
        return Err(KeyRefusal::Root);
    }
    names.check_new().map_err(KeyRefusal::Name)?;
    let Some(principal) = principal else { return Ok(()) };
    // Whoever makes a key cannot be expected to repeat the groups that a provider gives, nor need whoever
    // invites someone again.
    let unstated: &[String] =
        if principal.account.is_some() || draft.is_invitation { &principal.groups } else { &[] };
    if principal.role != draft.role {
        Err(KeyRefusal::HasRole(principal.role))
    } else if principal.groups != draft.groups.as_deref().unwrap_or(unstated) {
        Err(KeyRefusal::HasGroups(principal.groups.clone()))
    } else {
        Ok(())
    }
}

#[derive(Debug)]
pub enum ChangeRefusal {
    NotFound,
    /// The change would give an agent or a portal another role, or give a person one of theirs.
    OtherKind,
    /// An agent or a portal has no value for this field.
    OnlyForPeople(&'static str),
    /// The root key's principal stays an admin.
    Root,
    /// This alias belongs to this other person.
    AliasTaken(String, String),
}

/// Whether a principal may be changed in this way.
pub fn check_change(before: &Principal, after: &Principal) -> Result<(), ChangeRefusal> {
    let is_program = !before.role.is_person();
    if before.role != after.role && (is_program || !after.role.is_person()) {
        Err(ChangeRefusal::OtherKind)
    } else if is_program && after.email.is_some() {
        Err(ChangeRefusal::OnlyForPeople("email"))
    } else if is_program && !after.aliases.is_empty() {
        Err(ChangeRefusal::OnlyForPeople("aliases"))
    } else if is_root(&before.workspace_name, &before.name) && after.role != before.role {
        Err(ChangeRefusal::Root)
    } else {
        Ok(())
    }
}

fn may_answer(principal: &Principal) -> bool {
    Right::Answer.roles().contains(&principal.role)
}

/// Whether a change gives a person the right to answer, or a new group.
pub fn may_answer_more(before: &Principal, after: &Principal) -> bool {
    may_answer(after)
        && (!may_answer(before) || after.groups.iter().any(|group| !before.groups.contains(group)))
}

/// The bulk change that ends what a person had approved and could not approve any more.
pub fn after_change(before: &Principal, after: &Principal) -> Option<Target> {
    let has_left_group = before.groups.iter().any(|group| !after.groups.contains(group));
    let (name, other_names) = (after.name.clone(), after.other_names());
    if !may_answer(before) {
        None
    } else if !may_answer(after) {
        Some(Target::Person(name))
    } else {
        (has_left_group || other_names != before.other_names()).then(|| Target::Voter {
            name,
            other_names,
            groups: after.groups.clone(),
        })
    }
}

/// The person after a sign-in. The provider's claims apply when they are new or have changed, so an admin's change
/// lasts until then. A group that an admin added stays.
pub fn signed_in(new: &VerifiedSignIn, mut person: Principal, account: Option<&Account>) -> Principal {
    // Someone whose keys were all taken away does not get their groups back by signing in.
    if account.is_none() && person.keys == 0 && !person.is_invited {
        person.groups.clear();
    }
    let applied = account.filter(|account| account.settings_digest == new.settings_digest);
    if applied.is_none_or(|account| account.claimed_role != new.role) {
        person.role = new.role;
    }
    if applied.is_none_or(|account| account.claimed_groups != new.groups) {
        person.groups.retain(|group| account.is_none_or(|account| !account.claimed_groups.contains(group)));
        person.groups.extend_from_slice(&new.groups);
        person.groups.sort_unstable();
        person.groups.dedup();
    }
    match account {
        Some(account) if account.claimed_email == new.email => person,
        Some(Account { claimed_email: Some(_), .. }) => Principal { email: new.email.clone(), ..person },
        _ => Principal { email: person.email.or(new.email.clone()), ..person },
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
    if names.exact().is_some_and(|known| !known.role.is_person()) {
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

/// Whether an account's earlier sessions survive this sign-in. They end if the provider's claims have changed.
pub fn keeps_sessions(new: &VerifiedSignIn, account: &Account) -> bool {
    (account.claimed_role, &account.claimed_groups, account.settings_digest)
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
        Role::Agent | Role::Portal => Ok(vec![named]),
        _ => Ok(names.same_person().filter(|known| !is_root(workspace_name, &known.name)).collect()),
    }
}
