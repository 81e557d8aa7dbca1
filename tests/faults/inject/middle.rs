//! Putting PgBouncer and nginx in the way, and taking them out, while the work goes on.

use std::sync::atomic::Ordering::Relaxed;

use askd_testkit::{Nginx, eventually};

use crate::rig::Pooler;
use crate::run::Run;

/// A rolling restart, since a replica looks for a pooler only when it starts. No setting tells it.
async fn move_replicas(run: &mut Run, port: u16, is_pooler: bool) {
    for replica in &mut run.rig.replicas {
        replica.kill().await;
        replica.proxy.switch_to(port);
        replica.revive(&[]).await;
        if is_pooler {
            eventually("the replica says that it has found a pooler", async || replica.has_found_a_pooler())
                .await;
        }
    }
}

pub async fn add_pgbouncer(run: &mut Run) -> String {
    let pooler = Pooler::start(&run.rig.postgres).await;
    move_replicas(run, pooler.pgbouncer.port.number, true).await;
    run.rig.pooler = Some(pooler);
    "every replica found it".into()
}

pub async fn kill_pgbouncer(run: &mut Run) -> String {
    run.rig.pooler.as_mut().expect("PgBouncer was added").pgbouncer.restart().await;
    "killed and started again".into()
}

pub async fn remove_pgbouncer(run: &mut Run) -> String {
    move_replicas(run, run.rig.postgres.port.number, false).await;
    run.rig.pooler = None;
    "removed".into()
}

pub async fn add_nginx(run: &mut Run) -> String {
    let (nginx, net) = (Nginx::start(&run.rig.ports()).await, &run.load.net);
    net.responses_through_front.store(0, Relaxed);
    net.frames_through_front.store(0, Relaxed);
    net.front.store(nginx.port.number, Relaxed);
    run.rig.nginx = Some(nginx);
    eventually("responses and frames come through nginx", async || {
        net.responses_through_front.load(Relaxed) >= 50 && net.frames_through_front.load(Relaxed) >= 20
    })
    .await;
    "responses and frames come through it".into()
}

pub async fn remove_nginx(run: &mut Run) -> String {
    let net = &run.load.net;
    net.front.store(0, Relaxed);
    run.rig.nginx = None;
    let (responses, frames) =
        (net.responses_through_front.load(Relaxed), net.frames_through_front.load(Relaxed));
    format!("killed, after it had carried {responses} successes and {frames} frames")
}
