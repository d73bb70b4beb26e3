//! The system Python that the checkout's own scripts are written for.

use crate::base::error::Result;
use crate::engine::process::Command;
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::manager::Manager;
use crate::impala::doctor::script::version;
use crate::impala::doctor::subject::Subject;
use crate::impala::names::{
    BOOTSTRAP_TOOLCHAIN, GEN_BUILD_VERSION, IMPALA_SYSTEM_PYTHON3, SHELL_PACKAGING_REQUIREMENTS_TXT,
};

/// These run before the toolchain's Python exists, or without it.
const SCRIPTS: [&str; 2] = [BOOTSTRAP_TOOLCHAIN, GEN_BUILD_VERSION];

pub fn check(subject: &Subject) -> Result<Finding> {
    let Some(python3) = installed(subject, "python3")? else {
        return Ok(Finding::problem("there is no python3").advice("it is among the packages"));
    };
    let least = subject.script.number_after("Python >= ");
    if let Some(least) = least.filter(|least| version(&python3) < version(least)) {
        let package = format!("python{}", least.replace('.', ""));
        let program = format!("/usr/bin/python{least}");
        let finding = Finding::problem(format!(
            "python3 is {python3}, and this checkout needs {least}"
        ));
        return Ok(finding.advice(format!(
            "put a newer python3 first on PATH; on RHEL 8, install {package} and run \
             `sudo alternatives --set python3 {program}`"
        )));
    }

    if let Some(finding) = too_new_for_the_shell(subject)? {
        return Ok(finding);
    }

    let sources = SCRIPTS.map(|path| subject.source(path));
    let calls_python = sources.iter().any(|text| {
        text.lines()
            .next()
            .is_some_and(|line| line.ends_with("python"))
    });
    if !calls_python {
        return Ok(Finding::ok(format!("python3 is {python3}")));
    }
    let needs_two = sources.iter().any(|text| text.lines().any(is_python2));
    Ok(match installed(subject, "python")? {
        Some(python) if !needs_two || python.starts_with("2.") => {
            Finding::ok(format!("python3 is {python3}, python is {python}"))
        }
        Some(python) => Finding::problem(format!(
            "python is {python}, and this checkout's scripts need Python 2"
        ))
        .advice("put a Python 2 named `python` first on PATH, for example from pyenv"),
        None if needs_two => python2(subject),
        None => Finding::problem("this checkout's scripts call `python`, and there is none")
            .changes(subject.install("python-is-python3", "python-unversioned-command")),
    })
}

/// The `sasl` that the shell pins up to 4.5 includes a header that Python 3.11 no longer has.
fn too_new_for_the_shell(subject: &Subject) -> Result<Option<Finding>> {
    let pins = subject.source(SHELL_PACKAGING_REQUIREMENTS_TXT);
    let has_old_sasl = pins.lines().any(|line| line.starts_with("sasl==0.3"));
    let Some(python) = subject
        .env()
        .get(IMPALA_SYSTEM_PYTHON3)
        .filter(|_| has_old_sasl)
    else {
        return Ok(None);
    };
    let found = installed(subject, python)?.filter(|found| version(found) >= version("3.11"));
    Ok(found.map(|found| {
        Finding::problem(format!(
            "the shell's `sasl` package does not compile for Python {found}"
        ))
        .advice(format!(
            "install Python 3.10 or older, export its path as {IMPALA_SYSTEM_PYTHON3}_OVERRIDE in \
                 bin/impala-config-local.sh, and delete shell/build"
        ))
    }))
}

fn python2(subject: &Subject) -> Finding {
    let finding =
        Finding::problem("this checkout's scripts need Python 2 as `python`, and there is none");
    let manager = Manager::find(subject).filter(|manager| *manager == Manager::Apt);
    match manager.filter(|apt| apt.may_offer(subject, "python-is-python2")) {
        Some(apt) => finding.changes(apt.install(&["python-is-python2"])),
        None => finding.advice(
            "install Python 2 (a python2 package, or pyenv) and put it on PATH as `python`",
        ),
    }
}

/// `print "x"` and `except E, e:` are errors in Python 3.
fn is_python2(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("print \"")
        || (line.starts_with("except ") && line.contains(',') && !line.contains('('))
}

fn installed(subject: &Subject, program: &str) -> Result<Option<String>> {
    let ask =
        Command::new(program).args(["-c", "import sys; print('%d.%d.%d' % sys.version_info[:3])"]);
    subject.has(program).then(|| subject.read(ask)).transpose()
}
