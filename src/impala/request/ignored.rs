//! The flags that buildall.sh accepts and then silently ignores.

use super::build_type::TYPE_FLAGS;
use super::{Extent, Flag, Flags, Request};

/// Flags that matter only once a full build has been made.
const AFTER_BUILD: [Flag; 14] = [
    Flag::ReleaseAndDebug,
    Flag::UdfDevelPackage,
    Flag::Format,
    Flag::FormatCluster,
    Flag::FormatMetastore,
    Flag::FormatRangerPolicyDb,
    Flag::UpgradeMetastoreDb,
    Flag::StartMinicluster,
    Flag::StartImpalaCluster,
    Flag::TestData,
    Flag::SnapshotFile,
    Flag::MetastoreSnapshotFile,
    Flag::TestPairwise,
    Flag::TestExhaustive,
];

/// A warning for each flag that has no effect on `request`.
pub fn warnings(flags: &Flags, request: &Request) -> Vec<String> {
    let mut ignored: Vec<(Flag, String)> = Vec::new();
    let mut ignore = |some: &[Flag], why: &str| {
        for flag in flags.among(some) {
            if ignored.iter().all(|(known, _)| *known != flag) {
                ignored.push((flag, why.to_owned()));
            }
        }
    };
    let strategies = [Flag::TestPairwise, Flag::TestExhaustive];

    let stop = match request.extent {
        Extent::Frontend => Some("-fe_only stops after the frontend"),
        Extent::Cmake => Some("-cmake_only stops after cmake"),
        Extent::Everything => None,
    };
    if let Some(why) = stop {
        ignore(&AFTER_BUILD, why);
        ignore(
            &[Flag::Package],
            &format!("{why}, so it only changes cmake's arguments"),
        );
    }
    if request.extent == Extent::Frontend {
        ignore(&[Flag::CmakeOnly], "-fe_only comes first");
    }
    if request.then_debug.is_some() {
        let why = "-release_and_debug sets both build types";
        ignore(&[Flag::Release, Flag::DebugBuild], why);
        ignore(&TYPE_FLAGS.map(|(flag, _)| flag), why);
    }
    if request.configure.build_type.coverage_dir().is_none() {
        ignore(
            &[Flag::CodeCoverage],
            "it instruments only CMAKE_BUILD_TYPE=Debug or Release",
        );
    }
    if request.tests.is_none() {
        ignore(&strategies, "no tests are run");
    }
    let (generators, batches) = ([Flag::Ninja, Flag::Make], [Flag::Unity, Flag::NoUnity]);
    for rivals in [generators, batches, strategies] {
        if let [first, last] = flags.among(&rivals)[..] {
            ignore(&[first], &format!("{last} comes after it"));
        }
    }
    ignored
        .iter()
        .map(|(flag, why)| format!("{flag} is ignored: {why}"))
        .collect()
}
