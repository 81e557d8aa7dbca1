//! Makes sure that nothing outlives the test process, even if that is killed and runs no destructor.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use nix::unistd::{Uid, User};

use crate::random::new_id;

/// Blocks on a pipe that only the test process holds, so the read ends exactly when that process does.
/// PostgreSQL gets SIGQUIT rather than SIGKILL so that it frees its shared memory.
const CLEANUP_SCRIPT: &str = r#"
trap '' HUP INT TERM
read -r _
kill -TERM 0
pid_file="$1/postgres/data/postmaster.pid"
[ -f "$pid_file" ] && kill -QUIT "$(head -n 1 "$pid_file")"
tries=0
while [ -f "$pid_file" ] && [ $((tries += 1)) -lt 100 ]; do sleep 0.1; done
rm -rf "$1" || { sleep 1; rm -rf "$1"; }
kill -KILL 0
"#;

/// One folder and one process group, both cleaned up by a shell that waits for this process to end.
pub struct Sandbox {
    root: PathBuf,
    cleanup: Child,
}

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| {
    let root = tempfile::Builder::new().prefix("askd-test-").tempdir().expect("a temporary folder").keep();
    // Under root, PostgreSQL and nginx's workers run as another user, who must be able to pass through.
    fs::set_permissions(&root, Permissions::from_mode(0o711)).unwrap();
    let cleanup = Command::new("/bin/sh")
        .args(["-c", CLEANUP_SCRIPT, "askd-test-cleanup"])
        .arg(&root)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("/bin/sh starts");
    Sandbox { root, cleanup }
});

impl Sandbox {
    /// A command with an empty environment, in the process group that ends with the tests.
    pub fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&SANDBOX.root).stdin(Stdio::null());
        command.process_group(SANDBOX.cleanup.id() as i32);
        // Lets a coverage run see the server's side.
        command.envs(std::env::var_os("LLVM_PROFILE_FILE").map(|file| ("LLVM_PROFILE_FILE", file)));
        command
    }

    /// A new, empty folder.
    pub fn folder() -> PathBuf {
        Self::named_folder(&new_id())
    }

    /// Writes a new file and returns its path.
    pub fn file(contents: impl AsRef<[u8]>) -> String {
        let path = Self::folder().join("file");
        fs::write(&path, contents).unwrap();
        path.to_str().expect("a UTF-8 path").to_owned()
    }

    fn named_folder(name: &str) -> PathBuf {
        let path = SANDBOX.root.join(name);
        fs::create_dir(&path).unwrap();
        path
    }
}

/// A server's private folder. PostgreSQL and PgBouncer refuse to run as root, so under root another user owns it.
pub struct ServerDir {
    pub(crate) path: PathBuf,
    owner: Option<User>,
}

impl ServerDir {
    pub fn create() -> Self {
        Self::named(&new_id())
    }

    pub(crate) fn named(name: &str) -> Self {
        let owner = Uid::effective().is_root().then(|| {
            let user = ["postgres", "nobody"].iter().find_map(|name| User::from_name(name).ok()?);
            user.expect("as root, the tests need a user named postgres or nobody")
        });
        let dir = Self { path: Sandbox::named_folder(name), owner };
        dir.restrict_to_owner(&dir.path, 0o700);
        dir
    }

    pub(crate) fn write(&self, name: &str, contents: &str) {
        let path = self.path.join(name);
        fs::write(&path, contents).unwrap();
        self.restrict_to_owner(&path, 0o600);
    }

    /// A command that runs in the folder, as its owner.
    pub(crate) fn command(&self, program: PathBuf) -> Command {
        let mut command = Sandbox::command(program);
        command.current_dir(&self.path).env("LC_ALL", "C");
        if let Some(owner) = &self.owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command
    }

    fn restrict_to_owner(&self, path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        if let Some(owner) = &self.owner {
            chown(path, Some(owner.uid.as_raw()), Some(owner.gid.as_raw())).unwrap();
        }
    }
}

impl Drop for ServerDir {
    fn drop(&mut self) {
        // A long run of the fault tests goes through many copies of the database.
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Looks on `PATH`, and then in the `sbin` folders, which an ordinary user's `PATH` often lacks.
pub(crate) fn try_find_program(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .chain(["/usr/sbin", "/usr/local/sbin"].map(PathBuf::from))
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// The path of a program that the test needs.
pub fn find_program(name: &str) -> PathBuf {
    try_find_program(name)
        .unwrap_or_else(|| panic!("this test needs {name}: apt-get install {name}, or brew install {name}"))
}
