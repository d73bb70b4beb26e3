//! Which process listens on which TCP port, as /proc shows it.

use std::collections::BTreeMap;

use crate::engine::process::table::Process;

/// A listening socket.
#[derive(Clone, Debug)]
pub struct Listener {
    pub port: u16,
    pub uid: u32,
    /// `None` when the socket is another user's, or belongs to another container.
    pub process: Option<Process>,
}

/// The listeners on those ports that are `wanted`.
pub fn listeners<'a>(
    processes: impl Iterator<Item = &'a Process>,
    wanted: impl Fn(u16) -> bool,
) -> Vec<Listener> {
    let mut unclaimed = BTreeMap::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        let text = std::fs::read_to_string(table).unwrap_or_default();
        let rows = text.lines().filter_map(parse_row);
        unclaimed.extend(rows.filter(|(_, listener)| wanted(listener.port)));
    }

    let mut found = Vec::new();
    for process in processes {
        if unclaimed.is_empty() {
            break;
        }
        let claimed = socket_inodes(process).filter_map(|inode| unclaimed.remove(&inode));
        found.extend(claimed.map(|listener| Listener {
            process: Some(process.clone()),
            ..listener
        }));
    }
    found.extend(unclaimed.into_values());
    found
}

/// The inode and the listener, if this row of /proc/net/tcp is one.
fn parse_row(row: &str) -> Option<(u64, Listener)> {
    const LISTEN: &str = "0A";
    let fields: Vec<&str> = row.split_whitespace().collect();
    let [_, local, _, LISTEN, _, _, _, uid, _, inode, ..] = fields[..] else {
        return None;
    };
    let listener = Listener {
        port: u16::from_str_radix(local.rsplit_once(':')?.1, 16).ok()?,
        uid: uid.parse().ok()?,
        process: None,
    };
    Some((inode.parse().ok()?, listener))
}

fn socket_inodes(process: &Process) -> impl Iterator<Item = u64> {
    let descriptors = std::fs::read_dir(process.file("fd")).into_iter().flatten();
    descriptors.filter_map(|entry| {
        let target = std::fs::read_link(entry.ok()?.path()).ok()?;
        let inode = target.to_str()?.strip_prefix("socket:[")?;
        inode.strip_suffix(']')?.parse().ok()
    })
}
