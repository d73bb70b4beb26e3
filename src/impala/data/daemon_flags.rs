//! The flags that the checkout's full load gives Impala's daemons. Some tables cannot be made without them.

use regex::{Regex, regex};

use crate::base::error::{Context, Result};
use crate::engine::process::Command;
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::cluster::{ClusterArgs, DaemonRole};
use crate::impala::names::{CREATE_LOAD_DATA, START_CLUSTER_ARGS, START_IMPALA};
use crate::services::script;

pub fn daemon_flags(checkout: &Checkout) -> Result<ClusterArgs> {
    let mut flags = ClusterArgs::default();
    let arguments = launcher_arguments(checkout).context(format!(
        "cannot tell which flags {CREATE_LOAD_DATA} gives the daemons"
    ))?;
    let mut arguments = arguments.lines();
    while let Some(argument) = arguments.next() {
        let (option, value) = argument.split_once('=').unzip();
        let option = option.unwrap_or(argument);
        if let Some(role) = DaemonRole::ALL
            .into_iter()
            .find(|it| it.args_option() == option)
        {
            let mut later = ClusterArgs::default();
            later.add_typed(role, value.or_else(|| arguments.next()).unwrap_or_default())?;
            flags = flags.overlaid(later);
        }
    }
    Ok(flags)
}

/// Runs the script's function that starts Impala, with the launcher replaced by a command that
/// prints its arguments, one to a line. The flags depend on variables, so reading is not enough.
fn launcher_arguments(checkout: &Checkout) -> Result<String> {
    let code = script::code(&checkout.root, CREATE_LOAD_DATA);
    let launcher = START_IMPALA.rsplit('/').next().unwrap_or_default();
    let functions = regex!(r"(?ms)^(?:function [\w-]+ *(?:\(\))?|[\w-]+ *\(\))\s*\{$(.*?)^\}");
    let mut bodies = functions
        .captures_iter(&code)
        .map(|it| it.extract::<1>().1[0]);
    let Some(body) = bodies.find(|it| it.contains(launcher) && it.contains(START_CLUSTER_ARGS))
    else {
        return Ok(String::new());
    };
    let call = Regex::new(&format!(r"\S*{}\S*", regex::escape(launcher)))?;
    let body = call.replace_all(body, r"printf '%s\n'");
    // A restricted shell with no PATH can run no program and write no file.
    let script = format!("PATH=/dev/null; enable -n kill; set -r; start() {{ {body}\n}}; start; :");
    let task = Task::unobserved(checkout.env.clone(), checkout.root.clone());
    task.read(&Command::new("bash").args(["-c", &script]))
}
