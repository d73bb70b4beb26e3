//! How much memory there is to use.

use std::path::Path;

use procfs::{FromRead, Meminfo};

use crate::base::files::read_lossy;

const CONTAINER_LIMITS: [&str; 2] = [
    "sys/fs/cgroup/memory.max",
    "sys/fs/cgroup/memory/memory.limit_in_bytes",
];

/// The bytes that are installed, or a container's limit if that is less. `root` is `/` but in tests.
pub fn total(root: &Path) -> Option<u64> {
    let installed = Meminfo::from_file(root.join("proc/meminfo")).ok();
    let limits = CONTAINER_LIMITS.map(|file| read_lossy(&root.join(file)).trim().parse().ok());
    let installed = installed.map(|memory| memory.mem_total);
    limits.into_iter().chain([installed]).flatten().min()
}
