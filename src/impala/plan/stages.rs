//! The stages that the user names, to run a part of the pipeline.

use clap::ValueEnum;
use itertools::Itertools;

use super::Graph;
use crate::base::error::{Error, Result};
use crate::impala::stage::Stage;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Stages")]
pub struct StageSelection {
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

impl StageSelection {
    pub fn includes(&self, stage: Stage) -> bool {
        (self.only.is_empty() || self.only.contains(&stage))
            && !self.skip.contains(&stage)
            && self.from.is_none_or(|from| stage >= from)
            && self.until.is_none_or(|until| stage <= until)
    }

    pub fn is_everything(&self) -> bool {
        all().all(|stage| self.includes(stage))
    }

    pub fn check(&self) -> Result<()> {
        if all().any(|stage| self.includes(stage)) {
            return Ok(());
        }
        let hint = format!("the stages are, in order: {}", all().join(", "));
        Err(Error::usage("--only, --skip, --from and --until leave no stage to run").hint(hint))
    }

    pub fn apply(&self, graph: &mut Graph) {
        graph.keep_stages(|stage| self.includes(stage));
        if graph.steps().next().is_none() {
            let warning = "with these flags the chosen stages have nothing to do";
            graph.warnings.push(warning.into());
        }
    }
}

fn all() -> impl Iterator<Item = Stage> {
    Stage::value_variants().iter().copied()
}
