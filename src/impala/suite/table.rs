//! The suites. To add one for a tool that is here, give it a variant and a row.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::impala::names::{
    BE_TEST, CLUSTER_TEST, EE_TEST, FE_TEST, IMPALA_BE_TEST_LOGS_DIR,
    IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR, IMPALA_EE_TEST_LOGS_DIR, IMPALA_FE_TEST_LOGS_DIR,
    IMPALA_JS_TEST_LOGS_DIR, JDBC_TEST, RUN_CUSTOM_CLUSTER_TESTS, RUN_TESTS,
};

/// Impala's test suites, in the order in which it runs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
    /// The backend's C++ unit tests
    Be,
    /// The frontend's Java tests
    Fe,
    /// The end-to-end tests, in Python
    Ee,
    /// The JDBC tests
    Jdbc,
    /// The tests that start an Impala cluster of their own
    Custom,
    /// What only run-all-tests.sh runs: the log verifiers and the web UI's tests.
    #[value(skip)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    GoogleTest,
    Maven,
    Pytest,
    /// Its tests cannot be run by name.
    Script,
}

pub struct Row {
    pub tool: Tool,
    /// Its Java classes, or its directories in tests/. A suite with none has the rest of its tool's.
    pub owns: &'static [&'static str],
    /// The variable that names the directory of its logs and reports.
    pub logs: &'static str,
    /// The variable by which run-all-tests.sh turns it on and off.
    pub switch: Option<&'static str>,
    /// The script in tests/ that runs all of a pytest suite.
    pub script: Option<&'static str>,
    /// Whether its tests may restart daemons. Those of such a pytest suite start Impala themselves.
    pub restarts_daemons: bool,
}

impl Suite {
    pub fn row(self) -> Row {
        let row = |tool, logs, switch| Row {
            tool,
            owns: &[],
            logs,
            switch,
            script: None,
            restarts_daemons: false,
        };
        match self {
            Suite::Be => row(Tool::GoogleTest, IMPALA_BE_TEST_LOGS_DIR, Some(BE_TEST)),
            Suite::Fe => Row {
                restarts_daemons: true,
                ..row(Tool::Maven, IMPALA_FE_TEST_LOGS_DIR, Some(FE_TEST))
            },
            Suite::Ee => Row {
                script: Some(RUN_TESTS),
                ..row(Tool::Pytest, IMPALA_EE_TEST_LOGS_DIR, Some(EE_TEST))
            },
            Suite::Jdbc => Row {
                owns: &["JdbcTest"],
                ..row(Tool::Maven, Suite::Fe.row().logs, Some(JDBC_TEST))
            },
            Suite::Custom => Row {
                owns: &["custom_cluster", "authorization"],
                script: Some(RUN_CUSTOM_CLUSTER_TESTS),
                restarts_daemons: true,
                ..row(
                    Tool::Pytest,
                    IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR,
                    Some(CLUSTER_TEST),
                )
            },
            Suite::Other => row(Tool::Script, IMPALA_JS_TEST_LOGS_DIR, None),
        }
    }

    /// Those that can be asked for.
    pub fn all() -> impl Iterator<Item = Suite> {
        Suite::value_variants().iter().copied()
    }

    pub fn tool(self) -> Tool {
        self.row().tool
    }

    /// Whether the exploration strategy decides which of its cases exist.
    pub fn has_strategies(self) -> bool {
        matches!(self.tool(), Tool::Pytest | Tool::Script)
    }

    /// The suite of this one's tool that owns a class or a directory, or else this one.
    pub fn or_owner_of(self, name: &str) -> Suite {
        let owns = |it: &Suite| it.tool() == self.tool() && it.row().owns.contains(&name);
        Suite::all().find(owns).unwrap_or(self)
    }

    /// Whether a run of all of `other` runs this one's tests too, as the frontend's does the JDBC class.
    pub fn is_part_of(self, other: Suite) -> bool {
        self != other && self.row().logs == other.row().logs && other.row().owns.is_empty()
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
