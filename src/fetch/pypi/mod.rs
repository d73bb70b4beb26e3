//! Python package indexes, requirement files and source distributions.

mod page;
pub mod requirements;
pub mod sdist;

use url::Url;

pub use self::page::Link;
use self::requirements::Requirement;
use super::fault::Fault;
use super::net::Client;
use crate::base::error::Result;
use crate::base::secret;
use crate::engine::task::Task;

/// The sdist for `requirement` on the index page at `address`.
pub fn look_up(
    client: &Client,
    address: &Url,
    requirement: &Requirement,
    task: &Task,
) -> Result<Link, Fault> {
    let page = client.page(address, page::MAX_PAGE_BYTES, task)?;
    let mut link = page::pick(&String::from_utf8_lossy(&page.body), &page.url, requirement)
        .ok_or_else(|| {
            Fault::Content(format!("lists no sdist of version {}", requirement.version))
        })?;
    // An absolute link or redirect drops the login that the index's address holds.
    if link.url.origin() == address.origin() && !secret::has_login(&link.url) {
        link.url = secret::with_login(&link.url, address.username(), address.password());
    }
    Ok(link)
}

/// A page of a simple index that holds these links.
pub fn index_page(links: &str) -> String {
    format!("<!DOCTYPE html>\n<html><body>\n{links}</body></html>\n")
}

pub fn page_of(index: &Url, requirement: &Requirement) -> Result<Url> {
    Ok(index.join(&format!("simple/{}/", requirement.project))?)
}

/// Makes the property tests of the parsers repeatable.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(503),
        failure_persistence: None,
        ..Default::default()
    }
}
