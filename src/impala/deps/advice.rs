//! The one command that helps when a host cannot be reached or is too slow.

use url::Url;

use crate::impala::names::{APACHE_MIRROR, IMPALA_TOOLCHAIN_HOST};
use crate::impala::settings::mirrors::{MirrorKind, Mirrors};
use crate::impala::workspace::Workspace;

const IMPORT: &str = "no public mirror has these files: take a colleague's archives with \
    `buildall cache import DIR`, or name your team's mirror with `buildall mirror use URL`";

pub struct Advisor {
    mirrors: Mirrors,
    toolchain_host: String,
    apache_mirror: Option<Url>,
}

impl Advisor {
    pub fn new(workspace: &Workspace) -> Advisor {
        let variable = |name| workspace.checkout.var(name).unwrap_or_default();
        Advisor {
            mirrors: workspace.settings.mirrors.clone(),
            toolchain_host: variable(IMPALA_TOOLCHAIN_HOST).to_owned(),
            apache_mirror: variable(APACHE_MIRROR).parse().ok(),
        }
    }

    pub fn advice(&self, url: &Url) -> String {
        let holds_url =
            |root: &Url| root.origin() == url.origin() && url.path().starts_with(root.path());
        let mut kinds = MirrorKind::ALL.into_iter();
        if let Some(kind) = kinds.find(|kind| self.mirrors.urls(*kind).iter().any(holds_url)) {
            return for_mirror(kind);
        }
        let host = url.authority().rsplit('@').next().unwrap_or_default();
        let is_apache = host.ends_with("apache.org")
            || self
                .apache_mirror
                .as_ref()
                .is_some_and(|it| it.origin() == url.origin());
        let is_python = ["/simple/", "/packages/"]
            .iter()
            .any(|it| url.path().contains(it));
        let is_maven = url.path().contains("/maven2/");
        if self.toolchain_host.split('/').next() == Some(host)
            || !(is_apache || is_python || is_maven)
        {
            IMPORT.into()
        } else if self.mirrors.preset.is_none() {
            "in China, `buildall mirror use china` chooses mirrors near you".into()
        } else {
            "`buildall mirror test` shows whether your mirrors have what this checkout needs".into()
        }
    }
}

pub fn for_mirror(kind: MirrorKind) -> String {
    format!("name another mirror with `buildall config set mirrors.{kind} URL`")
}
