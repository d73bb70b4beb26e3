//! The machine under examination: its distribution, its user and its system files.

use std::path::{Path, PathBuf};

use crate::base::distribution::Distribution;
use crate::base::files::read_lossy;
use crate::base::host::Host;

pub struct Machine {
    /// Where /etc, /proc and /usr are found.
    sysroot: PathBuf,
    pub distribution: Distribution,
    pub arch: &'static str,
    pub uid: u32,
    pub home: PathBuf,
}

impl Machine {
    pub fn new(host: &Host, sysroot: &Path) -> Self {
        Self {
            sysroot: sysroot.to_owned(),
            distribution: Distribution::under(sysroot),
            arch: host.arch,
            uid: rustix::process::geteuid().as_raw(),
            home: host.home(),
        }
    }

    pub fn path(&self, absolute: &str) -> PathBuf {
        self.sysroot.join(absolute.trim_start_matches('/'))
    }

    /// A system file's text; empty if there is none.
    pub fn read(&self, absolute: &str) -> String {
        read_lossy(&self.path(absolute))
    }

    /// Whether `name` is this machine's distribution, release or processor.
    pub fn is(&self, name: &str) -> bool {
        [
            &self.distribution.id,
            &self.distribution.release(),
            self.arch,
        ]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn hostname(&self) -> String {
        match self.read("/proc/sys/kernel/hostname").trim() {
            "" => rustix::system::uname()
                .nodename()
                .to_string_lossy()
                .into_owned(),
            name => name.to_owned(),
        }
    }

    pub fn has_systemd(&self) -> bool {
        self.path("/run/systemd/system").is_dir()
    }
}
