//! Ctrl-Z. Children run in sessions of their own, where the terminal's signal does not reach them.

use rustix::process::Signal;
use signal_hook::consts::SIGTSTP;
use signal_hook::iterator::Signals;

use super::table::{self, Process};
use crate::base::cancel::is_ignored;
use crate::base::error::Result;

/// From now on our children are suspended with us, and go on when we do.
pub fn share_ctrl_z() -> Result<()> {
    // Without a job of our own, as under `ssh -t` or in `$(…)`, no shell could resume us. The signal
    // does nothing there, and must go on doing nothing.
    let is_job = |us: &Process| us.group != us.session && !is_ignored(SIGTSTP);
    let Some(us) = Process::find(std::process::id()).filter(is_job) else {
        return Ok(());
    };
    let mut signals = Signals::new([SIGTSTP])?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            let suspended = suspend_descendants(&us);
            // Returns after `fg` or `bg`.
            let _ = signal_hook::low_level::emulate_default_handler(SIGTSTP);
            suspended.iter().for_each(|it| it.signal(Signal::CONT));
        }
    });
    Ok(())
}

fn suspend_descendants(us: &Process) -> Vec<Process> {
    let mut suspended: Vec<Process> = Vec::new();
    // Until no new one turns up: a process may fork just before it is reached.
    loop {
        // A child in our own session has had the signal from the terminal.
        let mut found = table::families(|it| it == us, |it| it.session != us.session);
        found.retain(|it| it != us && !suspended.contains(it));
        if found.is_empty() {
            return suspended;
        }
        // The kernel discards SIGTSTP for a group that has no shell to resume it.
        found.iter().for_each(|it| it.signal(Signal::STOP));
        suspended.append(&mut found);
    }
}
