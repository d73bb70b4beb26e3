//! Which build of the toolchain this machine gets. It is never guessed.

use super::listing::{self, Answer, Asked};
use crate::base::distribution::Distribution;
use crate::base::error::{Error, Result, nearest};
use crate::impala::deps::toolchain_file::ToolchainFile;
use crate::impala::workspace::Workspace;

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

fn suggest(file: &ToolchainFile, distribution: &Distribution, labels: &[String]) -> Option<String> {
    let release = distribution.release().to_lowercase();
    let any_version = release.trim_end_matches(|c: char| c.is_ascii_digit());
    let rows = [&release, any_version].map(|key| file.platforms.get(key));
    let mut candidates = rows.into_iter().flatten().flatten();
    candidates.find(|label| labels.contains(label)).cloned()
}

/// The error for a platform that the script does not know: `asked`, the setting, or this machine's.
pub(super) fn refuse(workspace: &Workspace, asked: Option<&str>, answer: &Answer) -> Error {
    let labels = &answer.labels;
    let error = match asked.or(workspace.settings.platform.as_deref()) {
        Some(chosen) => {
            let error = Error::usage(format!("this checkout has no toolchain called `{chosen}`"));
            match nearest(chosen, labels.iter().map(String::as_str)) {
                Some(meant) => error.hint(format!("the nearest is `platform = \"{meant}\"`")),
                None => error.hint("set `platform` to one of those"),
            }
        }
        None => {
            let distribution = Distribution::current();
            let release = distribution.release();
            let own = ToolchainFile::of_checkout(&workspace.checkout.root).unwrap_or_default();
            let file = workspace.host.config_file();
            let setting = |label: &str| {
                format!(
                    "put `platform = \"{label}\"` at the top of {}, or set BUILDALL_PLATFORM",
                    file.display()
                )
            };
            let hint = match suggest(&own, &distribution, labels)
                .or_else(|| suggestion(&distribution, labels))
            {
                Some(label) => format!("{label} is the closest; to use it, {}", setting(&label)),
                None => format!(
                    "choose one whose glibc is no newer than yours, and {}",
                    setting("LABEL")
                ),
            };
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
    fn suggests_only_what_the_checkout_has() {
        let labels =
            ["centos-8", "ubuntu-20-04", "ubuntu-24-04"].map(|it| format!("ec2-package-{it}"));
        for (os_release, expected) in [
            (
                "VERSION_ID=\"12\"\nID=debian\n",
                Some("ec2-package-ubuntu-20-04"),
            ),
            (
                "ID=\"kylin\"\nVERSION_ID=\"V10\"\n",
                Some("ec2-package-centos-8"),
            ),
            (
                "ID=\"openEuler\"\nVERSION_ID=\"22.03\"\n",
                Some("ec2-package-centos-8"),
            ),
            (
                "ID_LIKE=\"rhel\"\nID=\"anolis\"\nVERSION_ID=\"8.8\"\n",
                Some("ec2-package-centos-8"),
            ),
            ("ID=arch\n", None),
            ("", None),
        ] {
            let suggested = suggestion(&Distribution::parse(os_release), &labels);
            assert_eq!(suggested.as_deref(), expected, "{os_release}");
        }
    }
}
