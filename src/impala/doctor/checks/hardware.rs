//! The processor, memory and disk.

use crate::base::error::Result;
use crate::base::memory;
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::subject::Subject;
use crate::impala::names::{BACKEND_BUILDS, BUILD_FARM, CPU_INFO_CC, IMPALA_BUILD_THREADS};

const GB: u64 = 1 << 30;
/// What one compile of Impala may take, by the reckoning of its own impala-config.sh.
const GB_PER_JOB: u64 = 2;

pub fn cpu(subject: &Subject) -> Result<Finding> {
    let Some(has) = x86_features() else {
        return Ok(Finding::ok(subject.machine.arch));
    };
    let enforced = subject.source(CPU_INFO_CC);
    let wanted = ["SSSE3", "AVX", "AVX2"]
        .into_iter()
        .zip(has)
        .filter(|(name, _)| {
            *name == "SSSE3"
                || enforced.contains(&format!("!CpuInfo::IsSupported(CpuInfo::{name})"))
        });
    let mut present = Vec::new();
    for (name, has) in wanted {
        if !has {
            return Ok(Finding::problem(format!("the processor lacks {name}"))
                .advice("in a virtual machine, pass the host's processor type through"));
        }
        present.push(name);
    }
    Ok(Finding::ok(format!(
        "{} cores, with {}",
        subject.host.cores,
        present.join(", ")
    )))
}

/// Asks the processor: /proc/cpuinfo takes tens of milliseconds on a large machine.
#[cfg(target_arch = "x86_64")]
fn x86_features() -> Option<[bool; 3]> {
    use std::arch::is_x86_feature_detected as has;
    Some([has!("ssse3"), has!("avx"), has!("avx2")])
}

#[cfg(not(target_arch = "x86_64"))]
fn x86_features() -> Option<[bool; 3]> {
    None
}

pub fn memory(subject: &Subject) -> Result<Finding> {
    let Some(bytes) = memory::total(&subject.machine.path("/")) else {
        return Ok(Finding::skipped("/proc/meminfo cannot be read"));
    };
    // The kernel keeps some, so a machine sold with 16 GB shows 15.5.
    let gb = bytes.div_ceil(GB);
    if let Some(wanted) = subject
        .prerequisites()?
        .memory_gb
        .filter(|wanted| gb < *wanted)
    {
        return Ok(Finding::warning(format!(
            "{gb} GB of memory, and this checkout wants {wanted}"
        ))
        .advice("link with less by building with -so, and start only the services that you need"));
    }
    let jobs = subject
        .env()
        .get(IMPALA_BUILD_THREADS)
        .and_then(|jobs| jobs.parse::<u64>().ok());
    let fits = (gb / GB_PER_JOB).max(1);
    let local = subject.env().get(BUILD_FARM).is_none();
    if let Some(jobs) = jobs.filter(|jobs| *jobs > fits && local && subject.script.exists()) {
        return Ok(Finding::warning(format!(
            "{jobs} compiles at once may not fit in {gb} GB of memory"
        ))
        .advice(format!("export IMPALA_BUILD_THREADS={fits}")));
    }
    Ok(Finding::ok(format!("{gb} GB")))
}

pub fn disk(subject: &Subject) -> Result<Finding> {
    let space = rustix::fs::statvfs(&subject.root)?;
    let gb = space.f_bavail.saturating_mul(space.f_frsize) / GB;
    let first_build = subject.prerequisites()?.disk_gb.unwrap_or(0);
    let (wanted, purpose) = match subject.root.join(BACKEND_BUILDS).exists() {
        true => (first_build.div_ceil(10), "a rebuild"),
        false => (first_build, "a first build with tests and data"),
    };
    if gb < wanted {
        return Ok(Finding::warning(format!(
            "{gb} GB of disk is free, and {purpose} may take {wanted}"
        ))
        .advice("free some (`buildall cache prune`), or build with -notests or -so"));
    }
    Ok(Finding::ok(format!("{gb} GB free")))
}
