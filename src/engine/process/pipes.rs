//! Reads a child's output from pipes, until the child ends and not until they are closed.
//!
//! A file would not do: `echo … >/dev/stdout` opens it anew and empties it.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, ioctl_fionread};

/// A pipe, and where its bytes go.
pub type Drain<'a> = (PipeReader, &'a mut dyn FnMut(&[u8]));

/// Passes on what arrives until `ended` is closed, and then what has been written by that time.
pub fn read_until(ended: &PipeReader, mut drains: Vec<Drain>) -> io::Result<()> {
    loop {
        let pipes = drains.iter().map(|drain| &drain.0).chain([ended]);
        let mut watched: Vec<_> = pipes.map(|it| PollFd::new(it, PollFlags::IN)).collect();
        match poll(&mut watched, None) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut events: Vec<PollFlags> = watched.iter().map(PollFd::revents).collect();
        let has_ended = events.pop().is_some_and(|flags| !flags.is_empty());

        let mut open = Vec::new();
        for ((mut pipe, sink), flags) in drains.into_iter().zip(events) {
            let mut bytes = vec![0; ioctl_fionread(&pipe)? as usize];
            pipe.read_exact(&mut bytes)?;
            sink(&bytes);
            if !flags.contains(PollFlags::HUP) {
                open.push((pipe, sink));
            }
        }
        drains = open;
        if has_ended {
            drains.into_iter().for_each(|drain| discard(drain.0));
            return Ok(());
        }
    }
}

/// A daemon has inherited this pipe, and would get SIGPIPE once we are gone. So a reader is left
/// behind, which ends when the daemon does.
fn discard(pipe: PipeReader) {
    let mut cat = std::process::Command::new("/bin/cat");
    cat.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null());
    if let Ok(mut cat) = cat.env_clear().current_dir("/").process_group(0).spawn() {
        std::thread::spawn(move || cat.wait());
    }
}
