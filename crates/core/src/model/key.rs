//! The keys that callers hold, and the tickets and logins that stand in for them in a browser.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hmac::{Hmac, Mac as _};
use sha2::Sha256;
use uuid::Uuid;

use super::binding::Binding;
use super::digest::{Digest, hmac};
use super::fields::{Field, Read};
use super::id::KeyId;
use super::limits::{DAY_SECONDS, NAME_CHARS};
use super::principal::Caller;
use super::role::Role;
use super::route::POLICY_PREFIX;
use super::signing::PublicKey;
use super::string_enum::string_enum;
use super::time::Timestamp;

pub const ROOT_NAME: &str = "root";
pub const DEFAULT_WORKSPACE: &str = "default";
const MAX_GROUPS: usize = 32;

/// Reads a principal's name.
pub fn read_name(field: Field<'_>) -> Read<String> {
    if field.as_str()?.starts_with(POLICY_PREFIX) {
        return Err(
            field.invalid(format!("must not begin with \"{POLICY_PREFIX}\", which stands for a rule"))
        );
    }
    read_visible(field)
}

/// Reads an email address in its plain form, with no display name or quoted part. Spaces around it are dropped.
pub fn read_email(field: Field<'_>) -> Read<String> {
    let address = field.as_str()?.trim();
    let is_word = |word: &str, others: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
    };
    let is_plain = address.split_once('@').is_some_and(|(user, domain)| {
        user.len() <= 64
            && user.split('.').all(|word| is_word(word, "!#$%&'*+-/=?^_`{|}~"))
            && domain
                .split('.')
                .all(|word| word.len() < 64 && is_word(word, "-") && word.trim_matches('-') == word)
    });
    if !is_plain || address.len() > NAME_CHARS {
        return Err(field.invalid("must be one email address in ASCII, such as ana@example.com"));
    }
    Ok(address.to_owned())
}

/// Reads a list of groups or aliases, and returns them sorted and without duplicates.
pub fn read_groups(field: Field<'_>) -> Read<Vec<String>> {
    let mut groups = field.list(0..=MAX_GROUPS, read_visible)?;
    groups.sort_unstable();
    groups.dedup();
    Ok(groups)
}

/// Reads a name that has no invisible characters. Every stored name and group passes this check. A new name must also
/// pass [`super::name::check_new`].
pub fn read_visible(field: Field<'_>) -> Read<String> {
    // The joiners U+200C and U+200D are allowed, because Persian and Indic names need them.
    let is_hidden = |c: char| {
        c.is_control()
            || (c.is_whitespace() && c != ' ')
            || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e0000}'..='\u{e007f}')
    };
    let name = field.as_str()?;
    if name.contains(is_hidden) || name.trim() != name {
        return Err(field.invalid("must have no control or invisible characters, and no space at either end"));
    }
    field.text(1..=NAME_CHARS)
}

pub fn read_workspace_name(field: Field<'_>) -> Read<String> {
    if !field.as_str()?.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
        return Err(field.invalid("must be made of ASCII letters, digits, '.', '_' and '-'"));
    }
    field.text(1..=64)
}

/// A key that is about to be created.
pub struct KeyDraft {
    pub id: KeyId,
    pub workspace_name: String,
    pub name: String,
    pub role: Role,
    pub groups: Option<Vec<String>>,
    /// An address to give the person.
    pub email: Option<String>,
    pub only: Option<Binding>,
    pub ttl_seconds: Option<u32>,
    pub label: Option<String>,
    pub prefix: Option<String>,
    pub created_by: Option<String>,
    pub is_invitation: bool,
    pub secret_hash: Digest,
    pub token_key: Option<PublicKey>,
}

impl KeyDraft {
    /// A key with no filter, expiry, label or prefix.
    pub fn new(id: KeyId, workspace_name: String, name: String, role: Role, secret_hash: Digest) -> Self {
        let (groups, email, only, ttl_seconds, label, prefix, created_by, is_invitation) = Default::default();
        Self {
            id,
            workspace_name,
            name,
            role,
            groups,
            email,
            only,
            ttl_seconds,
            label,
            prefix,
            created_by,
            is_invitation,
            secret_hash,
            token_key: None,
        }
    }

    /// Whether `key` is what an earlier request like this one made. The role and the groups are those that it was made
    /// with.
    pub fn repeats(&self, key: &Key, role: Role, groups: &[String]) -> bool {
        let has_only = match (&self.only, &key.holder.only) {
            (Some(ours), Some(theirs)) => ours.matches(theirs) && theirs.matches(ours),
            (ours, theirs) => ours == theirs,
        };
        has_only
            && self.role == role
            && self.groups.as_deref().is_none_or(|ours| ours == groups)
            && (&self.workspace_name, &self.name, &self.label)
                == (&key.holder.workspace_name, &key.holder.name, &key.label)
            && self.ttl_seconds.map(|ttl| key.created_at.plus_seconds(ttl)) == key.expires_at
    }
}

#[derive(Clone, Debug)]
pub struct Key {
    pub id: KeyId,
    /// The `seq` of its `key.created` event.
    pub seq: i64,
    pub holder: Caller,
    pub secret_hash: Digest,
    /// For a portal's key, the key that verifies its tokens.
    pub token_key: Option<PublicKey>,
    pub label: Option<String>,
    /// See [`Secret::prefix`].
    pub prefix: Option<String>,
    pub created_by: Option<String>,
    pub created_at: Timestamp,
    pub last_used_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
    pub is_invitation: bool,
    /// Whether the key's principal is suspended.
    pub is_suspended: bool,
}

impl Key {
    pub fn is_valid(&self, now: Timestamp) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|deadline| now < deadline)
    }

    /// Whether a suspension blocks all use of this key. A suspended person can do nothing, but a suspended agent can
    /// still read how its asks ended, and report outcomes.
    pub fn is_locked_out(&self) -> bool {
        self.is_suspended && self.holder.role != Role::Agent
    }
}

/// Text that must not reach a log. It has no `Display`, and its `Debug` output hides the value.
#[derive(Clone)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Makes a key's secret from random bytes. The prefix lets scanners find one that has leaked.
    pub fn from_random_bytes(random_bytes: [u8; 32]) -> Self {
        Self(format!("askd_{}", hex::encode(random_bytes)))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The start of a generated secret, by which people can tell keys apart.
    pub fn prefix(&self) -> Option<String> {
        self.0.get(..12).map(str::to_owned)
    }

    /// The hash that is stored for an invitation. No text starts with this byte, so an invitation never works as a key.
    pub fn invitation_hash(&self) -> Digest {
        Digest::of(&[&[0xff], self.0.as_bytes()])
    }

    /// The hash that is stored in place of the secret. Secrets are long and random, so a slow hash would add nothing.
    pub fn hash(&self) -> Digest {
        Digest::of(&[self.0.as_bytes()])
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret(..)")
    }
}

string_enum! {
    /// A random token that signs a person in to the inbox, with a key's rights.
    Login { Link = "link", Session = "session" }
}

impl Login {
    /// The most links and the most sessions that one key can have. An account's sessions have the same limit. Adding
    /// one more ends the oldest.
    pub const MAX_FOR_KEY: i64 = 50;

    pub fn seconds(self) -> u32 {
        match self {
            Self::Link => 15 * 60,
            Self::Session => 7 * DAY_SECONDS,
        }
    }
}

/// A key's id and a deadline, signed with an HMAC under that key's stored hash. Any replica can check it, nothing is
/// stored, and it ends when its key does.
pub struct Ticket {
    pub key: KeyId,
    pub expires_micros: i64,
    /// The end user whose token it was made from.
    pub end_user: Option<String>,
    mac: [u8; 32],
}

impl Ticket {
    pub fn issue(key: &Key, end_user: Option<&str>, expires_at: Timestamp) -> String {
        let (expires, user) =
            (expires_at.unix_micros().to_be_bytes(), end_user.unwrap_or_default().as_bytes());
        let mac = ticket_mac(key, &expires, user).finalize().into_bytes();
        URL_SAFE_NO_PAD.encode([key.id.0.as_bytes(), &expires[..], &mac, user].concat())
    }

    pub fn parse(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok()?;
        let (key, rest) = bytes.split_first_chunk()?;
        let (expires, rest) = rest.split_first_chunk()?;
        let (mac, user) = rest.split_first_chunk()?;
        Some(Self {
            key: KeyId(Uuid::from_bytes(*key)),
            expires_micros: i64::from_be_bytes(*expires),
            end_user: Some(str::from_utf8(user).ok()?.to_owned()).filter(|id| !id.is_empty()),
            mac: *mac,
        })
    }

    pub fn admits(&self, key: &Key, now: Timestamp) -> bool {
        let user = self.end_user.as_deref().unwrap_or_default().as_bytes();
        ticket_mac(key, &self.expires_micros.to_be_bytes(), user).verify_slice(&self.mac).is_ok()
            && now.unix_micros() < self.expires_micros
            && self.end_user.is_some() == (key.holder.role == Role::Portal)
    }
}

fn ticket_mac(key: &Key, expires: &[u8; 8], end_user: &[u8]) -> Hmac<Sha256> {
    hmac(&key.secret_hash.0, &[b"askd stream ticket", expires, end_user])
}
