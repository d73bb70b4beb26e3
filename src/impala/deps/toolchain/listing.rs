//! Asking the checkout's bootstrap script for its downloads, and remembering what it said.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::distribution::Distribution;
use crate::base::error::{Error, Result};
use crate::base::files::Stored;
use crate::base::host::Env;
use crate::engine::process::{Command, last_lines};
use crate::fetch::checksum::sha256_of;
use crate::impala::deps::toolchain_file::{AddedPackage, ToolchainFile};
use crate::impala::names::BOOTSTRAP_TOOLCHAIN;
use crate::impala::workspace::Workspace;

const ASK: &str = include_str!("ask.py");

#[derive(Serialize)]
struct Question<'a> {
    platform: Option<&'a str>,
    arch: &'a str,
    /// Stands in for the output of `lsb_release -irs` where that is not installed.
    lsb_release: String,
    packages: Vec<AddedPackage>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Answer {
    /// `None` if the script does not know the platform.
    pub items: Option<Vec<Item>>,
    /// `None` if nothing that is wanted depends on it.
    pub platform: Option<String>,
    pub labels: Vec<String>,
    /// What the script looked at.
    variables: Vec<String>,
    files: Vec<PathBuf>,
    /// A digest of the question and of those variables and files.
    #[serde(default)]
    inputs: String,
}

impl Stored for Answer {
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
pub(super) struct Item {
    pub name: String,
    pub version: String,
    pub url: String,
    pub file: String,
    pub dir: PathBuf,
    pub makedir: bool,
    pub marker: Option<String>,
    pub requires: Option<String>,
}

/// A fork's script may have a shape that we do not know.
pub(super) enum Asked<T> {
    Answered(T),
    Refused(Error),
}

pub(super) fn ask(workspace: &Workspace, platform: Option<&str>) -> Result<Asked<Answer>> {
    let checkout = &workspace.checkout;
    let Distribution { id, version, .. } = Distribution::current();
    let question = serde_json::to_string(&Question {
        platform: platform.or(workspace.settings.platform.as_deref()),
        arch: &checkout.arch,
        lsb_release: format!("{id}\n{version}\n"),
        packages: ToolchainFile::of_checkout(&checkout.root)?.packages,
    })?;
    let env = script_env(workspace, &workspace.checkout.env);
    let script = checkout.path(BOOTSTRAP_TOOLCHAIN);
    let memory = checkout.state_dir().join("downloads.json");
    if !workspace.force
        && let Ok(Some(answer)) = Answer::load(&memory)
        && answer.files.contains(&script)
        && answer.inputs == inputs(&question, &answer, &env)
    {
        return Ok(Asked::Answered(answer));
    }

    let command = Command::new("python3")
        .args(["-B", "-c", ASK])
        .arg(&script)
        .arg(&question);
    let command = command
        .dir(&checkout.root)
        .timeout(Duration::from_secs(120));
    let refusal = |why: &str| {
        let error = Error::failed(format!(
            "{BOOTSTRAP_TOOLCHAIN} cannot be asked what it downloads: {why}"
        ));
        Ok(Asked::Refused(
            error.hint("`buildall deps toolchain` runs it as it is"),
        ))
    };
    let output = match command.capture(&env) {
        Ok(output) => output,
        Err(error) => return refusal(&error.message),
    };
    let Ok(mut answer) = serde_json::from_slice::<Answer>(&output.stdout) else {
        return refusal(
            last_lines(&output.stderr, 1)
                .first()
                .unwrap_or(&"it gave no answer"),
        );
    };
    answer.inputs = inputs(&question, &answer, &env);
    let items = answer.items.as_deref().unwrap_or_default();
    let may_hold_secret = items.iter().any(|item| item.url.contains(['@', '?']));
    if platform.is_none() && !may_hold_secret {
        // A checkout that cannot be written to is asked every time.
        let _ = checkout
            .create_state_dir()
            .and_then(|_| answer.save(&memory));
    }
    Ok(Asked::Answered(answer))
}

/// `base`, with the user's `IMPALA_*_URL` that impala-config.sh has reset.
pub(super) fn script_env(workspace: &Workspace, base: &Env) -> Env {
    let mut env = base.clone();
    for (name, value) in workspace.host.env.iter() {
        let name = name.to_str().unwrap_or_default();
        if name.starts_with("IMPALA_") && name.ends_with("_URL") && env.get(name).is_none() {
            env.set(name, value);
        }
    }
    env
}

fn inputs(question: &str, answer: &Answer, env: &Env) -> String {
    let mut bytes = [ASK, question].concat().into_bytes();
    for name in &answer.variables {
        if let Some(value) = env.raw(name) {
            bytes.push(b'=');
            bytes.extend(value.as_bytes());
        }
        bytes.push(0);
    }
    for path in &answer.files {
        bytes.extend(std::fs::read(path).unwrap_or_default());
        bytes.push(0);
    }
    sha256_of(bytes)
}
