//! Which CMake build type the flags and `CMAKE_BUILD_TYPE` come to.

use itertools::Itertools;

use super::flags::{Flag, Flags};
use crate::base::error::{Error, Result};

/// The flags that each choose a type of their own.
pub const TYPE_FLAGS: [(Flag, &str); 7] = [
    (Flag::Asan, "ADDRESS_SANITIZER"),
    (Flag::Tidy, "TIDY"),
    (Flag::Ubsan, "UBSAN"),
    (Flag::FullUbsan, "UBSAN_FULL"),
    (Flag::Tsan, "TSAN"),
    (Flag::FullTsan, "TSAN_FULL"),
    (Flag::DebugNoopt, "DEBUG_NOOPT"),
];

/// Every flag that has a say in the type.
pub const CHOICES: [Flag; 11] = {
    use Flag::*;
    [
        DebugBuild,
        Release,
        ReleaseAndDebug,
        CodeCoverage,
        Asan,
        Tidy,
        Ubsan,
        FullUbsan,
        Tsan,
        FullTsan,
        DebugNoopt,
    ]
};

const PLAIN_TYPES: [&str; 4] = [
    "DEBUG",
    "RELEASE",
    "CODE_COVERAGE_DEBUG",
    "CODE_COVERAGE_RELEASE",
];

/// The value of `-DCMAKE_BUILD_TYPE`, in the case that buildall.sh passes it.
#[derive(Clone, Debug, PartialEq)]
pub struct BuildType(pub String);

impl BuildType {
    /// `variable` is `CMAKE_BUILD_TYPE`.
    pub fn choose(flags: &Flags, variable: Option<&str>) -> Result<BuildType> {
        let (base, source) = match variable {
            _ if flags.has(Flag::Release) => ("Release", Flag::Release.to_string()),
            _ if flags.has(Flag::DebugBuild) => ("Debug", String::new()),
            Some(value) => (value, format!("CMAKE_BUILD_TYPE={value}")),
            None => ("Debug", String::new()),
        };
        let mut chosen = match (base, flags.has(Flag::CodeCoverage)) {
            ("Debug", true) => vec![(Flag::CodeCoverage.to_string(), "CODE_COVERAGE_DEBUG")],
            ("Release", true) => vec![(Flag::CodeCoverage.to_string(), "CODE_COVERAGE_RELEASE")],
            ("Release", false) => vec![(source, "RELEASE")],
            _ => Vec::new(),
        };
        let by_flag = TYPE_FLAGS.iter().filter(|(flag, _)| flags.has(*flag));
        chosen.extend(by_flag.map(|(flag, name)| (flag.to_string(), *name)));
        if flags.has(Flag::DebugBuild) && chosen.iter().any(|it| it.1 != "CODE_COVERAGE_DEBUG") {
            chosen.insert(0, (Flag::DebugBuild.to_string(), "Debug"));
        }
        match &chosen[..] {
            [] => Ok(BuildType(base.to_owned())),
            [(_, name)] => Ok(BuildType((*name).to_owned())),
            [(first, _), (second, _), ..] => Err(Error::usage(format!(
                "{first} and {second} ask for different build types"
            ))
            .hint("a build has one type; keep one of them")),
        }
    }

    /// One half of `-release_and_debug`: `RELEASE` or `DEBUG`.
    pub fn half(name: &str, coverage: bool) -> BuildType {
        BuildType(format!(
            "{}{name}",
            if coverage { "CODE_COVERAGE_" } else { "" }
        ))
    }

    /// Refuses a type that neither we nor `cmake_lists`, where a fork would add one, have heard of.
    pub fn check_known(&self, cmake_lists: &str) -> Result<()> {
        let known = || {
            PLAIN_TYPES
                .into_iter()
                .chain(TYPE_FLAGS.map(|(_, name)| name))
        };
        let name = self.0.to_uppercase();
        if known().any(|known| known == name) || cmake_lists.contains(&format!("\"{name}\"")) {
            return Ok(());
        }
        let error = Error::usage(format!("CMAKE_BUILD_TYPE={} is not a build type", self.0));
        let hint = format!("use one of {}", known().join(", "));
        Err(error.hint(hint).suggest(&name, known()))
    }

    pub fn needs_clang(&self) -> bool {
        TYPE_FLAGS
            .iter()
            .any(|&(flag, name)| name == self.0 && flag != Flag::DebugNoopt)
    }

    /// The directory in `be/build` that gets its programs.
    pub fn output_dir(&self) -> &'static str {
        match self.0.to_uppercase().as_str() {
            "RELEASE" | "CODE_COVERAGE_RELEASE" | "TIDY" => "release",
            _ => "debug",
        }
    }

    /// The variable, set to 1, by which Impala's scripts know this type.
    pub fn export(&self) -> Option<&'static str> {
        ["TSAN_FULL", "DEBUG_NOOPT"]
            .into_iter()
            .find(|name| *name == self.0)
    }

    /// Where a coverage build keeps its `.gcno` files.
    pub fn coverage_dir(&self) -> Option<String> {
        Some(format!(
            "gcov_{}",
            self.0.strip_prefix("CODE_COVERAGE_")?.to_lowercase()
        ))
    }
}
