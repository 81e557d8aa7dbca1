//! A real nginx in front of askd.

use crate::net::Port;
use crate::process::Process;
use crate::sandbox::{ServerDir, find_program};

pub struct Nginx {
    _process: Process,
    pub port: Port,
    _dir: ServerDir,
}

impl Nginx {
    /// Proxies to the replicas at these ports. Apart from `proxy_pass`, it has no setting that affects a request.
    pub async fn start(replicas: &[u16]) -> Self {
        Self::with_locations(replicas, "location / { proxy_pass http://askd; }").await
    }

    /// `locations` is the body of the `server` block, in which `askd` names the replicas.
    pub async fn with_locations(replicas: &[u16], locations: &str) -> Self {
        let (dir, port) = (ServerDir::create(), Port::reserve());
        let servers: String = replicas.iter().map(|port| format!("server 127.0.0.1:{port};")).collect();
        let folders =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
        let (folders, listen) = (folders.concat(), port.number);
        // It runs as one process, so that killing it leaves no worker behind, with room for a long fault run's clients.
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr crit;
             events {{ worker_connections 4096; }}
             http {{ access_log off; {folders} upstream askd {{ {servers} }}
                 server {{ listen 127.0.0.1:{listen}; {locations} }} }}"
        );
        dir.write("nginx.conf", &config);
        let mut command = dir.command(find_program("nginx"));
        let mut process =
            Process::spawn(command.arg("-p").arg(&dir.path).args(["-e", "stderr", "-c", "nginx.conf"]));
        port.until_served_by(&mut process).await;
        Self { _process: process, port, _dir: dir }
    }
}
