//! The flags of buildall.sh, as one table that the parser, the help and the rules all read.

use std::fmt;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, ValueHint, value_parser};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    NoClean,
    Clean,
    NoDefaultFlags,
    DebugBuild,
    Release,
    ReleaseAndDebug,
    CodeCoverage,
    Asan,
    Tidy,
    Tsan,
    FullTsan,
    Ubsan,
    FullUbsan,
    DebugNoopt,
    SharedLibs,
    Ninja,
    Make,
    Unity,
    NoUnity,
    CmakeOnly,
    FeOnly,
    Package,
    UdfDevelPackage,
    Format,
    FormatCluster,
    FormatMetastore,
    FormatRangerPolicyDb,
    UpgradeMetastoreDb,
    StartMinicluster,
    StartImpalaCluster,
    TestData,
    SnapshotFile,
    MetastoreSnapshotFile,
    SkipTests,
    NoTests,
    TestPairwise,
    TestExhaustive,
}

#[rustfmt::skip]
const TABLE: &[(Flag, &str, &str)] = {
    use Flag::*;
    &[
        (NoClean, "noclean", "Keep what earlier builds made"),
        (Clean, "clean", "Clean first, even if the setting build.flags has -noclean"),
        (NoDefaultFlags, "no_default_flags", "Ignore the setting build.flags"),
        (DebugBuild, "debug_build", "Plain debug build, whatever type is the default"),
        (Release, "release", "Optimised build instead of a debug build"),
        (ReleaseAndDebug, "release_and_debug", "A release build and then a debug build"),
        (CodeCoverage, "codecoverage", "Instrument for gcov"),
        (Asan, "asan", "AddressSanitizer build"),
        (Tidy, "tidy", "Build for clang-tidy"),
        (Tsan, "tsan", "ThreadSanitizer build that ignores uninstrumented libraries"),
        (FullTsan, "full_tsan", "ThreadSanitizer build that ignores nothing"),
        (Ubsan, "ubsan", "UndefinedBehaviorSanitizer build"),
        (FullUbsan, "full_ubsan", "As -ubsan, for cross-compiled LLVM IR too"),
        (DebugNoopt, "debug_noopt", "Debug build with no optimisation at all"),
        (SharedLibs, "build_shared_libs", "Link dynamically"),
        (Ninja, "ninja", "Build with ninja"),
        (Make, "make", "Build with make, whatever IMPALA_MAKE_CMD says"),
        (Unity, "unity", "Compile the backend in batches of sources"),
        (NoUnity, "no_unity", "Compile each source by itself, even if the setting build.flags has -unity"),
        (CmakeOnly, "cmake_only", "Stop after cmake"),
        (FeOnly, "fe_only", "Build the Java frontend and stop"),
        (Package, "package", "Also make the deb or rpm package"),
        (UdfDevelPackage, "udf_devel_package", "Also make the package for UDF authors"),
        (Format, "format", "Erase the cluster's data, the metastore and Ranger's policies"),
        (FormatCluster, "format_cluster", "Erase the data in HDFS and Kudu"),
        (FormatMetastore, "format_metastore", "Erase the metastore database"),
        (FormatRangerPolicyDb, "format_ranger_policy_db", "Erase Ranger's policy database"),
        (UpgradeMetastoreDb, "upgrade_metastore_db", "Bring the metastore's schema up to date"),
        (StartMinicluster, "start_minicluster", "Configure and restart the services under Impala"),
        (StartImpalaCluster, "start_impala_cluster", "Start Impala at the end"),
        (TestData, "testdata", "Load the test data"),
        (SnapshotFile, "snapshot_file", "Load the test warehouse from this snapshot"),
        (MetastoreSnapshotFile, "metastore_snapshot_file", "Load the metastore from this dump"),
        (SkipTests, "skiptests", "Build the tests but do not run them"),
        (NoTests, "notests", "Neither build nor run the tests"),
        (TestPairwise, "testpairwise", "Run the tests with the pairwise strategy"),
        (TestExhaustive, "testexhaustive", "Run the tests with the exhaustive strategy"),
    ]
};

/// Flags that came after 4.0.0, which a checkout must therefore show that it knows.
pub const NEWER_FLAGS: &[Flag] = &[
    Flag::DebugNoopt,
    Flag::Package,
    Flag::Make,
    Flag::UdfDevelPackage,
];

impl Flag {
    pub fn names() -> impl Iterator<Item = &'static str> {
        TABLE.iter().map(|row| row.1)
    }

    pub fn named(name: &str) -> Option<Flag> {
        let row = TABLE.iter().find(|row| row.1 == name);
        row.map(|row| row.0)
            .or((name == "so").then_some(Flag::SharedLibs))
    }

    /// Its argument for the parser.
    pub fn arg(self) -> Arg {
        let name = self.name();
        let help = TABLE.iter().find(|row| row.0 == self).map(|row| row.2);
        let arg = Arg::new(name)
            .long(name)
            .aliases(name.contains('_').then(|| name.replace('_', "-")))
            .overrides_with(name)
            .help(help.unwrap_or_default());
        match self {
            Flag::SnapshotFile | Flag::MetastoreSnapshotFile => arg
                .value_name("FILE")
                .value_hint(ValueHint::FilePath)
                .value_parser(value_parser!(PathBuf)),
            Flag::SharedLibs => arg.action(ArgAction::SetTrue).visible_alias("so"),
            _ => arg.action(ArgAction::SetTrue),
        }
    }

    pub fn name(self) -> &'static str {
        TABLE
            .iter()
            .find(|row| row.0 == self)
            .map_or("", |row| row.1)
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "-{}", self.name())
    }
}

/// The flags that were given, before any rule is applied.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// In the order of their last mention.
    pub given: Vec<Flag>,
    pub snapshot_file: Option<PathBuf>,
    pub metastore_snapshot_file: Option<PathBuf>,
}

impl Flags {
    pub fn of(given: &[Flag]) -> Flags {
        Flags {
            given: given.to_vec(),
            ..Flags::default()
        }
    }

    /// Leaves out the data load. The cluster that it implied stays.
    pub fn forget_data(&mut self) {
        let data = [
            Flag::TestData,
            Flag::SnapshotFile,
            Flag::MetastoreSnapshotFile,
        ];
        self.given.retain(|flag| !data.contains(flag));
        self.given.push(Flag::StartMinicluster);
        (self.snapshot_file, self.metastore_snapshot_file) = (None, None);
    }

    pub fn has(&self, flag: Flag) -> bool {
        self.given.contains(&flag)
    }

    /// Those of `flags` that were given, in the order given.
    pub fn among(&self, flags: &[Flag]) -> Vec<Flag> {
        self.given
            .iter()
            .copied()
            .filter(|flag| flags.contains(flag))
            .collect()
    }
}

impl clap::Args for Flags {
    fn augment_args(command: clap::Command) -> clap::Command {
        let heading = "Flags of buildall.sh (one dash or two)";
        command.args(TABLE.iter().map(|row| row.0.arg().help_heading(heading)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut given: Vec<Flag> = TABLE.iter().map(|row| row.0).collect();
        given.retain(|flag| matches.value_source(flag.name()) == Some(ValueSource::CommandLine));
        given.sort_by_key(|flag| matches.index_of(flag.name()));
        let file = |flag: Flag| matches.get_one::<PathBuf>(flag.name()).cloned();
        Ok(Flags {
            given,
            snapshot_file: file(Flag::SnapshotFile),
            metastore_snapshot_file: file(Flag::MetastoreSnapshotFile),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
