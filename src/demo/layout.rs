//! Writes the embedded sample out as a git checkout.

use std::io::{ErrorKind, Write};
use std::path::Path;

use fs_err::os::unix::fs::OpenOptionsExt;

use crate::base::error::{Error, Result};
use crate::base::files;

/// Marks a directory as one that the demo made. It holds the layout's version.
const MARKER: &str = ".buildall-sample";
const VERSION: &str = "1\n";

struct File {
    path: &'static str,
    /// Before the umask.
    mode: u32,
    content: &'static [u8],
}

impl File {
    /// All samples install their modules in the user's Maven repository, so each has its own group.
    fn content_for(&self, number: u16) -> Vec<u8> {
        if !self.path.ends_with("/pom.xml") {
            return self.content.to_vec();
        }
        let group = format!("<groupId>buildall-sample.{number}<");
        let pom = String::from_utf8_lossy(self.content);
        pom.replace("<groupId>sample<", &group).into_bytes()
    }
}

const FILES: &[File] = include!(concat!(env!("OUT_DIR"), "/sample.rs"));

/// Refuses a directory that holds anything but a sample, or in which one could not be built.
pub fn check(root: &Path) -> Result<()> {
    let shown = root.display();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "/._-+".contains(c);
    if let Some(odd) = shown.to_string().chars().find(|&c| !is_plain(c)) {
        return Err(Error::usage(format!("the path {shown} has {odd:?} in it"))
            .hint("CMake, Maven and Hadoop each trip on some; use letters, digits and . _ - +"));
    }
    let is_empty = match fs_err::read_dir(root) {
        Ok(mut entries) => entries.next().is_none(),
        Err(error) if error.kind() == ErrorKind::NotFound => true,
        Err(error) => return Err(Error::usage(error).hint("name a new or empty directory")),
    };
    if is_empty || files::read_text(&root.join(MARKER))?.as_deref() == Some(VERSION) {
        return Ok(());
    }
    Err(
        Error::usage(format!("{shown} is not empty, and is not a sample"))
            .hint("name a new or empty directory"),
    )
}

/// Writes the files that are missing, so that edits to an earlier sample are kept. No other sample
/// on the machine has the same `number`.
pub fn write(root: &Path, number: u16) -> Result<()> {
    files::write_atomic(&root.join(MARKER), VERSION)?;
    for file in FILES {
        let path = root.join(file.path);
        fs_err::create_dir_all(path.parent().unwrap_or(root))?;
        let mut options = fs_err::OpenOptions::new();
        match options
            .write(true)
            .create_new(true)
            .mode(file.mode)
            .open(path)
        {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            created => created?.write_all(&file.content_for(number))?,
        }
    }
    Ok(())
}
