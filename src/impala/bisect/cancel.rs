//! Ends a trial when its bisection is interrupted or killed. Git stands between the two and passes
//! no signal on, so the trial waits for a file lock that the bisection holds.

use std::fs::File;
use std::path::Path;

use signal_hook::consts::SIGTERM;

use crate::base::error::Result;
use crate::impala::checkout::state_dir;

/// The trials may run until this is dropped, or its process dies.
pub struct CancelOnDrop {
    _locked: File,
}

impl CancelOnDrop {
    pub fn new(root: &Path) -> Result<CancelOnDrop> {
        let file = open(root)?;
        file.lock()?;
        Ok(CancelOnDrop { _locked: file })
    }
}

/// Sends this process SIGTERM as soon as the bisection has no [`CancelOnDrop`].
pub fn listen(root: &Path) -> Result<()> {
    let file = open(root)?;
    std::thread::spawn(move || {
        let _ = file.lock();
        let _ = signal_hook::low_level::raise(SIGTERM);
    });
    Ok(())
}

fn open(root: &Path) -> Result<File> {
    Ok(fs_err::File::create(state_dir(root).join("bisect.lock"))?.into_file())
}
