//! The machine under examination: its distribution, its user and its system files.

use std::path::{Path, PathBuf};

use crate::host::Host;

pub struct Machine {
    /// Where /etc, /proc and /usr are found.
    sysroot: PathBuf,
    pub os_release: String,
    pub arch: &'static str,
    pub uid: u32,
    pub home: PathBuf,
}

impl Machine {
    pub fn new(host: &Host, sysroot: &Path) -> Self {
        let mut machine = Self {
            sysroot: sysroot.to_owned(),
            os_release: String::new(),
            arch: host.arch,
            uid: rustix::process::geteuid().as_raw(),
            home: host.home(),
        };
        machine.os_release = machine.read("/etc/os-release");
        machine
    }

    pub fn path(&self, absolute: &str) -> PathBuf {
        self.sysroot.join(absolute.trim_start_matches('/'))
    }

    /// A system file's text; empty if there is none.
    pub fn read(&self, absolute: &str) -> String {
        read_lossy(&self.path(absolute))
    }

    pub fn os_field(&self, name: &str) -> &str {
        let mut lines = self.os_release.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.unwrap_or_default().trim().trim_matches('"')
    }

    /// The distribution and its major version, as Impala's platform table spells them: `openEuler22`.
    pub fn release(&self) -> String {
        let major = self
            .os_field("VERSION_ID")
            .split('.')
            .next()
            .unwrap_or_default();
        format!("{}{major}", self.os_field("ID"))
    }

    /// Whether `name` is this machine's distribution, release or processor.
    pub fn is(&self, name: &str) -> bool {
        [self.os_field("ID"), &self.release(), self.arch]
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

/// Empty for a file that cannot be read.
pub fn read_lossy(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}
