//! Embeds sample/ in the binary, for `buildall demo`.

use std::error::Error;
use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=sample");
    let mut table = String::from("&[\n");
    for file in files_under(Path::new("sample"))? {
        let source = file.to_str().ok_or("a name in sample/ is not UTF-8")?;
        // A real dotfile would act on this repository, and `cargo package` may leave it out.
        let path = source["sample/".len()..].replace("dot-", ".");
        let mode = match file.metadata()?.permissions().mode() & 0o100 {
            0 => "0o666",
            _ => "0o777",
        };
        let content =
            format!(r#"include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {source:?}))"#);
        writeln!(
            table,
            "File {{ path: {path:?}, mode: {mode}, content: {content} }},"
        )?;
    }
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("sample.rs"),
        table + "]",
    )?;
    Ok(())
}

/// Sorted, and without the caches that linters and Python leave behind.
fn files_under(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_name() == "__pycache__" || entry.file_name().as_encoded_bytes()[0] == b'.' {
            continue;
        }
        if entry.file_type()?.is_dir() {
            files.extend(files_under(&entry.path())?);
        } else {
            files.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
