//! `buildall completions` and `buildall man`, both made from the parser's own table.

use std::path::PathBuf;

use clap::{CommandFactory, ValueHint};
use clap_complete::Shell;

use super::{Cli, Output};
use crate::base::error::{Context, Result};
use crate::impala::request::Flag;

/// Print the completion script for a shell.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  buildall completions bash > ~/.local/share/bash-completion/completions/buildall
  buildall completions zsh > ~/.zfunc/_buildall
  buildall completions fish > ~/.config/fish/completions/buildall.fish")]
pub struct Args {
    /// The shell.
    #[arg(value_parser = ["bash", "zsh", "fish"])]
    shell: String,
}

/// Write the man pages into a directory.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  buildall man ~/.local/share/man/man1")]
pub struct ManArgs {
    /// It is created if need be.
    #[arg(value_hint = ValueHint::DirPath)]
    dir: PathBuf,
}

pub fn script(args: Args) -> Result<Output> {
    let shell: Shell = args
        .shell
        .parse()
        .map_err(crate::base::error::Error::usage)?;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "buildall", &mut script);
    let script = String::from_utf8(script)?;
    let lines = script.lines().map(|line| with_single_dashes(shell, line));
    Ok(Output::verbatim(None, lines.collect()))
}

/// clap offers `--noclean`; this adds `-noclean` wherever it does.
fn with_single_dashes(shell: Shell, line: &str) -> String {
    let mut line = line.to_owned();
    for name in Flag::names().chain(["so"]) {
        match shell {
            Shell::Bash if line.trim_start().starts_with("opts=") => {
                line = line.replace(&format!(" --{name} "), &format!(" --{name} -{name} "));
            }
            Shell::Bash if line.trim() == format!("--{name})") => {
                line = format!("{}|-{name})", line.trim_end_matches(')'))
            }
            Shell::Zsh
                if line.starts_with(&format!("'--{name}["))
                    || line.starts_with(&format!("'--{name}=[")) =>
            {
                line = format!(
                    "{line}\n{}",
                    line.replacen("'--", "'-", 1).replacen("=[", "[", 1)
                );
            }
            Shell::Fish => {
                line = line.replace(&format!(" -l {name} "), &format!(" -l {name} -o {name} "))
            }
            _ => {}
        }
    }
    line
}

pub fn man(args: ManArgs) -> Result<Output> {
    fs_err::create_dir_all(&args.dir)?;
    clap_mangen::generate_to(Cli::command(), &args.dir).context(format!(
        "cannot write the pages into {}",
        args.dir.display()
    ))?;
    Ok(Output::default())
}
