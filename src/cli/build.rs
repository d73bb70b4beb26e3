//! `buildall build`: the inner loop.

use std::path::Path;

use super::App;
use crate::base::error::{Error, Result};
use crate::impala::plan::build::Wanted;
use crate::impala::plan::{self, Facts, Graph};
use crate::impala::tree;
use crate::impala::workspace::Workspace;

/// Build targets or single sources as the tree was last configured. Never cleans.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall build impalad --restart
  buildall build expr-test
  buildall build be/src/exprs/expr.cc")]
pub struct Args {
    /// impalad, fe, be, any other CMake target, a test's name or a .cc file. None builds everything.
    #[arg(value_name = "TARGET|FILE")]
    names: Vec<String>,
    /// Restart Impala afterwards.
    #[arg(long)]
    restart: bool,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    app.run(|workspace| {
        let wanted = wanted(workspace, &args.names)?;
        let facts = Facts::gather(workspace)?;
        let mut graph = Graph::default();
        graph.then(plan::log_dirs());
        plan::build::incremental(&mut graph, &wanted, &facts)?;
        if args.restart {
            plan::cluster::restart_impala(&mut graph, &facts)?;
        }
        Ok(graph)
    })
}

fn wanted(workspace: &Workspace, names: &[String]) -> Result<Wanted> {
    let checkout = &workspace.checkout;
    let mut wanted = Wanted::default();
    for name in names {
        let path = Path::new(name);
        match (
            name.as_str(),
            path.extension().and_then(|extension| extension.to_str()),
        ) {
            ("fe", _) => wanted.targets.push("java".into()),
            ("be", _) => wanted.targets.push("notests_regular_targets".into()),
            (_, Some("cc" | "cpp" | "c")) => {
                let places = [workspace.host.absolute(path), checkout.path(path)];
                let found = places.into_iter().find(|place| place.is_file());
                wanted.sources.push(found.ok_or_else(|| {
                    Error::usage(format!("there is no file {name}"))
                        .hint("give its path from here or from the top of the checkout")
                })?);
            }
            _ => {
                wanted.targets.push(name.clone());
                wanted
                    .targets
                    .extend(tree::companion_of(checkout, name).map(String::from));
            }
        }
    }
    Ok(wanted)
}
