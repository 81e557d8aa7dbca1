//! The process table, as `ps` shows it. Zombies are left out, because in a container nothing may ever reap an orphan.

use std::process::Command;

use nix::unistd::Pid;

#[derive(Clone, Debug)]
pub struct Entry {
    pub pid: Pid,
    pub parent: Pid,
    pub group: Pid,
    pub uid: u32,
    pub resident_mb: f64,
    pub is_stopped: bool,
}

fn list(selection: &[&str]) -> Vec<Entry> {
    let columns = ["pid=", "ppid=", "pgid=", "uid=", "rss=", "stat="].map(|column| ["-o", column]);
    let output = Command::new("ps").args(selection).args(columns.as_flattened()).output();
    let output = output.expect("these tests need ps: apt-get install procps");
    // It also fails when it selects nothing, but then it says nothing.
    assert!(output.status.success() || output.stderr.is_empty(), "{output:?}");
    let parse = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let id = |index: usize| Pid::from_raw(fields[index].parse().unwrap());
        (!fields[5].starts_with('Z')).then(|| Entry {
            pid: id(0),
            parent: id(1),
            group: id(2),
            uid: fields[3].parse().unwrap_or(u32::MAX),
            resident_mb: fields[4].parse::<f64>().unwrap() / 1024.0,
            is_stopped: fields[5].starts_with('T'),
        })
    };
    String::from_utf8(output.stdout).unwrap().lines().filter_map(parse).collect()
}

pub fn find(pid: Pid) -> Option<Entry> {
    list(&["-p", &pid.to_string()]).pop()
}

pub fn descendants(root: Pid) -> Vec<Pid> {
    let table = list(&["-A"]);
    let mut found = vec![root];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(table.iter().filter(|process| process.parent == parent).map(|process| process.pid));
        next += 1;
    }
    found.split_off(1)
}

pub fn living(among: &[Pid]) -> Vec<Pid> {
    list(&["-A"]).into_iter().map(|process| process.pid).filter(|pid| among.contains(pid)).collect()
}
