//! A file's `#include` lines, for a reader that needs nothing else of it.

use super::lexer::{Lexer, Token};
use super::outline::Include;

/// Also those that an `#if` would leave out.
pub fn includes(text: &str) -> impl Iterator<Item = Include> {
    Lexer::of_file(text).filter_map(|token| match token {
        Token::Directive(line) if line.trim_start().starts_with("include") => Include::of(line),
        _ => None,
    })
}
