//! What Impala's buildall.sh did for 69 sets of flags and variables, recorded for four versions.

use std::collections::BTreeMap;

use serde::Deserialize;

pub const VERSIONS: [&str; 4] = ["4.0.0", "4.3.0", "4.5.0", "master"];

#[derive(Clone, Debug, Deserialize)]
pub struct Row {
    pub flags: String,
    pub env: BTreeMap<String, String>,
    pub exit: i32,
    pub calls: Vec<String>,
}

impl Row {
    /// Whether we follow master here although `version` did otherwise: see docs/compatibility.md.
    pub fn master_wins_over(&self, version: &str) -> bool {
        let both_with_coverage = self.flags.starts_with("-release_and_debug -codecoverage");
        let crashes = self.env.contains_key("SKIP_TOOLCHAIN_BOOTSTRAP");
        match version {
            "4.0.0" => both_with_coverage || self.env.contains_key("IMPALA_MAKE_CMD"),
            "4.3.0" | "4.5.0" => crashes || self.env.contains_key("IMPALA_MAKE_CMD"),
            _ => false,
        }
    }
}

pub fn rows(version: &str) -> Vec<Row> {
    let path = format!(
        "{}/tests/recordings/calls-{version}.jsonl",
        env!("CARGO_MANIFEST_DIR")
    );
    let text = std::fs::read_to_string(path).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The rows of `version`, with master's in place of those that we deliberately do not follow.
pub fn expected(version: &str) -> Vec<Row> {
    let pairs = rows(version).into_iter().zip(rows("master"));
    pairs
        .map(|(row, master)| {
            if row.master_wins_over(version) {
                master
            } else {
                row
            }
        })
        .collect()
}
