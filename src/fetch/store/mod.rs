//! What has been downloaded: the cache, checksums, unpacking, and installing by rename.

mod cache;
mod digest;
mod entry;
mod gzip;
mod lock;
pub mod manifest;
mod package;
pub mod shelf;
pub mod split;
mod tree;
mod unpack;
pub mod upkeep;

pub use cache::{Cache, Cached, Want};
pub use digest::{Digest, is_sha256, sha256_and_sha1, sha256_of};
pub use gzip::Gunzip;
pub use package::{Package, Sharing};

/// Reads `500MB` or `2 GiB` as a number of bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let refusal = || format!("`{text}` is not a size such as 500MB or 20GiB");
    let unit_at = text.find(char::is_alphabetic).unwrap_or(text.len());
    let number: f64 = text[..unit_at].trim().parse().map_err(|_| refusal())?;
    let unit: u64 = match text[unit_at..].trim().to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "tb" => 1_000_000_000_000,
        "k" | "kib" => 1 << 10,
        "m" | "mib" => 1 << 20,
        "g" | "gib" => 1 << 30,
        "t" | "tib" => 1 << 40,
        _ => return Err(refusal()),
    };
    if number < 0.0 {
        return Err(refusal());
    }
    Ok((number * unit as f64) as u64)
}
