//! Filling the cache from the network.

use std::path::PathBuf;

use url::Url;

use super::cache::{Cache, CacheMiss, Delivery, REPACKED};
use super::checksum::{Digest, sha256_of};
use super::fault::Fault;
use super::net::{Client, Download};
use super::split;
use crate::base::error::Result;
use crate::base::secret::SafeUrl;
use crate::engine::task::Task;

/// The cache in `dir`, which downloads what it lacks with `client`.
pub fn cache(dir: PathBuf, client: Client) -> Cache {
    Cache::new(
        dir,
        Box::new(move |miss, task| download(&client, miss, task)),
    )
}

fn download(client: &Client, miss: CacheMiss, task: &Task) -> Result<Delivery> {
    let (artifact, dir) = (miss.artifact, miss.dir);
    let meter = task.meter(&artifact.name, None);
    let mut attempt = |url: &Url| {
        std::fs::create_dir_all(dir).map_err(|error| Fault::disk(dir, error))?;
        let partial = dir.join(&sha256_of(SafeUrl(url).to_string())[..16]);
        let download = Download {
            url,
            partial: &partial,
            checksummed: !miss.required.is_empty(),
            meter: &meter,
            task,
        };
        let mut repacked = false;
        let sums = match download.run(client, &mut *miss.check) {
            // Object stores answer 403 for a key that they do not have.
            Err(fault)
                if artifact.may_be_split && (fault.is_missing() || fault.status() == Some(403)) =>
            {
                let index = split::read_index(client, url, task)?.ok_or(fault)?;
                repacked = index.repacked && !artifact.origin.contains(REPACKED);
                let theirs = Digest::sha256(&index.whole.sha256);
                if repacked && let Some((_, whose)) = miss.required.iter().find(|it| it.0 != theirs)
                {
                    let remedy = (artifact.accept_repacked()).map_or_else(String::new, |it| {
                        format!("; to take it all the same, run {it}")
                    });
                    return Err(Fault::Content(format!(
                        "it was repacked, and the original's checksum is {whose}{remedy}"
                    )));
                }
                (miss.check)(&mut split::join(client, &download, &index)?)?
            }
            outcome => outcome?,
        };
        let url = SafeUrl(url);
        task.log(format!("downloaded {url} (SHA-256 {})", sums.sha256));
        if repacked {
            task.note(format!(
                "{} is a repacked copy, not the original",
                artifact.name
            ));
        }
        Ok(Delivery {
            path: partial,
            sums,
            repacked,
        })
    };
    client.first_of(&artifact.name, &artifact.sources, task, |url| {
        attempt(url).inspect_err(|fault: &Fault| task.log(format!("{}: {fault}", SafeUrl(url))))
    })
}
