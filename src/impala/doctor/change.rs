//! A change to the machine, as data: it is shown before it is made.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use crate::base::error::Result;
use crate::base::secret::scrub;
use crate::engine::process::Command;
use crate::fetch::cache::Artifact;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum User {
    Me,
    Root,
    Postgres,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Run(User, Command),
    Edit(User, Edit),
    /// Download as the user, unpack as root.
    Unpack(Tarball),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub path: PathBuf,
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tarball {
    pub artifact: Artifact,
    pub into: PathBuf,
}

impl User {
    pub fn runs(self, argv: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>) -> Change {
        Change::Run(self, Command::default().args(argv))
    }

    /// The change that `rewrite` makes to a file's text, if it makes any.
    pub fn edits(
        self,
        path: &Path,
        rewrite: impl FnOnce(&str) -> String,
    ) -> Result<Option<Change>> {
        let before = current_text(path)?;
        let text = before.as_deref().unwrap_or_default();
        let after = rewrite(text);
        Ok((after != text).then(|| {
            Change::Edit(
                self,
                Edit {
                    path: path.to_owned(),
                    before,
                    after,
                },
            )
        }))
    }

    fn prefix(self) -> &'static str {
        match self {
            User::Me => "",
            User::Root => "sudo ",
            User::Postgres => "sudo -u postgres ",
        }
    }
}

/// A file exactly as it is: an edit must keep every byte that it does not mean to change.
pub fn current_text(path: &Path) -> Result<Option<String>> {
    match fs_err::read_to_string(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// `text` with `addition` at its end, unless it is there already.
pub fn with_lines(text: &str, addition: &str) -> String {
    if format!("\n{text}\n").contains(&format!("\n{addition}\n")) {
        return text.to_owned();
    }
    let separator = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    format!("{text}{separator}{addition}\n")
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Change::Run(user, command) => write!(f, "{}{command}", user.prefix()),
            Change::Edit(
                user,
                Edit {
                    path,
                    before,
                    after,
                },
            ) => {
                let verb = if before.is_some() { "edit" } else { "create" };
                let how = if *user == User::Me { "" } else { ", as root" };
                write!(f, "{verb} {}{how}:", path.display())?;
                let before = before.as_deref().unwrap_or_default();
                for (sign, this, other) in [('-', before, after.as_str()), ('+', after, before)] {
                    for line in this
                        .lines()
                        .filter(|line| other.lines().all(|each| each != *line))
                    {
                        write!(f, "\n  {sign} {line}")?;
                    }
                }
                Ok(())
            }
            Change::Unpack(Tarball { artifact, into }) => {
                let (name, into) = (&artifact.name, into.display());
                write!(
                    f,
                    "download {name}, check its SHA-512 and unpack it in {into} as root"
                )?;
                let mut sources = artifact.sources.iter();
                sources.try_for_each(|url| write!(f, "\n  from {}", scrub(url.as_str())))
            }
        }
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
