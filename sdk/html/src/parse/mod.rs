//! Parsing: html5gum's tokens, built into a tree by the HTML standard's rules.
//!
//! The tree builder leaves out what does not change where content ends up, such as parse errors
//! and comments. `tests.rs` holds it to html5ever.

mod arena;
mod body;
mod builder;
mod compose;
mod foreign;
mod formatting;
mod plain;
mod tables;
#[cfg(test)]
mod tests;
mod tokens;

use self::arena::Arena;
use self::builder::Builder;
use crate::Html;
use crate::tree::Span;

pub(crate) fn document(text: &str, is_xml: bool) -> Html<'_> {
    let mut arena = build(text, is_xml);
    compose::fill_slots(&mut arena);
    compose::place_streamed(&mut arena);
    arena.flatten()
}

/// The tree that the standard describes, for a browser with scripts on.
fn build(text: &str, is_xml: bool) -> Arena<'_> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut arena = Arena { is_xml, ..Arena::new(text) };
    tokens::feed(Builder::for_document(&mut arena), Span::new(0, text.len()));
    arena
}
