//! A Linux distribution, as its os-release file describes it.

use std::path::Path;

use crate::base::files;

pub struct Distribution {
    pub id: String,
    pub version: String,
}

impl Distribution {
    /// Of the system under `sysroot`. What its file does not say is empty.
    pub fn under(sysroot: &Path) -> Distribution {
        Distribution::parse(&files::read_lossy(&sysroot.join("etc/os-release")))
    }

    pub fn current() -> Distribution {
        Distribution::under(Path::new("/"))
    }

    pub fn parse(os_release: &str) -> Distribution {
        let field = |name: &str| {
            let mut lines = os_release.lines();
            let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
            let value = value.unwrap_or_default().trim();
            value.trim_matches(['"', '\'']).to_owned()
        };
        Distribution {
            id: field("ID"),
            version: field("VERSION_ID"),
        }
    }

    /// With its major version, as Impala's platform table spells it: `debian12`, `openEuler22`.
    pub fn release(&self) -> String {
        let major = self.version.split('.').next().unwrap_or_default();
        format!("{}{major}", self.id)
    }
}
