//! Finds PostgreSQL's programs, of the major version that the data needs.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::os_user::OsUser;
use super::{install, process};

const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// Where packages put the programs: a parent, the start of a versioned folder's name, and what follows it.
const PACKAGE_FOLDERS: [(&str, &str, &str); 9] = [
    ("/usr/lib/postgresql", "", "bin"),
    ("/usr", "pgsql-", "bin"),
    ("/usr/lib", "postgresql", "bin"),
    ("/usr/libexec", "postgresql", ""),
    ("/opt/homebrew/opt", "postgresql", "bin"),
    ("/usr/local/opt", "postgresql", "bin"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql", "bin"),
    ("/Applications/Postgres.app/Contents/Versions", "", "bin"),
    ("/usr/local", "pgsql", "bin"),
];

pub(super) struct Programs {
    folder: PathBuf,
    pub major: u32,
}

impl Programs {
    pub(super) fn postgres(&self) -> PathBuf {
        self.folder.join("postgres")
    }

    pub(super) fn initdb(&self) -> PathBuf {
        self.folder.join("initdb")
    }

    /// Checks the programs in a folder and reads their version. It runs as the database's user, which also shows that
    /// this user can reach them.
    async fn probe(folder: &Path, needed: Option<u32>, os_user: &OsUser) -> Result<Self> {
        ensure!(has_server(folder), "it lacks the programs `postgres` and `initdb`");
        let folder = std::path::absolute(folder)?;
        let mut command = os_user.command(folder.join("postgres"));
        command.arg("--version");
        let version = process::run(command, PROBE_TIMEOUT)
            .await
            .with_context(|| format!("the user {} cannot run it", os_user.name()))?;
        let major =
            parse_major(&version).with_context(|| format!("its version, {version:?}, is unreadable"))?;
        match needed {
            Some(needed) => ensure!(
                major == needed,
                "it is PostgreSQL {major}, and the data was made by PostgreSQL {needed}"
            ),
            None => ensure!(major >= install::OLDEST_MAJOR, "it is PostgreSQL {major}, which is too old"),
        }
        Ok(Self { folder, major })
    }
}

/// Finds or installs the programs. `needed` is the major version of any existing data, which no other version can read.
pub(super) async fn find(setting: Option<&Path>, needed: Option<u32>, os_user: &OsUser) -> Result<Programs> {
    if let Some(folder) = setting {
        return match Programs::probe(folder, needed, os_user).await {
            Ok(programs) => Ok(programs),
            Err(cause) => {
                bail!("cannot use {} (ASKD_PG_BIN): {cause:#}\n{}", folder.display(), install::advice(needed))
            }
        };
    }

    let mut skipped = String::new();
    for folder in candidates(needed).await {
        match Programs::probe(&folder, needed, os_user).await {
            Ok(programs) => return Ok(programs),
            Err(cause) => skipped += &format!("\nSkipped {}: {cause:#}", folder.display()),
        }
    }
    match install::from_conda(needed).await {
        Ok(Some(folder)) => Programs::probe(&folder, needed, os_user)
            .await
            .with_context(|| format!("cannot use the PostgreSQL installed in {}", folder.display())),
        Ok(None) => bail!("no usable PostgreSQL was found.{skipped}\n{}", install::advice(needed)),
        Err(cause) => bail!("{cause:#}{skipped}\n{}", install::advice(needed)),
    }
}

async fn candidates(needed: Option<u32>) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(pg_config_bindir().await);
    folders.extend(process::on_path("postgres").filter_map(|program| program.parent().map(Path::to_owned)));
    folders.extend(
        PACKAGE_FOLDERS.iter().flat_map(|(parent, prefix, suffix)| versions_in(parent, prefix, suffix)),
    );
    folders.extend(install::installed(needed));

    let mut seen = std::collections::HashSet::new();
    folders.retain(|folder| has_server(folder) && seen.insert(fs::canonicalize(folder).ok()));
    folders
}

async fn pg_config_bindir() -> Option<PathBuf> {
    let mut command = process::command(process::on_path("pg_config").next()?);
    command.arg("--bindir");
    process::run(command, PROBE_TIMEOUT).await.ok().map(PathBuf::from)
}

/// Lists the versioned program folders under `parent`, newest first.
fn versions_in(parent: &str, prefix: &str, suffix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| name.starts_with(prefix))
        .collect();
    names.sort_by_key(|name| std::cmp::Reverse(parse_major(name)));
    names.iter().map(|name| Path::new(parent).join(name).join(suffix)).collect()
}

/// Whether the folder has the server's programs. A client-only package has `pg_config` and `psql`, but neither of
/// these.
fn has_server(folder: &Path) -> bool {
    folder.join("postgres").is_file() && folder.join("initdb").is_file()
}

/// Parses the first number in the text.
pub(super) fn parse_major(text: &str) -> Option<u32> {
    text.split(|character: char| !character.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::parse_major;

    #[test]
    fn the_major_version_is_read_from_every_spelling() {
        assert_eq!(parse_major("postgres (PostgreSQL) 15.18 (Debian 15.18-0+deb12u1)"), Some(15));
        assert_eq!(parse_major("postgres (PostgreSQL) 19beta1"), Some(19));
        assert_eq!(parse_major("postgresql@17"), Some(17));
        assert_eq!(parse_major("9.6\n"), Some(9));
        assert_eq!(parse_major("latest"), None);
    }
}
