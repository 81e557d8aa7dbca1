//! A real PgBouncer in transaction mode.

use nix::sys::signal::Signal;

use crate::net::Port;
use crate::process::Process;
use crate::sandbox::{ServerDir, find_program};

pub struct PgBouncer {
    process: Process,
    pub port: Port,
    dir: ServerDir,
}

impl PgBouncer {
    /// Pools the role `askd`'s connections to one database on the port `upstream`. `settings` are more lines of its file.
    pub async fn start(upstream: u16, database: &str, password: &str, settings: &[&str]) -> Self {
        let (dir, port) = (ServerDir::create(), Port::reserve());
        dir.write("users", &format!("\"askd\" \"{password}\"\n"));
        let common = [
            "[databases]",
            &format!("{database} = host=127.0.0.1 port={upstream}"),
            "[pgbouncer]",
            "pool_mode = transaction",
            "listen_addr = 127.0.0.1",
            &format!("listen_port = {}", port.number),
            "unix_socket_dir =",
            "auth_type = plain",
            "auth_file = users",
            "server_tls_sslmode = disable",
            "log_connections = 0",
            "log_disconnections = 0",
        ];
        dir.write("pgbouncer.ini", &([&common, settings].concat().join("\n") + "\n"));
        Self { process: serve(&dir, &port).await, port, dir }
    }

    /// Kills it with SIGKILL and starts it again.
    pub async fn restart(&mut self) {
        assert!(self.process.is_running(), "PgBouncer had stopped: {}", self.process.stderr());
        self.process.stop(Signal::SIGKILL).await;
        self.process = serve(&self.dir, &self.port).await;
    }
}

async fn serve(dir: &ServerDir, port: &Port) -> Process {
    let mut process = Process::spawn(dir.command(find_program("pgbouncer")).arg("pgbouncer.ini"));
    port.until_served_by(&mut process).await;
    process
}
