//! Dependency data under make: the compiler's `.d` files, or CMake's own lists.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::compile_commands::Unit;
use super::includes::{FileId, Includes};
use super::target_dirs;
use crate::base::error::Result;
use crate::base::files::read_if_present;
use crate::base::paths::resolve;

type Lists = HashMap<PathBuf, Vec<FileId>>;

pub fn read(root: &Path, units: &[Unit]) -> Result<Includes> {
    let mut includes = Includes::default();
    let mut targets: HashMap<&Path, Lists> = HashMap::new();
    for (index, unit) in units.iter().enumerate() {
        // The `.d` file comes first: CMake copies it into its list only at the next build.
        let inputs = if let Some(text) = read_if_present(&unit.object.with_added_extension("d"))? {
            let intern = |word: Cow<[u8]>| includes.intern(&unit.directory, &word);
            Some(prerequisites(&text).map(intern).collect())
        } else if let Some(target) = target_dirs::containing(&unit.object) {
            if !targets.contains_key(target) {
                targets.insert(target, read_lists(root, target, &mut includes)?);
            }
            (targets.get_mut(target)).and_then(|lists| lists.remove(&unit.object))
        } else {
            None
        };
        if let Some(inputs) = inputs {
            includes.record(index, unit, inputs);
        }
    }
    Ok(includes)
}

/// Both of CMake's lists hold an object on a line, then its inputs on indented lines.
/// `depend.internal` is from its own scanner, the only kind before CMake 3.20.
fn read_lists(root: &Path, target: &Path, includes: &mut Includes) -> Result<Lists> {
    let mut lists = Lists::new();
    for name in ["depend.internal", "compiler_depend.internal"] {
        let text = read_if_present(&target.join(name))?.unwrap_or_default();
        let mut inputs: Option<&mut Vec<FileId>> = None;
        for line in text.split(|byte| *byte == b'\n') {
            match line {
                [] | [b'#', ..] => {}
                [b' ', input @ ..] => {
                    if let Some(inputs) = &mut inputs {
                        inputs.push(includes.intern(root, input));
                    }
                }
                object => {
                    let object = resolve(root, Path::new(OsStr::from_bytes(object)));
                    inputs = Some(lists.entry(object).insert_entry(Vec::new()).into_mut());
                }
            }
        }
    }
    Ok(lists)
}

/// The words after the colon in the first rule of a depfile.
fn prerequisites(mut rest: &[u8]) -> impl Iterator<Item = Cow<'_, [u8]>> {
    std::iter::from_fn(move || next_word(&mut rest))
        .skip_while(|word| !word.ends_with(b":"))
        .skip(1)
}

/// `None` at the end of the rule.
fn next_word<'a>(rest: &mut &'a [u8]) -> Option<Cow<'a, [u8]>> {
    loop {
        match *rest {
            [b' ', tail @ ..] | [b'\\', b'\n', tail @ ..] => *rest = tail,
            [] | [b'\n', ..] => return None,
            _ => break,
        }
    }
    let end = memchr::memchr2(b' ', b'\n', rest).unwrap_or(rest.len());
    let (plain, tail) = rest.split_at(end);
    if memchr::memchr2(b'\\', b'$', plain).is_none() {
        *rest = tail;
        return Some(Cow::Borrowed(plain));
    }
    let mut word = Vec::new();
    loop {
        match *rest {
            [] | [b' ' | b'\n', ..] | [b'\\', b'\n', ..] => return Some(Cow::Owned(word)),
            [b'\\', byte @ (b' ' | b'#'), tail @ ..]
            | [b'$', byte @ b'$', tail @ ..]
            | [byte, tail @ ..] => {
                word.push(*byte);
                *rest = tail;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<String> {
        prerequisites(text.as_bytes())
            .map(|word| String::from_utf8_lossy(&word).into_owned())
            .collect()
    }

    #[test]
    fn escapes_are_undone() {
        let text = "a\\ b.o: \\\n a.cc /in\\ c/x$$\\#.h\\\n  back\\slash.h\n";
        assert_eq!(words(text), ["a.cc", "/in c/x$#.h", "back\\slash.h"]);
    }

    #[test]
    fn phony_rules_are_not_prerequisites() {
        assert_eq!(words("a.o: a.cc a.h\n\na.h:\n"), ["a.cc", "a.h"]);
    }

    #[test]
    fn a_file_cut_anywhere_gives_a_prefix() {
        let text = "a.o: a.cc \\\n b\\ c.h d$$.h\n";
        for end in 0..text.len() {
            assert!(words(&text[..end]).len() <= 3);
        }
    }
}
