//! The Maven on PATH, against the release that the checkout pins.

use url::Url;

use crate::base::error::Result;
use crate::engine::process::Command;
use crate::fetch::cache::Artifact;
use crate::fetch::checksum::Digest;
use crate::impala::doctor::change::{Change, Tarball, User};
use crate::impala::doctor::finding::Finding;
use crate::impala::doctor::script::{leading_number, version};
use crate::impala::doctor::subject::Subject;
use crate::impala::names::IMPALA_TOOLCHAIN_HOST;
use crate::impala::settings::mirrors::MirrorKind;

const LINK: &str = "/usr/local/bin/mvn";

pub fn check(subject: &Subject) -> Result<Finding> {
    let script = &subject.script;
    let wanted = script
        .number_after("MVN_VERSION=\"")
        .or_else(|| script.number_after("apache-maven-"));
    let Some(mvn) = subject.env().which("mvn") else {
        return mend(subject, wanted, Finding::problem("there is no mvn on PATH"));
    };
    let answer = subject.read(Command::new(&mvn).args(["-B", "-v"]))?;
    let found = answer
        .split("Apache Maven ")
        .nth(1)
        .and_then(leading_number)
        .unwrap_or("of unknown version");
    let message = format!("Maven {found} at {}", mvn.display());
    match wanted {
        Some(pinned) if version(found) < version(pinned) => mend(
            subject,
            wanted,
            Finding::warning(format!("{message} is older than this checkout's {pinned}")),
        ),
        _ => Ok(Finding::ok(message)),
    }
}

fn mend(subject: &Subject, wanted: Option<&str>, finding: Finding) -> Result<Finding> {
    let Some((wanted, tarball)) =
        wanted.and_then(|wanted| Some((wanted, tarball(subject, wanted)?)))
    else {
        return Ok(finding.changes(subject.install("maven", "maven")));
    };
    let home = format!("/usr/local/apache-maven-{wanted}");
    let mvn = format!("{home}/bin/mvn");
    if subject
        .machine
        .path(LINK)
        .read_link()
        .is_ok_and(|target| target.as_os_str() == &*mvn)
        && subject.machine.path(&mvn).exists()
    {
        return Ok(finding.advice(format!(
            "{LINK} is {wanted}: put /usr/local/bin first on PATH"
        )));
    }
    if tarball.artifact.sources.is_empty() {
        return Ok(finding.advice(
            "`mirrors.origin` is off; name a source with `buildall config set mirrors.maven URL`",
        ));
    }
    Ok(finding.changes([
        Change::Unpack(tarball),
        // The archive has no entries for some of its directories, which then follow the umask.
        User::Root.runs(["chmod", "-R", "a+rX", &home]),
        User::Root.runs(["ln", "-sfn", &mvn, LINK]),
    ]))
}

/// `None` unless the script gives both an address and a checksum.
fn tarball(subject: &Subject, wanted: &str) -> Option<Tarball> {
    let words = || subject.script.code().flat_map(split);
    let is_sha512 =
        |word: &&str| word.len() == 128 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let lines = subject
        .script
        .code()
        .filter(|line| line.contains("apache-maven-"));
    let sha512 = lines.flat_map(split).find(is_sha512)?;

    let origin = words().find(|word| word.contains("://") && word.contains("apache-maven-"))?;
    let default_host = words().find_map(|word| {
        word.strip_prefix("${IMPALA_TOOLCHAIN_HOST:=")?
            .strip_suffix('}')
    });
    let host = subject
        .env()
        .get(IMPALA_TOOLCHAIN_HOST)
        .or(default_host)
        .unwrap_or_default();
    let on_toolchain_host = origin.contains("${IMPALA_TOOLCHAIN_HOST}");
    let origin = origin
        .replace("${MVN_VERSION}", wanted)
        .replace("${IMPALA_TOOLCHAIN_HOST}", host);
    let origin: Url = origin.parse().ok()?;

    let name = format!("apache-maven-{wanted}-bin.tar.gz");
    let major = wanted.split('.').next()?;
    let mut paths = vec![
        (
            MirrorKind::Maven,
            format!("org/apache/maven/apache-maven/{wanted}/{name}"),
        ),
        (
            MirrorKind::Apache,
            format!("maven/maven-{major}/{wanted}/binaries/{name}"),
        ),
    ];
    paths.extend(on_toolchain_host.then(|| (MirrorKind::Toolchain, origin.path()[1..].to_owned())));
    let mirrors = &subject.settings.mirrors;
    let mut sources = Vec::new();
    for (kind, path) in paths {
        let roots = mirrors.urls(kind);
        sources.extend(roots.iter().filter_map(|root| root.join(&path).ok()));
    }
    sources.extend(mirrors.origin.then(|| origin.clone()));
    let artifact = Artifact {
        name,
        origin: origin.into(),
        sources,
        expected: Digest::parse("sha512", sha512),
        may_be_split: false,
        package: None,
    };
    let into = "/usr/local".into();
    Some(Tarball { artifact, into })
}

fn split(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '"', '\''])
}
