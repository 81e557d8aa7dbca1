//! Managing the keys that sign receipts.

use std::io::Read as _;
use std::path::Path;

use anyhow::{Context as _, bail};
use askd_core::model::KeyPair;

use super::database::DatabaseArgs;
use super::print_line;
use crate::auth::random_bytes;
use crate::store::{RetireRefusal, Store};

const FILE_BYTES: u64 = 16 << 10;

#[derive(clap::Subcommand)]
pub enum SigningKeyCommand {
    /// Print each signing key's id, when it was added, and where its private key is kept
    List(DatabaseArgs),
    /// Create a new signing key in the database, and print its id. Old keys stay published until they are retired
    Rotate(DatabaseArgs),
    /// Stop publishing a key. Receipts and checkpoints that it signed no longer verify against this service
    Retire {
        /// Retire the key with this id, as `askd signing-key list` shows it
        #[arg(allow_hyphen_values = true)]
        kid: String,
        #[command(flatten)]
        database: DatabaseArgs,
    },
}

impl SigningKeyCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::List(database) => database.with_store(async |store, _| list(store).await).await,
            Self::Rotate(database) => database.with_store(async |store, _| rotate(store).await).await,
            Self::Retire { kid, database } => {
                database.with_store(async |store, _| retire(store, &kid).await).await
            }
        }
    }
}

async fn list(store: &Store) -> anyhow::Result<()> {
    for key in store.signing_keys().await? {
        let status = match (key.retired_at, &key.signer) {
            (Some(at), _) => format!("retired {at}"),
            (None, Some(_)) => "in the database".to_owned(),
            (None, None) => "from a setting".to_owned(),
        };
        print_line(format_args!("{}  {}  {status}", key.public_key.kid(), key.created_at))?;
    }
    Ok(())
}

async fn rotate(store: &Store) -> anyhow::Result<()> {
    let seed = random_bytes();
    store.add_signing_key(seed, true).await?;
    print_line(KeyPair::from_seed(&seed).public_key().kid())
}

async fn retire(store: &Store, kid: &str) -> anyhow::Result<()> {
    match store.retire_signing_key(kid).await? {
        Ok(()) => Ok(()),
        Err(RetireRefusal::NotFound) => {
            bail!("no signing key has that id; `askd signing-key list` shows them")
        }
        Err(RetireRefusal::InUse) => {
            bail!("that is the newest key, and in use; run `askd signing-key rotate` first")
        }
    }
}

/// Reads the key of `ASKD_SIGNING_KEY` or `ASKD_SIGNING_KEY_FILE`.
pub(super) fn from_settings(text: Option<&str>, file: Option<&Path>) -> anyhow::Result<Option<KeyPair>> {
    let (setting, text) = match (text.filter(|text| !text.is_empty()), file) {
        (None, None) => return Ok(None),
        (Some(_), Some(_)) => bail!("set ASKD_SIGNING_KEY or ASKD_SIGNING_KEY_FILE, not both"),
        (Some(text), None) => ("ASKD_SIGNING_KEY", text.to_owned()),
        (None, Some(path)) => {
            let mut bytes = Vec::new();
            std::fs::File::open(path)
                .and_then(|file| file.take(FILE_BYTES).read_to_end(&mut bytes))
                .with_context(|| format!("cannot read ASKD_SIGNING_KEY_FILE {}", path.display()))?;
            ("ASKD_SIGNING_KEY_FILE", String::from_utf8_lossy(&bytes).into_owned())
        }
    };
    KeyPair::parse(&text).map(Some).with_context(|| {
        format!(
            "{setting} must hold an Ed25519 private key, as unencrypted PKCS#8 PEM or as its 32 bytes in base64; \
             `openssl genpkey -algorithm ed25519` makes one"
        )
    })
}
