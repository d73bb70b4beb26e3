//! Which build of the toolchain this machine gets. It is never guessed.

use super::listing::{self, Answer, Asked};
use crate::base::distribution::Distribution;
use crate::base::error::{Error, Result, nearest};
use crate::impala::deps::toolchain_file::ToolchainFile;
use crate::impala::workspace::Workspace;

pub const SET_PLATFORM: &str = "buildall config set platform";

/// The toolchain's label for this machine; `None` if no native package is wanted.
pub fn label(workspace: &Workspace) -> Result<Option<String>> {
    match listing::ask(workspace, None)? {
        Asked::Refused(error) => Err(error),
        Asked::Answered(answer) if answer.items.is_none() => Err(refuse(workspace, None, &answer)),
        Asked::Answered(answer) => Ok(answer.platform),
    }
}

/// The best of `labels` for a distribution that has no build of its own.
pub fn suggestion(distribution: &Distribution, labels: &[String]) -> Option<String> {
    suggest(&ToolchainFile::embedded().ok()?, distribution, labels)
}

/// How to choose a toolchain, given the `closest` one.
pub fn advice(closest: Option<&str>) -> String {
    match closest {
        Some(label) => format!("{label} is the closest; to use it, run `{SET_PLATFORM} {label}`"),
        None => {
            format!("choose one whose glibc is no newer than yours, and run `{SET_PLATFORM} LABEL`")
        }
    }
}

fn suggest(file: &ToolchainFile, distribution: &Distribution, labels: &[String]) -> Option<String> {
    let release = distribution.release().to_lowercase();
    let any_version = release.trim_end_matches(|c: char| c.is_ascii_digit());
    let bases = distribution.bases.iter().map(String::as_str);
    let keys = [&release, any_version].into_iter().chain(bases);
    let mut candidates = keys.filter_map(|key| file.platforms.get(key)).flatten();
    candidates.find(|label| labels.contains(label)).cloned()
}

/// The error for a platform that the script does not know: `asked`, the setting, or this machine's.
pub(super) fn refuse(workspace: &Workspace, asked: Option<&str>, answer: &Answer) -> Error {
    let labels = &answer.labels;
    let error = match asked.or(workspace.settings.platform.as_deref()) {
        Some(chosen) => {
            let error = Error::usage(format!("this checkout has no toolchain called `{chosen}`"));
            let way = asked.map_or(SET_PLATFORM, |_| "--platform");
            match nearest(chosen, labels.iter().map(String::as_str)) {
                Some(meant) => error.hint(format!("the nearest is {meant}: `{way} {meant}`")),
                None => error.hint(format!("choose one of those with `{way} LABEL`")),
            }
        }
        None => {
            let distribution = Distribution::current();
            let release = distribution.release();
            let own = ToolchainFile::of_checkout(&workspace.checkout.root).unwrap_or_default();
            let closest = suggest(&own, &distribution, labels);
            let hint = advice(
                closest
                    .or_else(|| suggestion(&distribution, labels))
                    .as_deref(),
            );
            Error::usage(format!("this checkout has no toolchain for {release}")).hint(hint)
        }
    };
    error
        .evidence(["it has:"])
        .evidence(labels.iter().map(|label| format!("  {label}")))
}

#[cfg(test)]
mod tests {
    use super::{Distribution, suggestion};

    #[test]
    fn suggests_the_build_of_the_base_if_the_checkout_has_it() {
        let labels = [
            "centos-7",
            "centos-8",
            "rocky-9",
            "ubuntu-18-04",
            "ubuntu-20-04",
            "ubuntu-22-04",
        ];
        let labels = labels.map(|it| format!("ec2-package-{it}"));
        let rows = r#"
            ubuntu-22-04 ID=debian;VERSION_ID="12"
            ubuntu-22-04 ID=debian;VERSION_ID="14"
            ubuntu-22-04 ID=ubuntu;VERSION_ID="25.10";UBUNTU_CODENAME=questing
            ubuntu-22-04 ID=pop;ID_LIKE="ubuntu debian";UBUNTU_CODENAME=jammy
            ubuntu-20-04 ID=linuxmint;ID_LIKE=ubuntu;VERSION_ID="20.3";UBUNTU_CODENAME=focal
            ubuntu-22-04 ID=linuxmint;ID_LIKE=debian;VERSION_ID="6";DEBIAN_CODENAME=bookworm
            ubuntu-18-04 ID=deepin;ID_LIKE=debian;VERSION_ID="20.9"
            centos-8 ID="kylin";VERSION_ID="V10"
            centos-8 ID="openEuler";VERSION_ID="22.03"
            centos-8 ID_LIKE="rhel";ID="anolis";VERSION_ID="8.8"
            centos-8 ID="alinux";ID_LIKE="rhel fedora";VERSION_ID="3";PLATFORM_ID="platform:al8"
            centos-7 ID="alinux";ID_LIKE="rhel fedora";VERSION_ID="2.1903"
            centos-8 ID=unheard;VERSION_ID="20";PLATFORM_ID="platform:xy20"
            centos-8 ID=uos;VERSION_ID="20"
            rocky-9 ID="ol";ID_LIKE="fedora";VERSION_ID="9.4";PLATFORM_ID="platform:el9"
            centos-7 ID="ol";ID_LIKE="fedora";VERSION_ID="7.9"
            none ID=debian;VERSION_ID="9"
            none ID=arch
            none ;"#;
        for (expected, fields) in rows.lines().filter_map(|row| row.trim().split_once(' ')) {
            let suggested = suggestion(&Distribution::parse(&fields.replace(';', "\n")), &labels);
            let suggested = suggested.unwrap_or("none".into());
            assert!(suggested.ends_with(expected), "{fields}: {suggested}");
        }
    }
}
