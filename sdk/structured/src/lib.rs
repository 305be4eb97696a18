//! Structured data in HTML pages: products, publication dates, tables and embedded state.
//!
//! Every reader takes a parsed [`scrapehost_html::Html`], runs in time linear in its size, and
//! returns nothing for a value that the page does not state.

pub mod date;
mod headline;
pub mod json_ld;
mod locale;
mod microdata;
pub mod product;
pub mod state;
pub mod tables;
mod text;

pub use headline::find_headline;
pub use locale::read_language_tag;
