//! What is particular to Impala's cmake run.

use std::path::{Path, PathBuf};

use super::generated::is_source;
use crate::base::host::Env;
use crate::base::paths::physical;
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    ANY_HOME, ANY_VERSION, BACKEND_GENERATED, BACKEND_SOURCES, BUILD_PACKAGES, BUILD_TYPE_FILE,
    BUILD_WITH_NO_TESTS, CMAKE_BUILD_TYPE, DEFAULT_LOGS_DIR, IMPALA_HOME, IMPALA_MAKE_CMD,
    IMPALA_TOOLCHAIN_PACKAGES_HOME, LATEST_BUILD,
};
use crate::impala::request::{BuildType, Configure};
use crate::tools::cmake::{Configured, SourceTree, cache, unity};

impl SourceTree for Checkout {
    const VARIABLES: &[&str] = &[ANY_VERSION, ANY_HOME, IMPALA_HOME];
    const GENERATED: &[&str] = &[BUILD_TYPE_FILE];
    const LINK: &str = LATEST_BUILD;
    const NOT_SOURCE: &[&str] = &[
        "toolchain",
        DEFAULT_LOGS_DIR,
        "target",
        "node_modules",
        "infra",
        "build",
    ];

    const SOURCES: &[&str] = &[BACKEND_SOURCES, BACKEND_GENERATED];

    fn is_source(name: &str) -> bool {
        is_source(name)
    }

    fn is_in_toolchain(&self, file: &Path) -> bool {
        let toolchain = self.env.path(IMPALA_TOOLCHAIN_PACKAGES_HOME);
        toolchain.is_some_and(|dir| file.starts_with(&dir) || file.starts_with(physical(&dir)))
    }

    fn parts(&self) -> (&Path, &Env, PathBuf) {
        (&self.root, &self.env, self.state_dir())
    }
}

/// How the tree was last configured, by either tool; after a clean, how we last configured it.
pub fn last(checkout: &Checkout) -> Option<Configure> {
    let mut entries = cache::read(&checkout.root);
    if entries.is_empty() {
        entries = cache::set_by(&Configured::last(checkout)?.command);
    }
    let is = |name, wanted| entries.get(name).is_some_and(|value| value == wanted);
    let make = match checkout.var(IMPALA_MAKE_CMD) {
        _ if is(cache::GENERATOR, "Ninja") => "ninja",
        None | Some("ninja") => "make",
        Some(make) => make,
    };
    let build_type = entries.get(CMAKE_BUILD_TYPE).filter(|it| !it.is_empty());
    Some(Configure {
        build_type: BuildType(build_type?.clone()),
        make: make.to_owned(),
        shared_libs: is("BUILD_SHARED_LIBS", "ON"),
        without_tests: is(BUILD_WITH_NO_TESTS, "ON"),
        packages: is(BUILD_PACKAGES, "ON"),
        unity: unity::Tree::is_chosen(&entries),
    })
}
