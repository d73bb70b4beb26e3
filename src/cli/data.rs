//! `buildall data`.

use super::Work;
use crate::driver::Plan;
use crate::impala::data::Load;
use crate::impala::plan;

/// Load a part of the test data.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall data load tpch --formats parquet
  buildall data load functional-query --tables alltypes,alltypestiny --formats text,kudu")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Build and start what bin/load-data.py needs, and run it. With --force, tables that have files are loaded again.
    Load {
        /// A directory of testdata/workloads, such as functional-query, tpch or tpcds.
        workload: String,
        /// Only these tables, and those that they are filled from.
        #[arg(long, value_name = "TABLE", value_delimiter = ',', num_args = 1..)]
        tables: Vec<String>,
        /// Only these formats, such as parquet or seq/snap/block, and text. Those of the core tests by default.
        #[arg(long, value_name = "FORMAT", value_delimiter = ',', num_args = 1..)]
        formats: Vec<String>,
        /// Build nothing first.
        #[arg(long)]
        no_build: bool,
    },
}

pub fn work(args: Args) -> Work<'static> {
    let Command::Load {
        workload,
        tables,
        formats,
        no_build,
    } = args.command;
    Work::plan(Plan::new(move |workspace| {
        let load = Load::new(workspace, &workload, &tables, &formats)?;
        plan::data::part(load, !no_build, workspace)
    }))
}
