//! Looks at the processes that a test has started, and signals them.

use rustix::process::{Pid, Signal, kill_process};

/// The field of /proc/PID/stat that stands `index` places after the name.
fn stat(pid: u32, index: usize) -> Option<String> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    Some(stat.rsplit_once(") ")?.1.split(' ').nth(index)?.to_owned())
}

pub fn is_alive(pid: u32) -> bool {
    stat(pid, 0).is_some_and(|state| state != "Z" && state != "X")
}

pub fn is_suspended(pid: u32) -> bool {
    stat(pid, 0).is_some_and(|state| state == "T")
}

/// May be 0, as in a container, which rustix's `getsid` cannot return.
pub fn session(pid: u32) -> u32 {
    stat(pid, 3).unwrap().parse().unwrap()
}

pub fn signal(pid: u32, signal: Signal) {
    try_signal(pid, signal).unwrap();
}

/// For cleaning up after a process that may have ended.
pub fn try_signal(pid: u32, signal: Signal) -> rustix::io::Result<()> {
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal)
}
