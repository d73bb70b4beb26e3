//! The `[mirrors]` section, and the presets that fill it in.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::error::{Error, Result, nearest};
use crate::base::secret;

/// Where downloads come from. A list beside a preset replaces that preset's list.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mirrors {
    /// A name from `buildall mirror list`, `none`, or the address or directory of a mirror that
    /// `buildall mirror sync` wrote.
    pub preset: Option<Preset>,
    /// Stand-ins for `https://$IMPALA_TOOLCHAIN_HOST`, tried in order. The first also serves as
    /// Maven's `impala.cdp.repo`.
    pub toolchain: Vec<Address>,
    /// Mirrors of Apache's releases, tried in order.
    pub apache: Vec<Address>,
    /// Python indexes, with or without `/simple`, tried in order. pip gets the first.
    pub pypi: Vec<Address>,
    /// Maven repositories. Maven gets the first.
    pub maven: Vec<Address>,
    /// The repositories that the Maven mirror stands for, as in Maven's `mirrorOf`. The default is
    /// `central`, or `*` for a mirror that `buildall mirror sync` wrote.
    pub maven_mirror_of: Option<String>,
    /// Whether to try the original host after the mirrors.
    pub origin: bool,
}

impl Default for Mirrors {
    fn default() -> Self {
        Mirrors {
            preset: None,
            toolchain: Vec::new(),
            apache: Vec::new(),
            pypi: Vec::new(),
            maven: Vec::new(),
            maven_mirror_of: None,
            origin: true,
        }
    }
}

impl Mirrors {
    /// The roots of the mirrors of one kind, in order, each ending in a slash.
    pub fn urls(&self, kind: Kind) -> Vec<Url> {
        let addresses = match kind {
            Kind::Toolchain => &self.toolchain,
            Kind::Apache => &self.apache,
            Kind::Pypi => &self.pypi,
            Kind::Maven => &self.maven,
        };
        addresses.iter().map(|address| address.root(kind)).collect()
    }

    pub fn maven_mirror_of(&self) -> &str {
        let synced = |preset: &Preset| match preset {
            Preset::Synced(address) => self.urls(Kind::Maven) == [address.part(Kind::Maven)],
            _ => false,
        };
        match self.maven_mirror_of.as_deref().map(str::trim) {
            Some(pattern) if !pattern.is_empty() => pattern,
            _ if self.preset.as_ref().is_some_and(synced) => "*",
            _ => "central",
        }
    }
}

/// The four kinds of download.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Toolchain,
    Apache,
    Pypi,
    Maven,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::Toolchain, Kind::Apache, Kind::Pypi, Kind::Maven];

    /// Its key in the settings, and its directory in a synced mirror.
    pub fn name(self) -> &'static str {
        match self {
            Kind::Toolchain => "toolchain",
            Kind::Apache => "apache",
            Kind::Pypi => "pypi",
            Kind::Maven => "maven",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An `http`, `https` or `file` URL of a directory; an absolute path stands for the last.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address(Url);

impl Address {
    /// With one trailing slash; for a Python index, above `simple`.
    pub fn root(&self, kind: Kind) -> Url {
        let path = self.0.path();
        let above = path.strip_suffix("/simple").filter(|_| kind == Kind::Pypi);
        let mut root = self.0.clone();
        root.set_path(&format!("{}/", above.unwrap_or(path).trim_end_matches('/')));
        root
    }

    /// The directory for one kind in the synced mirror at this address.
    fn part(&self, kind: Kind) -> Url {
        let mut part = self.0.clone();
        part.set_path(&format!("{}/{kind}/", self.0.path().trim_end_matches('/')));
        part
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

/// One choice for all four kinds.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "String", into = "String")]
pub enum Preset {
    /// Lets a later layer of settings undo an earlier one's choice.
    None,
    Public(&'static Public),
    Synced(Address),
}

/// The text of a preset: a settings file with a `[mirrors]` section, which becomes a layer.
pub fn preset(name: &str) -> Result<&'static str> {
    Ok(match name.parse().map_err(Error::usage)? {
        Preset::None => "",
        Preset::Public(public) => public.text,
        Preset::Synced(address) => {
            let list = |kind| {
                format!(
                    "{kind} = [{}]",
                    toml::Value::from(address.part(kind).as_str())
                )
            };
            format!("[mirrors]\n{}", Kind::ALL.map(list).join("\n")).leak()
        }
    })
}

impl FromStr for Preset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains('/') {
            return text.parse().map(Preset::Synced);
        }
        let name = text.trim().to_lowercase();
        if name == "none" || name.is_empty() {
            return Ok(Preset::None);
        }
        if let Some(public) = PUBLIC.iter().find(|public| public.name == name) {
            return Ok(Preset::Public(public));
        }
        let names = PUBLIC.map(|public| public.name);
        let advice = match nearest(&name, names) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!(
                "choose {}, none, or the address of a mirror",
                names.join(", ")
            ),
        };
        Err(format!("there is no mirror preset `{text}`; {advice}"))
    }
}

impl TryFrom<String> for Preset {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Preset> for String {
    fn from(preset: Preset) -> String {
        match preset {
            Preset::None => "none".into(),
            Preset::Public(public) => public.name.into(),
            Preset::Synced(address) => address.into(),
        }
    }
}

/// A file in `mirrors/`.
#[derive(Clone, Copy, Debug)]
pub struct Public {
    pub name: &'static str,
    pub text: &'static str,
}

impl Public {
    /// The comment that opens the file.
    pub fn description(&self) -> &'static str {
        self.text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches("# ")
    }
}

macro_rules! embed {
    ($($name:literal),*) => {
        [$(Public { name: $name, text: include_str!(concat!("../../mirrors/", $name, ".toml")) }),*]
    };
}

pub static PUBLIC: [Public; 6] =
    embed!("china", "aliyun", "huaweicloud", "tencent", "tuna", "ustc");
