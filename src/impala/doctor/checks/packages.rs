//! The distribution's packages, the programs that scripts call, and ccache.

use crate::base::error::Result;
use crate::engine::process::Command;
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::manager::Manager;
use crate::impala::doctor::script::leading_number;
use crate::impala::doctor::subject::Subject;
use crate::impala::names::DISABLE_CCACHE;

/// One debug build's objects overflow ccache's default of 5 GB.
const CCACHE_GB: f64 = 20.0;

pub fn installed(subject: &Subject) -> Result<Finding> {
    let packages = &subject.prerequisites()?.packages;
    let Some(manager) = Manager::find(subject) else {
        return Ok(
            Finding::warning("cannot be checked without apt or dnf").advice(format!(
                "install this system's equivalents of: {}",
                packages.dnf.join(" ")
            )),
        );
    };
    let wanted = manager.pick(&packages.apt, &packages.dnf);
    let missing = manager.missing(subject, wanted)?;
    if missing.is_empty() {
        return Ok(Finding::ok(format!("all {} are installed", wanted.len())));
    }
    Ok(Finding::problem(format!(
        "{} of {} are not installed",
        missing.len(),
        wanted.len()
    ))
    .changes(manager.install(&missing)))
}

pub fn programs(subject: &Subject) -> Result<Finding> {
    let wanted = &subject.prerequisites()?.programs;
    let missing: Vec<_> = wanted
        .iter()
        .map(String::as_str)
        .filter(|name| !subject.has(name))
        .collect();
    Ok(match (&wanted[..], &missing[..]) {
        ([], _) => Finding::skipped("the checkout names none beyond its packages"),
        (_, []) => Finding::ok(wanted.join(" ")),
        _ => Finding::problem(format!("not on PATH: {}", missing.join(" ")))
            .advice("`buildall doctor --fix` installs them; if they are installed, check PATH"),
    })
}

pub fn ccache(subject: &Subject) -> Result<Finding> {
    if !subject.script.names("ccache") {
        return Ok(subject.not_needed());
    }
    if subject.env().raw(DISABLE_CCACHE).is_some() {
        return Ok(Finding::skipped("DISABLE_CCACHE is set"));
    }
    if !subject.has("ccache") {
        let from_epel = ["almalinux", "anolis", "centos", "rocky"]
            .iter()
            .any(|id| subject.machine.is(id));
        let epel = Manager::find(subject).filter(|_| from_epel);
        return Ok(
            Finding::warning("not installed, so every clean build compiles everything")
                .changes(
                    epel.map(|manager| manager.install(&["epel-release"]))
                        .unwrap_or_default(),
                )
                .changes(subject.install("ccache", "ccache")),
        );
    }
    let config = subject.read(Command::new("ccache").arg("-p"))?;
    let size = config
        .lines()
        .find_map(|line| Some(line.split_once("max_size = ")?.1))
        .unwrap_or("0");
    let amount = leading_number(size)
        .and_then(|number| number.parse::<f64>().ok())
        .unwrap_or(0.0);
    if amount == 0.0 {
        return Ok(Finding::ok("no size limit"));
    }
    if size.contains('T') || (size.contains('G') && amount >= CCACHE_GB) {
        return Ok(Finding::ok(format!("holds up to {size}")));
    }
    Ok(Finding::warning(format!(
        "holds only {size}, too little to switch between builds"
    ))
    .advice("ccache --max-size 50G"))
}
