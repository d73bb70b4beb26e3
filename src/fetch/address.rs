//! The address of a mirror, as people type it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::secret;

/// An `http`, `https` or `file` URL of a directory; an absolute path stands for the last.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address(Url);

impl Address {
    /// With one trailing slash.
    pub fn root(&self) -> Url {
        self.with_path(self.0.path())
    }

    /// The root of a Python index, which is above `simple`.
    pub fn index_root(&self) -> Url {
        let path = self.0.path();
        self.with_path(path.strip_suffix("/simple").unwrap_or(path))
    }

    pub fn subdirectory(&self, name: &str) -> Url {
        self.with_path(&format!("{}{name}", self.root().path()))
    }

    fn with_path(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/", path.trim_end_matches('/')));
        url
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        secret::register_urls(text);
        let parsed = match text.starts_with('/') {
            true => Url::from_file_path(text).ok(),
            false => Url::parse(text).ok(),
        };
        let usable = |url: &Url| match url.scheme() {
            "http" | "https" => url.query().is_none() && url.fragment().is_none(),
            scheme => scheme == "file" && url.host().is_none(),
        };
        let mut url = parsed.filter(usable).ok_or_else(|| {
            let forms = "https://HOST/PATH, http://HOST/PATH, file:///PATH or an absolute path";
            format!(
                "{:?} is not the address of a mirror; write {forms}",
                secret::scrub(text)
            )
        })?;
        let path = url.path().trim_end_matches('/').to_string();
        url.set_path(&path);
        Ok(Address(url))
    }
}

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Address> for String {
    fn from(address: Address) -> String {
        address.0.as_str().trim_end_matches('/').into()
    }
}
