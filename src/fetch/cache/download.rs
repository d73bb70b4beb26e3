//! Filling the cache from the network.

use std::path::{Path, PathBuf};

use url::Url;

use super::check::{Check, Consumer};
use super::{Artifact, REPACKED};
use crate::base::error::Result;
use crate::base::secret::SafeUrl;
use crate::engine::task::Task;
use crate::fetch::checksum::{Digest, Sums, sha256_of};
use crate::fetch::fault::Fault;
use crate::fetch::net::{Client, Download};
use crate::fetch::split;

pub struct Delivery {
    pub path: PathBuf,
    pub sums: Sums,
    pub repacked: bool,
}

/// Downloads into `dir`, using what an earlier try left there, and gives `consume` the checked bytes.
pub fn download(
    client: &Client,
    artifact: &Artifact,
    dir: &Path,
    check: &Check,
    consume: Consumer,
    task: &Task,
) -> Result<Delivery> {
    let meter = task.meter(&artifact.name, None);
    let mut attempt = |url: &Url| {
        std::fs::create_dir_all(dir).map_err(|error| Fault::disk(dir, error))?;
        let partial = dir.join(&sha256_of(SafeUrl(url).to_string())[..16]);
        let download = Download {
            url,
            partial: &partial,
            checksummed: !check.required.is_empty(),
            meter: &meter,
            task,
        };
        let mut repacked = false;
        let sums = match download.run(client, |file| check.read(file, consume)) {
            Err(fault) if artifact.may_be_split && fault.may_be_missing() => {
                let index = split::read_index(client, url, task)?.ok_or(fault)?;
                repacked = index.repacked && !artifact.origin.contains(REPACKED);
                let theirs = Digest::sha256(&index.whole.sha256);
                if repacked
                    && let Some((_, whose)) = check.required.iter().find(|it| it.0 != theirs)
                {
                    let remedy = (artifact.accept_repacked()).map_or_else(String::new, |it| {
                        format!("; to take it all the same, run {it}")
                    });
                    return Err(Fault::Content(format!(
                        "it was repacked, and the original's checksum is {whose}{remedy}"
                    )));
                }
                check.read(&mut split::join(client, &download, &index)?, consume)?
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
