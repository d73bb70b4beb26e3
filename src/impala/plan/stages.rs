//! Runs part of a pipeline: chosen stages, or what an earlier run left undone.

use clap::ValueEnum;

use super::{Graph, Skip, Step};
use crate::base::error::{Error, Result};
use crate::engine::event::Stage;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Stages")]
pub struct Selection {
    /// Run only these stages.
    #[arg(long, value_name = "STAGE", value_delimiter = ',')]
    pub only: Vec<Stage>,
    /// Leave out these stages.
    #[arg(
        long,
        value_name = "STAGE",
        value_delimiter = ',',
        hide_possible_values = true
    )]
    pub skip: Vec<Stage>,
    /// Start at this stage.
    #[arg(long, value_name = "STAGE", hide_possible_values = true)]
    pub from: Option<Stage>,
    /// Stop after this stage.
    #[arg(long, value_name = "STAGE", hide_possible_values = true)]
    pub until: Option<Stage>,
}

impl Selection {
    pub fn includes(&self, stage: Stage) -> bool {
        (self.only.is_empty() || self.only.contains(&stage))
            && !self.skip.contains(&stage)
            && self.from.is_none_or(|from| stage >= from)
            && self.until.is_none_or(|until| stage <= until)
    }

    pub fn is_everything(&self) -> bool {
        Stage::value_variants()
            .iter()
            .all(|stage| self.includes(*stage))
    }

    pub fn check(&self) -> Result<()> {
        if Stage::value_variants()
            .iter()
            .any(|stage| self.includes(*stage))
        {
            return Ok(());
        }
        let order: Vec<String> = Stage::value_variants()
            .iter()
            .map(Stage::to_string)
            .collect();
        Err(
            Error::usage("--only, --skip, --from and --until leave no stage to run")
                .hint(format!("the stages are, in order: {}", order.join(", "))),
        )
    }

    pub fn apply(&self, graph: &mut Graph) {
        graph.retain(|step| !step.guards.is_empty() || self.includes(step.stage));
        drop_idle_guards(graph);
        if graph.steps.is_empty() {
            graph
                .warnings
                .push("with these flags the chosen stages have nothing to do".into());
        }
    }
}

/// Steps that replace data or configuration, under which no service may run.
const NEED_SERVICES_DOWN: [&str; 4] = [
    "cluster-config",
    "metastore-snapshot",
    "cluster-format",
    "run-all",
];

/// Skips the steps that an earlier run of the same flags `finished`, as far as their work still stands.
pub fn resume(graph: &mut Graph, finished: &[String]) {
    let ids = graph.steps.iter().map(|step| step.id.clone());
    let unfinished: Vec<String> = ids.filter(|id| !finished.contains(id)).collect();
    for step in &mut graph.steps {
        if !finished.contains(&step.id) || !step.guards.is_empty() {
            continue;
        }
        if let Some(skip) = skip_on_resume(step, |id| unfinished.iter().any(|left| left == id)) {
            step.why = "it finished in the run that is resumed".into();
            step.skip = Some(skip);
        }
    }
    drop_idle_guards(graph);
}

/// The cure for the failure may have been a commit, a variable or a reboot, so a step that prepares
/// for one that is `left` is looked at again. `None` repeats it, which costs little if all is well.
fn skip_on_resume(step: &Step, left: impl Fn(&str) -> bool) -> Option<Skip> {
    let build = if step.id.ends_with("-debug") {
        "build-debug"
    } else {
        "build"
    };
    match step.id.trim_end_matches("-debug") {
        "native-toolchain" => Some(Skip::Always),
        _ if step.stage == Stage::Deps && (left("configure") || left(build)) => None,
        "configure" if left(build) => Some(Skip::WhileConfigured(step.commands().first()?.words())),
        "version" if left(build) => Some(Skip::WhileStamped),
        id if id.starts_with("stop-") && NEED_SERVICES_DOWN.iter().any(|id| left(id)) => None,
        id if id.starts_with("start-") => None,
        _ => Some(Skip::Always),
    }
}

fn drop_idle_guards(graph: &mut Graph) {
    let stages = graph.open_stages();
    graph.retain(|step| step.guards.is_empty() || step.guards.iter().any(|s| stages.contains(s)));
}
