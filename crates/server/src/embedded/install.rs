//! Installs PostgreSQL from conda-forge if none is found. If that is not possible, it tells the user how to install it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::geteuid;

use super::{folder, lock, process};

pub(super) const OLDEST_MAJOR: u32 = 15;
const PINNED_MAJOR: u32 = 18;
const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];
const INSTALL_TIMEOUT: Duration = Duration::from_secs(15 * 60);
/// A file that marks an install as complete. A conda environment cannot be built elsewhere and moved into place.
const INSTALLED_MARKER: &str = "askd-installed";

/// Returns the folder of the programs, if askd has installed them before.
pub(super) fn installed(needed: Option<u32>) -> Option<PathBuf> {
    let prefix = prefix(&cache()?, needed.unwrap_or(PINNED_MAJOR));
    prefix.join(INSTALLED_MARKER).exists().then(|| prefix.join("bin"))
}

/// Installs PostgreSQL and returns the folder of its programs, or `None` when there is no installer.
pub(super) async fn from_conda(needed: Option<u32>) -> Result<Option<PathBuf>> {
    let Some(installer) = INSTALLERS.iter().find_map(|name| process::on_path(name).next()) else {
        return Ok(None);
    };
    let major = needed.unwrap_or(PINNED_MAJOR);
    let installed = install(&installer, major).await.with_context(|| {
        format!(
            "no usable PostgreSQL was found, and {} could not install version {major}",
            installer.display()
        )
    })?;
    Ok(Some(installed))
}

async fn install(installer: &Path, major: u32) -> Result<PathBuf> {
    let cache = cache().context("there is no home folder to install it in")?;
    fs::create_dir_all(&cache)
        .and_then(|()| fs::set_permissions(&cache, Permissions::from_mode(0o755)))
        .with_context(|| format!("cannot make {}", cache.display()))?;

    // Servers with different data folders share the install.
    let since = Instant::now();
    let lock = loop {
        if let Some(lock) = lock::try_lock(&cache.join("install.lock"))? {
            break lock;
        }
        ensure!(since.elapsed() < INSTALL_TIMEOUT, "another install in {} has not finished", cache.display());
        tokio::time::sleep(Duration::from_millis(200)).await;
    };
    if let Some(programs) = installed(Some(major)) {
        return Ok(programs);
    }

    let prefix = prefix(&cache, major);
    if prefix.exists() {
        fs::remove_dir_all(&prefix)
            .with_context(|| format!("cannot remove the unfinished install {}", prefix.display()))?;
    }
    tracing::warn!(
        "no usable PostgreSQL was found: installing version {major} from conda-forge (about 42 MB) into {} \
         with {}",
        prefix.display(),
        installer.display()
    );
    let mut command = process::command("/bin/sh");
    // The database's user has to read the files, whatever root's umask is.
    command.args(["-c", r#"umask 022 && exec "$0" "$@""#]).arg(installer);
    command.args([
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "--channel",
        "conda-forge",
        "--prefix",
    ]);
    command.arg(&prefix).arg(format!("postgresql={major}"));
    command.env_remove("ASKD_ROOT_KEY").env_remove("ASKD_SIGNING_KEY");
    // An installer that outlives a killed askd keeps the lock until it ends.
    command.stdin(lock.try_clone()?);
    process::run(command, INSTALL_TIMEOUT).await?;
    fs::write(prefix.join(INSTALLED_MARKER), "")
        .with_context(|| format!("cannot write to {}", prefix.display()))?;
    Ok(prefix.join("bin"))
}

/// The folder to install into. It is outside the data folder, whose path may be inaccessible to the database's user or
/// too long for conda.
fn cache() -> Option<PathBuf> {
    let base =
        if geteuid().is_root() { "/var/cache".into() } else { folder::xdg_dir("XDG_CACHE_HOME", ".cache")? };
    Some(base.join("askd"))
}

fn prefix(cache: &Path, major: u32) -> PathBuf {
    cache.join(format!("postgresql-{major}"))
}

/// Tells the user how to install PostgreSQL on this system.
pub(super) fn advice(needed: Option<u32>) -> String {
    let wanted = needed.map_or_else(
        || format!("PostgreSQL {OLDEST_MAJOR} or newer"),
        |major| format!("PostgreSQL {major}, which made the data,"),
    );
    let release = fs::read_to_string("/etc/os-release").unwrap_or_default();
    let sudo = if geteuid().is_root() { "" } else { "sudo " };
    let how = if cfg!(target_os = "macos") {
        format!("with `brew install postgresql@{}`", needed.unwrap_or(PINNED_MAJOR))
    } else if let Some(command) = package_command(&release, needed) {
        format!("with `{sudo}{command}` (other versions: https://www.postgresql.org/download/)")
    } else {
        "from https://www.postgresql.org/download/".into()
    };
    format!(
        "Install {wanted} {how}. Or set ASKD_PG_BIN to the folder of its programs, or DATABASE_URL to a \
         running server."
    )
}

/// The package manager's command for the system that an `os-release` file describes.
fn package_command(release: &str, needed: Option<u32>) -> Option<String> {
    let value = |key: &str| release.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
    let family = format!("{} {}", value("ID="), value("ID_LIKE=")).replace(['"', '\''], "");
    let major = needed.map(|major| major.to_string()).unwrap_or_default();
    family.split_whitespace().find_map(|system| match system {
        "debian" | "ubuntu" if needed.is_some() => Some(format!("apt-get install postgresql-{major}")),
        "debian" | "ubuntu" => Some("apt-get install postgresql".into()),
        // Before release 10, the default package is older than askd supports.
        "rhel" if value("VERSION_ID=").trim_matches('"').starts_with(['8', '9']) => {
            Some(format!("dnf module install postgresql:{}/server", needed.unwrap_or(16)))
        }
        "rhel" | "fedora" => Some(format!("dnf install postgresql{major}-server")),
        "suse" | "opensuse" => Some(format!("zypper install postgresql{major}-server")),
        "alpine" => Some(format!("apk add postgresql{major}")),
        "arch" if needed.is_none() => Some("pacman -S postgresql".into()),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::package_command;

    #[test]
    fn the_install_command_fits_the_system_and_the_data() {
        let rocky = "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.4\"";
        for (release, needed, command) in [
            ("VERSION_ID=\"12\"\nID=debian", None, Some("apt-get install postgresql")),
            ("ID=linuxmint\nID_LIKE=\"ubuntu debian\"", Some(16), Some("apt-get install postgresql-16")),
            (rocky, None, Some("dnf module install postgresql:16/server")),
            ("ID=fedora", None, Some("dnf install postgresql-server")),
            ("ID=alpine", Some(17), Some("apk add postgresql17")),
            ("ID=nixos", None, None),
        ] {
            assert_eq!(package_command(release, needed).as_deref(), command, "{release}");
        }
    }
}
