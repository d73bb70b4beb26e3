//! Whether a build has left what the daemons and the tests run.

use regex::Regex;

use crate::base::files::{self, read_lossy};
use crate::impala::checkout::Checkout;
use crate::impala::names::{BUILT_IMPALAD, FRONTEND_TARGET_DIR, SET_CLASSPATH};

pub fn is_built(checkout: &Checkout) -> bool {
    checkout.path(BUILT_IMPALAD).exists() && has_frontend(checkout)
}

/// Maven copies the dependencies and writes their list before it compiles, so only the frontend's
/// own jar shows that it got to the end. On master the list comes from a later module.
pub fn has_frontend(checkout: &Checkout) -> bool {
    let mut files = files::entries(&checkout.path(FRONTEND_TARGET_DIR));
    let has_list = |list: String| (checkout.path(list).metadata()).is_ok_and(|it| it.len() > 0);
    files.any(|file| file.extension().is_some_and(|it| it == "jar"))
        && class_path_list(checkout).is_none_or(has_list)
}

/// The file without which set-classpath.sh refuses to work: the first that it names.
fn class_path_list(checkout: &Checkout) -> Option<String> {
    let pattern = Regex::new(r"IMPALA_HOME\W*/([\w/-]+classpath\.txt)").ok()?;
    let script = read_lossy(&checkout.path(SET_CLASSPATH));
    Some(pattern.captures(&script)?[1].to_owned())
}
