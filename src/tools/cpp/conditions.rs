//! The `#if` lines that are open at a point of a file. Most are left undecided, and then all of their
//! branches count.

use std::collections::BTreeSet;

use super::lexer::Token::{self, Literal, Name, Punct};

const OTHER_PLATFORMS: [&str; 6] = [
    "_MSC_VER",
    "_WIN32",
    "WIN32",
    "COMPILER_MSVC",
    "__APPLE__",
    "SWIG",
];

pub struct Conditions<'a> {
    /// The macros that every command line defines.
    defined: &'a BTreeSet<String>,
    open: Vec<Condition>,
}

struct Condition {
    is_dead: bool,
    /// One of its branches is known to be the one.
    is_decided: bool,
    /// How many braces were open before it.
    depth: isize,
    /// An earlier branch has opened or closed a brace for all of its branches.
    ignores_braces: bool,
}

impl<'a> Conditions<'a> {
    pub fn new(defined: &'a BTreeSet<String>) -> Self {
        let open = Vec::new();
        Conditions { defined, open }
    }

    pub fn is_dead(&self) -> bool {
        self.open.iter().any(|it| it.is_dead)
    }

    pub fn ignores_braces(&self) -> bool {
        self.open.iter().any(|it| it.ignores_braces)
    }

    pub fn read(&mut self, line: &str, words: &[Token], depth: isize) {
        let value = self.value(line, words);
        match (words.first(), self.open.last_mut()) {
            (Some(Name("if" | "ifdef" | "ifndef")), _) => self.open.push(Condition {
                is_dead: value == Some(false),
                is_decided: value == Some(true),
                depth,
                ignores_braces: false,
            }),
            (Some(Name("else" | "elif")), Some(open)) => {
                open.is_dead = open.is_decided || value == Some(false);
                open.is_decided |= value == Some(true);
                open.ignores_braces = open.depth != depth;
            }
            (Some(Name("endif")), _) => _ = self.open.pop(),
            _ => {}
        }
    }

    fn value(&self, line: &str, words: &[Token]) -> Option<bool> {
        let is_defined = |name: &str| match self.defined.contains(name) {
            true => Some(true),
            false => OTHER_PLATFORMS.contains(&name).then_some(false),
        };
        match words {
            [Name("ifdef"), Name(name)] => is_defined(name),
            [Name("ifndef"), Name(name)] => is_defined(name).map(|it| !it),
            [Name("if"), Literal] => (line.split_whitespace().nth(1) == Some("0")).then_some(false),
            [_, Punct(b'!'), Name("defined"), _, Name(name), _] => is_defined(name).map(|it| !it),
            [_, Name("defined"), _, Name(name), _] => is_defined(name),
            [_, Name("defined"), _, Name(name), _, rest @ ..] if !rest.contains(&Punct(b'|')) => {
                is_defined(name).filter(|it| !it)
            }
            _ => None,
        }
    }
}
