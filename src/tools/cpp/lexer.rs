//! C++ text as tokens, without its comments and the content of its literals.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Token<'a> {
    /// An identifier or a keyword.
    Name(&'a str),
    Literal,
    /// `::`
    Scope,
    /// `->`
    Arrow,
    Punct(u8),
    /// All that follows a `#`.
    Directive(&'a str),
}

/// The hash of an identifier. A project has millions of them, which are only ever compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Word(u64);

impl Word {
    pub fn of(value: impl std::hash::Hash) -> Word {
        let mut hasher = rustc_hash::FxHasher::default();
        value.hash(&mut hasher);
        Word(hasher.finish())
    }
}

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// In a directive, `#` is an operator.
    is_in_directive: bool,
}

impl<'a> Lexer<'a> {
    pub fn of_file(text: &'a str) -> Lexer<'a> {
        Lexer {
            text: text.trim_start_matches('\u{feff}'),
            at: 0,
            is_in_directive: false,
        }
    }

    pub fn of_directive(text: &'a str) -> Lexer<'a> {
        Lexer {
            is_in_directive: true,
            ..Lexer::of_file(text)
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn skip_past(&mut self, end: &[u8]) {
        let found = memchr::memmem::find(self.rest(), end);
        self.at = found.map_or(self.text.len(), |at| self.at + at + end.len());
    }

    fn skip_comment_line(&mut self) {
        self.at += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
    }

    /// Stops at the end of the line too, because the text in an `#if 0` may have an apostrophe.
    fn skip_quoted(&mut self, quote: u8) {
        self.at += 1;
        loop {
            match self.rest() {
                [] | [b'\n', ..] => return,
                [b'\\', _, ..] => self.at += 2,
                [byte, ..] => {
                    self.at += 1;
                    if *byte == quote {
                        return;
                    }
                }
            }
        }
    }

    fn skip_raw_string(&mut self) {
        let rest = &self.rest()[1..];
        let delimiter = &rest[..memchr::memchr(b'(', rest).unwrap_or(0)];
        self.skip_past(&[b")", delimiter, b"\""].concat());
    }

    fn directive(&mut self) -> Token<'a> {
        let start = self.at + 1;
        loop {
            match self.rest() {
                [] | [b'\n', ..] => return Token::Directive(&self.text[start..self.at]),
                [b'\\', b'\n', ..] => self.at += 2,
                [b'\\', b'\r', b'\n', ..] => self.at += 3,
                [b'/', b'*', ..] => self.skip_past(b"*/"),
                [b'/', b'/', ..] => self.skip_comment_line(),
                [b'"', ..] => self.skip_quoted(b'"'),
                _ => self.at += 1,
            }
        }
    }

    fn name_or_number(&mut self) -> Token<'a> {
        let (start, is_number) = (self.at, self.rest()[0].is_ascii_digit());
        let goes_on = |byte: &&u8| is_name(**byte) || (is_number && matches!(byte, b'.' | b'\''));
        self.at += self.rest().iter().take_while(goes_on).count();
        match (&self.text[start..self.at], self.rest()) {
            _ if is_number => Token::Literal,
            ("R" | "LR" | "uR" | "UR" | "u8R", [b'"', ..]) => {
                self.skip_raw_string();
                Token::Literal
            }
            (name, _) => Token::Name(name),
        }
    }
}

fn is_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let (token, length) = match self.rest() {
                [] => return None,
                [..=b' ' | b'\\' | 0x80.., ..] => {
                    self.at += 1;
                    continue;
                }
                [b'/', b'/', ..] => {
                    self.skip_comment_line();
                    continue;
                }
                [b'/', b'*', ..] => {
                    self.at += 2;
                    self.skip_past(b"*/");
                    continue;
                }
                [b'#', ..] if !self.is_in_directive => return Some(self.directive()),
                [quote @ (b'"' | b'\''), ..] => {
                    self.skip_quoted(*quote);
                    (Token::Literal, 0)
                }
                [byte, ..] if is_name(*byte) => return Some(self.name_or_number()),
                [b':', b':', ..] => (Token::Scope, 2),
                [b'-', b'>', ..] => (Token::Arrow, 2),
                [byte, ..] => (Token::Punct(*byte), 1),
            };
            self.at += length;
            return Some(token);
        }
    }
}

/// How many tokens there are from the bracket that starts `tokens` to its partner, both counted.
pub fn bracketed(tokens: &[Token]) -> usize {
    let Some(&Token::Punct(open)) = tokens.first() else {
        return tokens.len().min(1);
    };
    let close = match open {
        b'(' => b')',
        b'[' => b']',
        b'<' => b'>',
        _ => b'}',
    };
    let (mut depth, mut at) = (0, 0);
    while let Some(token) = tokens.get(at) {
        match *token {
            // In `array<int, (a > b)>`, the first `>` closes nothing.
            Token::Punct(b'(') if open == b'<' => at += bracketed(&tokens[at..]) - 1,
            Token::Punct(byte) if byte == open => depth += 1,
            Token::Punct(byte) if byte == close => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            break;
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::*;

    #[test]
    fn comments_and_literals_hide_their_text() {
        let text = "a /* b */ \"c\\\"d\" // e\n R\"x(f)\")x\" 1'000 '{' g::h->i";
        let tokens: Vec<Token> = Lexer::of_file(text).collect();
        let names = [Name("g"), Scope, Name("h"), Arrow, Name("i")];
        assert_eq!(tokens[..5], [Name("a"), Literal, Literal, Literal, Literal]);
        assert_eq!(tokens[5..], names);
    }

    #[test]
    fn a_directive_goes_on_after_a_backslash() {
        let tokens: Vec<Token> = Lexer::of_file("#define A \\\r\n b\nc").collect();
        assert_eq!(tokens, [Directive("define A \\\r\n b"), Name("c")]);
    }
}
