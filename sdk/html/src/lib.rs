//! HTML for Scrapehost plugins: a tree, CSS selectors, visibility, and writers.
//!
//! ```
//! use scrapehost_html::{Format, Html, View};
//!
//! let text = "<h1>Tides</h1><a class=next href=2.html>Next</a><p hidden>Draft";
//! let html = Html::parse(text).with_url("https://example.com/tides/");
//!
//! let link = html.select("a.next")?[0];
//! assert_eq!(link.text(), "Next");
//! assert_eq!(link.url("href").unwrap(), "https://example.com/tides/2.html");
//!
//! let markdown = View::visible(&html).write(html.body(), Format::Markdown);
//! assert_eq!(markdown, "# Tides\n\n[Next](https://example.com/tides/2.html)");
//! # Ok::<(), scrapehost_html::SelectorError>(())
//! ```
//!
//! The tree is one array in document order, and its strings are spans of the source. A subtree is
//! therefore a range, and every walk is a loop. html5ever builds the same tree, but takes several
//! times as long in WebAssembly as this crate takes to parse and write a page.

mod address;
mod draft;
mod image;
mod layout;
mod page;
mod parse;
mod scan;
mod select;
mod tag;
mod tree;
mod view;
mod visibility;
mod write;

pub use draft::Draft;
pub use select::{Match, Selector, SelectorError};
pub use tag::Tag;
pub use tree::{Html, Node};
pub use view::{Format, View};
