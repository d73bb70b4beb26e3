//! Reads the milestones out of a version 1 `run.json`, which has only the names of its steps.

use crate::engine::{Finished, RunRecord};
use crate::impala::milestone::Milestone;

pub fn finished(record: &RunRecord) -> Finished {
    let mut finished = record.finished();
    if record.version == 1 {
        finished.infer_milestones(milestone_in_version_1);
    }
    finished
}

fn milestone_in_version_1(step: &str, finished: &[String]) -> Option<Milestone> {
    Some(match step {
        "build" if !finished.iter().any(|step| step == "generate") => Milestone::BuiltWhole,
        "begin-snapshot-load" => Milestone::SnapshotLoadBegun,
        "cluster-config" => Milestone::ClusterReconfigured,
        // Only a plan that formats asks, and in that plan run-all.sh had `-format`.
        "cluster-format" | "run-all" => Milestone::ClusterFormatted,
        "load-data" => Milestone::DataLoaded,
        "end-snapshot-load" => Milestone::SnapshotLoadEnded,
        "save-checkpoint" => Milestone::CheckpointSaved,
        _ => return None,
    })
}
