//! A Linux distribution, as its os-release file describes it.

use std::path::Path;

use crate::base::files;

pub struct Distribution {
    pub id: String,
    pub version: String,
    /// The releases that it says it is built on, the most exact first: `jammy`, `el8`, `debian12`.
    pub bases: Vec<String>,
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
        let (id, version) = (field("ID"), field("VERSION_ID"));
        let codenames = ["UBUNTU_CODENAME", "DEBIAN_CODENAME", "VERSION_CODENAME"].map(field);
        let mut bases: Vec<String> = codenames.into_iter().filter(|it| !it.is_empty()).collect();
        bases.extend(family(
            &id,
            &field("ID_LIKE"),
            &version,
            &field("PLATFORM_ID"),
        ));
        Distribution { id, version, bases }
    }

    /// With its major version, as in `debian12` and `openEuler22`.
    pub fn release(&self) -> String {
        let major = self.version.split('.').next().unwrap_or_default();
        format!("{}{major}", self.id)
    }
}

/// The releases of its family whose programs it can run, newest first.
fn family(id: &str, like: &str, version: &str, platform: &str) -> Vec<String> {
    let is_like = |name| id == name || like.split_whitespace().any(|it| it == name);
    let number = |text: &str| text.split('.').next()?.parse::<u32>().ok();
    // A derivative's own version says nothing of its base, unless it could be one of the base's.
    let enterprise = |text| number(text).filter(|it| (7..=12).contains(it));
    let (name, oldest, newest) = if let Some((_, platform)) = platform.split_once(':') {
        // The field came with release 8: `el8`, `al8`, `an23`.
        let release = enterprise(platform.trim_start_matches(char::is_alphabetic));
        ("el", 7, release.unwrap_or(8))
    } else if ["rhel", "centos", "fedora"].into_iter().any(is_like) {
        ("el", 7, enterprise(version).unwrap_or(7))
    } else if is_like("ubuntu") {
        (
            "ubuntu",
            18,
            number(version).filter(|_| id == "ubuntu").unwrap_or(18),
        )
    } else if is_like("debian") {
        (
            "debian",
            10,
            number(version).filter(|_| id == "debian").unwrap_or(10),
        )
    } else {
        return Vec::new();
    };
    let releases = (oldest..=newest.min(99)).rev();
    releases.map(|release| format!("{name}{release}")).collect()
}
