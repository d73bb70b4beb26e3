//! The JDK that the checkout would install, against the one that a build would use.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::files;
use crate::base::paths::name_of;
use crate::engine::process::{Command, quote};
use crate::impala::doctor::change::{Change, User, with_lines};
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::manager::Manager;
use crate::impala::doctor::script::{leading_number, version};
use crate::impala::doctor::subject::Subject;
use crate::impala::names::{
    CONFIG_SH, IMPALA_JAVA_HOME_OVERRIDE, IMPALA_JDK_VERSION, JAVA_CONFIG_SH, LOCAL_CONFIG_SH,
};

pub fn check(subject: &Subject) -> Result<Finding> {
    let wanted = wanted(subject);
    let Some(home) = in_use(subject) else {
        let any = || subject.install("default-jdk-headless", "java-devel");
        let changes = wanted
            .and_then(|major| install(subject, major))
            .unwrap_or_else(any);
        return Ok(Finding::problem("there is no JDK").changes(changes));
    };
    if let Some(tool) = ["javac", "jps"]
        .into_iter()
        .find(|tool| !home.join("bin").join(tool).exists())
    {
        return Ok(Finding::problem(format!(
            "{} is not a JDK: it has no bin/{tool}",
            home.display()
        ))
        .advice("point JAVA_HOME at a JDK, or unset it"));
    }
    let javac = Command::new(home.join("bin/javac")).arg("-version");
    let output = subject.ask(javac.clone())?;
    // Java 8 answers on standard error.
    let answer = format!("{}\n{}", output.stderr.clone(), output.checked(&javac)?);
    let found = answer
        .lines()
        .find_map(|line| leading_number(line.strip_prefix("javac ")?));
    let found = found.unwrap_or("of unknown version");
    let message = format!("JDK {found} in {}", home.display());
    match wanted.filter(|wanted| major(found) != Some(*wanted)) {
        None => Ok(Finding::ok(message)),
        Some(wanted) => {
            let finding =
                Finding::warning(format!("{message}, but this checkout sets up {wanted}"));
            switch(subject, wanted, finding)
        }
    }
}

/// Selects a JDK for this checkout alone, and never against the user's own choice.
fn switch(subject: &Subject, wanted: u64, finding: Finding) -> Result<Finding> {
    let variable = match subject
        .source(CONFIG_SH)
        .contains(IMPALA_JAVA_HOME_OVERRIDE)
    {
        true => IMPALA_JAVA_HOME_OVERRIDE,
        false => "JAVA_HOME",
    };
    let by_hand =
        format!("install JDK {wanted} and export its directory as {variable} in {LOCAL_CONFIG_SH}");
    if subject.host.env.get(variable).is_some()
        || subject.source(LOCAL_CONFIG_SH).contains(variable)
    {
        return Ok(finding.advice(format!("{variable} selects it; to change that, {by_hand}")));
    }
    if let Some(home) = packaged(subject, wanted) {
        let line = format!("export {variable}={}", quote(&home.to_string_lossy()));
        return Ok(finding.changes(
            User::Me.edits(&subject.root.join(LOCAL_CONFIG_SH), |text| {
                with_lines(text, &line)
            })?,
        ));
    }
    Ok(match install(subject, wanted) {
        Some(changes) => finding.changes(changes),
        None => finding.advice(format!(
            "this distribution has no package for it; {by_hand}"
        )),
    })
}

fn wanted(subject: &Subject) -> Option<u64> {
    if !subject.root.join(JAVA_CONFIG_SH).exists() {
        return major(subject.script.number_after("openjdk-")?);
    }
    let mut ask = Command::new("bash")
        .args(["-c", r#". "$0" >/dev/null; echo "$REDHAT_JAVA_VERSION""#])
        .arg(subject.root.join(JAVA_CONFIG_SH));
    // impala-config.sh leaves words such as "override" in it.
    if subject
        .env()
        .get(IMPALA_JDK_VERSION)
        .and_then(major)
        .is_none()
    {
        ask = ask.env_remove(IMPALA_JDK_VERSION);
    }
    major(&subject.read(ask).ok()?)
}

/// 8 for `1.8.0`, 17 for `17.0.15`.
fn major(text: &str) -> Option<u64> {
    match version(text)[..] {
        [1, major, ..] | [major, ..] => Some(major),
        [] => None,
    }
}

fn in_use(subject: &Subject) -> Option<PathBuf> {
    subject.env().path("JAVA_HOME").or_else(|| {
        let javac = subject.env().which("javac")?.canonicalize().ok()?;
        Some(javac.parent()?.parent()?.to_owned())
    })
}

fn packaged(subject: &Subject, wanted: u64) -> Option<PathBuf> {
    let is_wanted = |name: &str| {
        name.strip_prefix("java-")
            .and_then(leading_number)
            .and_then(major)
            == Some(wanted)
    };
    // The shortest name has no patch level in it, and so survives updates.
    files::entries(&subject.machine.path("/usr/lib/jvm"))
        .filter(|home| is_wanted(&name_of(home)) && home.join("bin/javac").exists())
        .min_by_key(|home| home.as_os_str().len())
}

fn install(subject: &Subject, major: u64) -> Option<Vec<Change>> {
    let manager = Manager::find(subject)?;
    let redhat = if major == 8 {
        "1.8.0".to_owned()
    } else {
        major.to_string()
    };
    let name = manager.pick(
        format!("openjdk-{major}-jdk"),
        format!("java-{redhat}-openjdk-devel"),
    );
    manager
        .may_offer(subject, &name)
        .then(|| manager.install(&[&name]))
}
