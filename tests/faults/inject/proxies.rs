//! Adding and removing PgBouncer and nginx while the workload runs.

use std::sync::atomic::Ordering::Relaxed;

use askd_testkit::{Nginx, eventually};

use crate::run::Run;
use crate::servers::Pooler;

/// Does a rolling restart, because a replica looks for a pooler only when it starts. No setting tells it about the
/// pooler.
async fn move_replicas(run: &mut Run, port: u16, is_pooler: bool) {
    for replica in &mut run.servers.replicas {
        replica.kill().await;
        replica.proxy.switch_to(port);
        replica.start_again(&[]).await;
        if is_pooler {
            eventually("the replica says that it has found a pooler", async || replica.has_found_a_pooler())
                .await;
        }
    }
}

pub async fn add_pgbouncer(run: &mut Run) -> String {
    let pooler = Pooler::start(&run.servers.postgres).await;
    move_replicas(run, pooler.pgbouncer.port.number, true).await;
    run.servers.pooler = Some(pooler);
    "every replica found it".into()
}

pub async fn kill_pgbouncer(run: &mut Run) -> String {
    run.servers.pooler.as_mut().expect("PgBouncer was added").pgbouncer.restart().await;
    "killed and started again".into()
}

pub async fn remove_pgbouncer(run: &mut Run) -> String {
    move_replicas(run, run.servers.postgres.port.number, false).await;
    run.servers.pooler = None;
    "removed".into()
}

pub async fn add_nginx(run: &mut Run) -> String {
    let (nginx, net) = (Nginx::start(&run.servers.ports()).await, &run.load.net);
    net.responses_through_nginx.store(0, Relaxed);
    net.frames_through_nginx.store(0, Relaxed);
    net.nginx_port.store(nginx.port.number, Relaxed);
    run.servers.nginx = Some(nginx);
    eventually("responses and frames come through nginx", async || {
        net.responses_through_nginx.load(Relaxed) >= 50 && net.frames_through_nginx.load(Relaxed) >= 20
    })
    .await;
    "responses and frames come through it".into()
}

pub async fn remove_nginx(run: &mut Run) -> String {
    let net = &run.load.net;
    net.nginx_port.store(0, Relaxed);
    run.servers.nginx = None;
    let (responses, frames) =
        (net.responses_through_nginx.load(Relaxed), net.frames_through_nginx.load(Relaxed));
    format!("killed, after it had carried {responses} successes and {frames} frames")
}
