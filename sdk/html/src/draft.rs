//! Composing a small document, so that a plugin writes its output once for all three formats.

use crate::{Format, Html, View, write};

/// HTML that is being composed. Text given to it stays text.
///
/// ```
/// use scrapehost_html::{Draft, Format};
///
/// let mut draft = Draft::default();
/// draft.element("h2", "Tides <today>").markup("<p>").link("https://example.com/", "Source");
/// assert_eq!(draft.write(Format::Markdown, None), "## Tides \\<today>\n\n[Source](https://example.com/)");
/// ```
#[derive(Debug, Default)]
pub struct Draft(String);

impl Draft {
    /// Adds HTML as it is.
    pub fn markup(&mut self, html: &str) -> &mut Self {
        self.0.push_str(html);
        self
    }

    /// Adds text.
    pub fn text(&mut self, text: &str) -> &mut Self {
        write::push_escaped(&mut self.0, text, true);
        self
    }

    /// Adds an element that holds only text.
    pub fn element(&mut self, name: &str, text: &str) -> &mut Self {
        self.markup(&format!("<{name}>")).text(text).markup(&format!("</{name}>"))
    }

    /// Adds a link.
    pub fn link(&mut self, url: &str, label: &str) -> &mut Self {
        self.markup("<a href=\"").text(url).markup("\">").text(label).markup("</a>")
    }

    /// Writes the draft, sanitised. Relative links resolve against `url`.
    pub fn write(&self, format: Format, url: Option<&str>) -> String {
        let html = Html::parse(&self.0).with_url(url);
        View::visible(&html).write_inside(html.body(), format)
    }
}
