//! The addresses that a shell script passes to wget or curl, read from its text.

use std::collections::BTreeMap;

use regex::{Captures, regex};

/// The `https` addresses that `script` downloads. `outside` gives the variables that it inherits.
///
/// It follows plain assignments, defaults, and `if [[ $NAME == word ]]`. An address that depends
/// on anything else is left out.
pub fn urls<'a>(script: &str, outside: impl Fn(&str) -> Option<&'a str>) -> Vec<String> {
    let script = script.replace("\r\n", "\n").replace("\\\n", "");
    let mut own = BTreeMap::<&str, Option<String>>::new();
    let (mut urls, mut is_skipping) = (Vec::new(), false);
    for line in script.lines().map(str::trim) {
        let value = |name: &str| match own.get(name) {
            Some(value) => value.clone(),
            None => outside(name).map(str::to_owned),
        };
        let words: Vec<&str> = line.split_whitespace().collect();
        match words[..] {
            ["if" | "elif", "[[", left, "==", right, "]];", "then"] => {
                let sides = expand(left, value).zip(expand(right, value));
                is_skipping = sides.is_some_and(|(left, right)| left != right);
            }
            ["else" | "fi" | "fi;"] => is_skipping = false,
            _ if is_skipping => {}
            ["wget" | "curl", ..] => {
                let words = words.iter().filter_map(|word| expand(word, value));
                urls.extend(words.filter(|word| word.starts_with("https://")));
            }
            [":", default] => {
                let default = default
                    .strip_prefix("${")
                    .and_then(|it| it.strip_suffix('}'));
                if let Some((name, text)) = default.and_then(|it| it.split_once(":=")) {
                    own.insert(name, value(name).or_else(|| expand(text, value)));
                }
            }
            [assignment] | ["export", assignment] => {
                if let Some((name, text)) = assignment.split_once('=') {
                    own.insert(name, expand(text, value));
                }
            }
            _ => {}
        }
    }
    urls
}

/// `word` without its quotes and with its variables filled in, if all of them are known.
fn expand(word: &str, value: impl Fn(&str) -> Option<String>) -> Option<String> {
    let variable = regex!(r"(?-u)\$\{(\w+)\}|\$(\w+)");
    let text = variable.replace_all(word, |found: &Captures| {
        value(found.extract::<1>().1[0]).unwrap_or_else(|| "$".into())
    });
    (!text.contains(['$', '`'])).then(|| text.replace(['"', '\''], ""))
}
