//! What the user asked for, once every rule and conflict of buildall.sh has been applied.

mod build_type;
mod defaults;
mod flags;
mod ignored;

use std::path::{Path, PathBuf};

pub use build_type::{BuildType, CHOICES};
pub use defaults::DefaultFlags;
pub use flags::{Flag, Flags};

use flags::NEWER_FLAGS;

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::impala::checkout::Checkout;
use crate::impala::names::{
    BACKEND_CMAKE_LISTS, CMAKE_BUILD_TYPE, DEBUG_NOOPT, EXPLORATION_STRATEGY, IMPALA_BUILD_THREADS,
    IMPALA_CMAKE_VERSION, IMPALA_KERBERIZE, IMPALA_MAKE_CMD, TARGET_FILESYSTEM, TSAN_FULL,
};
use crate::tools::cmake::unity;

const STRATEGIES: [&str; 3] = ["core", "pairwise", "exhaustive"];

/// How far the pipeline goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Cmake,
    Frontend,
    Everything,
}

/// Everything that decides cmake's arguments.
#[derive(Clone, Debug, PartialEq)]
pub struct Configure {
    pub build_type: BuildType,
    /// `make`, `ninja`, or the words of `IMPALA_MAKE_CMD`.
    pub make: String,
    pub shared_libs: bool,
    pub without_tests: bool,
    pub packages: bool,
    pub unity: bool,
}

impl Configure {
    /// What the default flags and the variables ask for.
    pub fn by_default(defaults: &DefaultFlags, checkout: &Checkout) -> Result<Configure> {
        let has_type = checkout.var(CMAKE_BUILD_TYPE).is_some();
        let mut flags = defaults.beside(&Flags::default(), has_type);
        flags.push(Flag::CmakeOnly);
        flags.push(Flag::SkipTests);
        Ok(Request::new(&Flags::of(&flags), checkout)?.configure)
    }

    /// Whether both give the same tree. CMake's files upper-case the type themselves.
    pub fn is_same_tree(&self, other: &Configure) -> bool {
        let switches = |c: &Self| {
            [
                c.make == "ninja",
                c.shared_libs,
                c.without_tests,
                c.packages,
                c.unity,
            ]
        };
        self.build_type.0.eq_ignore_ascii_case(&other.build_type.0)
            && switches(self) == switches(other)
    }
}

#[derive(Clone, Debug)]
pub struct Tests {
    pub strategy: String,
    pub coverage: bool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub clean: bool,
    pub extent: Extent,
    pub configure: Configure,
    /// The second build of `-release_and_debug`.
    pub then_debug: Option<BuildType>,
    pub build_tests: bool,
    /// As given, for a flag that no rule is about.
    pub flags: Flags,
    /// Whether the services under Impala are configured and restarted.
    pub minicluster: bool,
    pub format_cluster: bool,
    pub format_metastore: bool,
    pub format_ranger: bool,
    /// Ranger has its test users already, and the data load must not create them again.
    pub keep_ranger_setup: bool,
    pub upgrade_metastore: bool,
    pub load_data: bool,
    pub warehouse_snapshot: Option<PathBuf>,
    pub metastore_snapshot: Option<PathBuf>,
    pub tests: Option<Tests>,
    pub start_impala: bool,
    /// `TSAN_FULL` and `DEBUG_NOOPT`, which Impala's scripts look for.
    pub exports: Vec<&'static str>,
    pub warnings: Vec<String>,
}

impl Flags {
    fn wants_unity(&self) -> bool {
        self.among(&[Flag::Unity, Flag::NoUnity]).last() == Some(&Flag::Unity)
    }

    /// Applies the rules that need no checkout, and makes the files' paths absolute from `cwd`.
    pub fn checked(mut self, cwd: &Path) -> Result<Flags> {
        BuildType::choose(&self, None)?;
        if self.has(Flag::Clean) && self.has(Flag::NoClean) {
            return Err(
                Error::usage("-clean and -noclean contradict each other").hint("keep one of them")
            );
        }
        for (flag, file) in [
            (Flag::SnapshotFile, &mut self.snapshot_file),
            (
                Flag::MetastoreSnapshotFile,
                &mut self.metastore_snapshot_file,
            ),
        ] {
            if let Some(file) = file {
                let found = cwd
                    .join(&file)
                    .canonicalize()
                    .ok()
                    .filter(|path| path.is_file());
                *file = found.ok_or_else(|| {
                    Error::usage(format!("{flag}: there is no file {}", file.display()))
                        .hint(format!("a relative path starts at {}", cwd.display()))
                })?;
            }
        }
        Ok(self)
    }
}

impl Request {
    pub fn new(flags: &Flags, checkout: &Checkout) -> Result<Request> {
        check_supported(flags, checkout)?;
        let extent = match (flags.has(Flag::FeOnly), flags.has(Flag::CmakeOnly)) {
            (true, _) => Extent::Frontend,
            (false, true) => Extent::Cmake,
            (false, false) => Extent::Everything,
        };
        let coverage = flags.has(Flag::CodeCoverage);
        let both = flags.has(Flag::ReleaseAndDebug) && extent == Extent::Everything;
        let build_type = build_type(flags, checkout)?;
        let make = match flags.among(&[Flag::Ninja, Flag::Make]).last() {
            Some(flag) => flag.name(),
            None => checkout.var(IMPALA_MAKE_CMD).unwrap_or("make"),
        };

        let formats = |flag| flags.has(Flag::Format) || flags.has(flag);
        let build_tests = !flags.has(Flag::NoTests);
        let run_tests = build_tests && !flags.has(Flag::SkipTests);
        let load_data = flags.has(Flag::TestData)
            || flags.snapshot_file.is_some()
            || flags.metastore_snapshot_file.is_some();
        let exports = [(Flag::FullTsan, TSAN_FULL), (Flag::DebugNoopt, DEBUG_NOOPT)];
        let mut request = Request {
            clean: !flags.has(Flag::NoClean),
            extent,
            configure: Configure {
                build_type: if both {
                    BuildType::half("RELEASE", coverage)
                } else {
                    build_type
                },
                make: make.to_owned(),
                shared_libs: flags.has(Flag::SharedLibs),
                without_tests: !build_tests && flags.has(Flag::Package),
                packages: flags.has(Flag::Package),
                unity: flags.wants_unity(),
            },
            then_debug: both.then(|| BuildType::half("DEBUG", coverage)),
            build_tests,
            flags: flags.clone(),
            minicluster: flags.has(Flag::StartMinicluster) || run_tests || load_data,
            format_cluster: formats(Flag::FormatCluster),
            format_metastore: formats(Flag::FormatMetastore),
            format_ranger: formats(Flag::FormatRangerPolicyDb),
            keep_ranger_setup: false,
            upgrade_metastore: flags.has(Flag::UpgradeMetastoreDb),
            load_data,
            warehouse_snapshot: flags.snapshot_file.clone(),
            metastore_snapshot: flags.metastore_snapshot_file.clone(),
            tests: run_tests.then(|| tests(flags, checkout)).transpose()?,
            start_impala: flags.has(Flag::StartImpalaCluster),
            exports: exports
                .iter()
                .filter(|row| flags.has(row.0))
                .map(|row| row.1)
                .collect(),
            warnings: Vec::new(),
        };
        request.minicluster |= request.needs_services_down();
        request.check_cluster(checkout)?;
        request.warnings = ignored::warnings(flags, &request);
        Ok(request)
    }

    /// Whether data or a database is replaced, which no service may have open.
    pub fn needs_services_down(&self) -> bool {
        self.format_cluster
            || self.format_metastore
            || self.format_ranger
            || self.upgrade_metastore
            || self.metastore_snapshot.is_some()
    }

    fn check_cluster(&self, checkout: &Checkout) -> Result<()> {
        if checkout.is_true(IMPALA_KERBERIZE) && (self.load_data || self.tests.is_some()) {
            return Err(
                Error::usage("a kerberized cluster can neither load data nor run tests")
                    .hint("add -skiptests, and drop -testdata and the snapshots"),
            );
        }
        let filesystem = checkout.var(TARGET_FILESYSTEM).unwrap_or("hdfs");
        if self.load_data && self.metastore_snapshot.is_none() && filesystem != "hdfs" {
            return Err(Error::usage(format!(
                "loading data with TARGET_FILESYSTEM={filesystem} needs a metastore snapshot"
            ))
            .hint("add -metastore_snapshot_file FILE"));
        }
        Ok(())
    }
}

/// Refuses a flag that this checkout lacks, and a number of jobs that is none.
pub fn check_supported(flags: &Flags, checkout: &Checkout) -> Result<()> {
    let newer = flags.among(NEWER_FLAGS);
    if let Some(flag) = newer
        .iter()
        .find(|flag| !checkout.accepts_flag(flag.name()))
    {
        return Err(
            Error::usage(format!("this checkout's buildall.sh has no {flag}"))
                .hint("the flag came in a later version of Impala; drop it"),
        );
    }
    if flags.wants_unity() {
        check_cmake_for_unity(checkout)?;
    }
    match checkout.var(IMPALA_BUILD_THREADS) {
        Some(threads) if !threads.parse::<u32>().is_ok_and(|count| count > 0) => Err(Error::usage(
            format!("IMPALA_BUILD_THREADS is \"{threads}\""),
        )
        .hint("set it to a number of jobs, or unset it")),
        _ => Ok(()),
    }
}

fn check_cmake_for_unity(checkout: &Checkout) -> Result<()> {
    let version = checkout.var(IMPALA_CMAKE_VERSION).unwrap_or_default();
    let mut numbers = version.split(['.', '-']).map(|it| it.parse::<u32>().ok());
    let (major, minor) = unity::OLDEST_CMAKE;
    match numbers.next().flatten().zip(numbers.next().flatten()) {
        Some(found) if found < (major, minor) => Err(Error::usage(format!(
            "-unity needs CMake {major}.{minor}, and this checkout has {version}"
        ))
        .hint("Impala has a newer one from 4.1 on; here, build with -no_unity")),
        _ => Ok(()),
    }
}

fn build_type(flags: &Flags, checkout: &Checkout) -> Result<BuildType> {
    let variable = checkout.var(CMAKE_BUILD_TYPE);
    let chosen = BuildType::choose(flags, variable)?;
    if variable.is_some() {
        let cmake_lists = files::read_text(&checkout.path(BACKEND_CMAKE_LISTS))?;
        chosen.check_known(&cmake_lists.unwrap_or_default())?;
    }
    Ok(chosen)
}

fn tests(flags: &Flags, checkout: &Checkout) -> Result<Tests> {
    let strategy = match flags
        .among(&[Flag::TestPairwise, Flag::TestExhaustive])
        .last()
    {
        Some(Flag::TestPairwise) => "pairwise",
        Some(_) => "exhaustive",
        None => checkout.var(EXPLORATION_STRATEGY).unwrap_or("core"),
    };
    if !STRATEGIES.contains(&strategy) {
        return Err(
            Error::usage(format!("EXPLORATION_STRATEGY is \"{strategy}\""))
                .hint(format!("use one of {}", STRATEGIES.join(", "))),
        );
    }
    Ok(Tests {
        strategy: strategy.to_owned(),
        coverage: flags.has(Flag::CodeCoverage),
    })
}
