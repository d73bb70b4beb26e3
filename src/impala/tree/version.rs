//! Whether the version that is compiled in still says the truth. Stamping it relinks every binary.

use crate::impala::checkout::Checkout;

/// Why gen_build_version.py has to run, if it does.
pub fn stamp_drift(checkout: &Checkout) -> Option<String> {
    let read = |file| std::fs::read_to_string(checkout.path(file)).ok();
    let (Some(info), Some(source)) = (read("bin/version.info"), read("be/src/common/version.cc"))
    else {
        return Some("the version has not been stamped".into());
    };
    let field = |name| {
        let value = info.lines().find_map(|line| line.strip_prefix(name));
        value.unwrap_or_default().trim()
    };
    let (version, commit) = (field("VERSION:"), field("GIT_HASH:"));
    if !source.contains(version) || !source.contains(commit) {
        return Some("version.cc does not match bin/version.info".into());
    }
    // A source release has no git history, and keeps the version.info that it came with.
    if checkout.head()? != commit {
        return Some("the commit changed".into());
    }
    let changed = checkout
        .var("IMPALA_VERSION")
        .is_some_and(|now| now != version);
    changed.then(|| "IMPALA_VERSION changed".into())
}
