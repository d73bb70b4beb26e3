//! Which process listens on which TCP port, as /proc shows it.

use std::collections::BTreeMap;

use procfs::net::TcpState;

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
    for socket in [procfs::net::tcp(), procfs::net::tcp6()]
        .into_iter()
        .flatten()
        .flatten()
    {
        let port = socket.local_address.port();
        if socket.state == TcpState::Listen && wanted(port) {
            let (uid, process) = (socket.uid, None);
            unclaimed.insert(socket.inode, Listener { port, uid, process });
        }
    }

    let mut found = Vec::new();
    for process in processes {
        if unclaimed.is_empty() {
            break;
        }
        let claimed = process
            .socket_inodes()
            .filter_map(|inode| unclaimed.remove(&inode));
        found.extend(claimed.map(|listener| Listener {
            process: Some(process.clone()),
            ..listener
        }));
    }
    found.extend(unclaimed.into_values());
    found
}
