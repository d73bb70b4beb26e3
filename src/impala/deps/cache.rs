//! The cache, as this checkout's settings and pins have it.

use url::Url;

use super::advice::Advisor;
use super::toolchain_file::ToolchainFile;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::fetch::cache::Cache;
use crate::fetch::net::Client;
use crate::impala::settings::Settings;
use crate::impala::workspace::Workspace;

pub fn open(workspace: &Workspace) -> Result<Cache> {
    let (advisor, settings) = (Advisor::new(workspace), &workspace.settings);
    let advice = Box::new(move |url: &Url| advisor.advice(url));
    let client = Client::with_advice(&workspace.host, &settings.network, Some(advice));
    let mut cache = Cache::new(settings.cache.path(&workspace.host), client);
    cache.pins = ToolchainFile::of_checkout(&workspace.checkout.root)?.checksums;
    cache.locked = workspace.settings.locked;
    Ok(cache)
}

/// For files that belong to no checkout.
pub fn without_pins(host: &Host, settings: &Settings) -> Cache {
    Cache::new(
        settings.cache.path(host),
        Client::new(host, &settings.network),
    )
}
