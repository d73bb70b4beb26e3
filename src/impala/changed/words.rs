//! Splits code and paths into names and words that compare equal across C++, Java and Python.

use crate::base::paths::file_name;

/// The identifiers of three characters or more.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|name| name.len() > 2 && !name.as_bytes()[0].is_ascii_digit())
}

/// One spelling for `FLAGS_mem_limit`, `MEM_LIMIT` and `memLimit`.
pub fn canonical(identifier: &str) -> String {
    let mut name = (identifier.strip_prefix("FLAGS_").unwrap_or(identifier)).to_ascii_lowercase();
    name.retain(|c| c != '_');
    name
}

/// `ORCScanNodes` and `orc-scan-node-test` both give orc, scan and node.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_ascii_alphabetic()) {
        let is_lower = |at: usize| run.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
        let starts_word = |&at: &usize| !is_lower(at) && (is_lower(at - 1) || is_lower(at + 1));
        let mut start = 0;
        for end in (1..run.len()).filter(starts_word).chain([run.len()]) {
            let mut word = run[start..end].to_ascii_lowercase();
            start = end;
            if word.len() > 3 && word.ends_with('s') {
                word.pop();
            }
            if word.len() > 2 && word != "test" {
                words.push(word);
            }
        }
    }
    words
}

/// The file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_language_gives_the_same_words() {
        for name in ["ORCScanNodes", "orc-scan-node-test", "test_orc_scan_node"] {
            assert_eq!(words(name), ["orc", "scan", "node"]);
        }
        assert_eq!(words("查询 a é2Parquet"), ["parquet"]);
        assert_eq!(canonical("FLAGS_mem_limit"), canonical("memLimit"));
    }
}
