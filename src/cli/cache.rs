//! `buildall cache`.

use super::App;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_app: &App, _args: Args) -> Result<()> {
    Err(Error::usage("`cache` is not built yet"))
}
