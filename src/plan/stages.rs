//! Runs part of a pipeline: chosen stages, or what an earlier run left undone.

use clap::ValueEnum;

use super::{Graph, Skip};
use crate::error::{Error, Result};
use crate::event::Stage;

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

/// Skips the steps that an earlier run of the same flags `finished`.
pub fn resume(graph: &mut Graph, finished: &[String]) {
    // Until the build has succeeded, the cure may have been a variable that cmake reads.
    let built = !graph.has("build") || finished.iter().any(|id| id == "build");
    for step in &mut graph.steps {
        if !finished.contains(&step.id) || !step.guards.is_empty() {
            continue;
        }
        step.why = "it finished in the run that is resumed".into();
        let open = step.id == "configure" && !built;
        step.skip = Some(if open {
            Skip::WhileConfigured
        } else {
            Skip::Always
        });
    }
    drop_idle_guards(graph);
}

fn drop_idle_guards(graph: &mut Graph) {
    let stages = graph.open_stages();
    graph.retain(|step| step.guards.is_empty() || step.guards.iter().any(|s| stages.contains(s)));
}
