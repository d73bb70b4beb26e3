//! The minicluster's ports, and the mirrors.

use itertools::Itertools;

use crate::base::error::Result;
use crate::impala::cluster;
use crate::impala::deps::{advice, hosts, probe};
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::subject::Subject;

pub fn ports(subject: &Subject) -> Result<Finding> {
    let Ok(workspace) = subject.workspace else {
        return Ok(Finding::skipped(
            "not known until the checkout can be loaded",
        ));
    };
    let taken = cluster::taken_ports(&cluster::ClusterTable::of(workspace)?);
    if taken.is_empty() {
        return Ok(Finding::ok("nothing else holds the minicluster's ports"));
    }
    Ok(
        Finding::warning("the minicluster cannot start while others hold its ports")
            .evidence(
                taken
                    .iter()
                    .map(|taken| format!("{}, for {}: {}", taken.port, taken.service, taken.by)),
            )
            .advice("stop them; for another checkout's cluster, run `buildall cluster stop` there"),
    )
}

pub fn mirrors(subject: &Subject) -> Result<Finding> {
    if subject.settings.network.offline {
        return Ok(Finding::skipped("offline"));
    }
    let probes = probe::reach(subject.host, subject.settings, subject.task);
    if probes.is_empty() {
        return Ok(Finding::skipped(
            "none is set; `buildall mirror list` shows the presets",
        ));
    }
    let failures: Vec<_> = (probes.iter())
        .filter_map(|probe| {
            Some(format!(
                "{} {}: {}",
                probe.kind,
                probe.url,
                probe.outcome.as_ref().err()?
            ))
        })
        .collect();
    if failures.is_empty() {
        return Ok(Finding::ok(format!("{0} of {0} answer", probes.len())));
    }
    let answers = |kind| {
        probes
            .iter()
            .any(|probe| probe.kind == kind && probe.outcome.is_ok())
    };
    let stranded =
        !subject.settings.mirrors.origin && probes.iter().any(|probe| !answers(probe.kind));
    let message = format!("{} of {} do not answer", failures.len(), probes.len());
    let finding = if stranded {
        Finding::problem(message)
    } else {
        Finding::warning(message)
    };
    let failed = probes.iter().filter(|probe| probe.outcome.is_err());
    let mut advice = failed.map(|probe| advice::for_mirror(probe.kind)).dedup();
    Ok(finding.evidence(failures).advice(advice.join("; ")))
}

/// The original hosts, as far as the next build would download from them.
pub fn origins(subject: &Subject) -> Result<Finding> {
    let Some(workspace) = subject
        .workspace
        .ok()
        .filter(|_| !subject.settings.network.offline)
    else {
        return Ok(Finding::skipped(
            "offline, or the checkout cannot be loaded",
        ));
    };
    let urls = hosts::needed_origins(workspace)?;
    if urls.is_empty() {
        return Ok(Finding::skipped("the next build needs none"));
    }
    let troubles = hosts::probe(workspace, &urls, subject.task);
    if troubles.is_empty() {
        return Ok(Finding::ok(format!("{0} of {0} answer", urls.len())));
    }
    let finding = Finding::warning("the next build would wait for these hosts")
        .evidence(troubles.iter().map(|it| &it.problem));
    Ok(finding.advice(troubles.iter().map(|it| &it.advice).dedup().join("; ")))
}
