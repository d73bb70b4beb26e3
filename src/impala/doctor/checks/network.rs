//! The minicluster's ports, and the mirrors.

use crate::base::error::Result;
use crate::impala::cluster;
use crate::impala::deps::probe;
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::subject::Subject;

pub fn ports(subject: &Subject) -> Result<Finding> {
    let Ok(workspace) = subject.workspace else {
        return Ok(Finding::skipped(
            "not known until the checkout can be loaded",
        ));
    };
    let taken = cluster::taken_ports(&cluster::Table::of(workspace)?);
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
    Ok(finding.evidence(failures).advice(
        "`buildall config` shows where they are set, and `buildall mirror test` ranks them",
    ))
}
