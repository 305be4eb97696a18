//! Images, frames and players.

use super::Writer;
use super::characters::collapse;
use super::inline::escape_bang;
use crate::address::is_safe;
use crate::scan::find_any;
use crate::{Node, Tag};

impl<'a> Writer<'_, 'a> {
    pub(super) fn write_embedded(&mut self, node: Node<'a>) {
        match node.tag() {
            Tag::Img => self.image(node),
            Tag::Input => self.write_input(node),
            Tag::Textarea => self.write_spaced(&node.raw_text()),
            Tag::Select => self.write_select(node),
            _ => self.player(node),
        }
    }

    pub(super) fn write_spaced(&mut self, text: &str) {
        self.owes_space = true;
        self.text(text);
        self.owes_space = true;
    }

    fn image(&mut self, node: Node<'a>) {
        let alt = node.attr("alt").unwrap_or_default();
        if !alt.is_empty() && node.attr_holds("class", &["mwe-math", "latex"]) {
            let has_source = node
                .previous_element()
                .is_some_and(|it| self.view.shows(it) && it.find(Tag::Math).is_some());
            return self.formula(if has_source { "" } else { alt }, false);
        }
        if (1..32).contains(&alt.len()) && node.attr_holds("class", &["emoji"]) {
            return self.text(alt);
        }
        if !self.is_markdown || node.is_pixel() {
            return;
        }
        match node.image_source() {
            Some(source) => self.labelled("![", alt, source),
            None => self.write_spaced(alt),
        }
    }

    /// A link to what a frame or a player shows.
    fn player(&mut self, node: Node<'a>) {
        let sources = node.subtree().filter(|it| *it == node || it.tag() == Tag::Source);
        let mut addresses = sources.flat_map(|it| [it.attr("data-src"), it.attr("src")]).flatten();
        let source =
            addresses.find(|it| !it.trim().is_empty() && is_safe(&self.view.html.resolve(it)));
        let is_tiny =
            ["width", "height"].iter().any(|name| matches!(node.attr(name), Some("0" | "1")));
        if let Some(source) = source.filter(|_| self.is_markdown && !is_tiny && !self.is_in_link())
        {
            let kind = match node.tag() {
                Tag::Video => "Video",
                Tag::Audio => "Audio",
                _ => "Embedded page",
            };
            let title =
                node.attr("title").or(node.attr("aria-label")).filter(|it| !it.trim().is_empty());
            self.owes_space = true;
            self.labelled("[", title.unwrap_or(kind), source);
            self.owes_space = true;
        }
    }

    fn labelled(&mut self, opening: &str, label: &str, link: &str) {
        self.begin_content();
        escape_bang(&mut self.out);
        self.out.push_str(opening);
        let label = collapse(label);
        let mut rest = label.as_str();
        loop {
            let index = find_any(rest.as_bytes(), b"[]\\`<*");
            self.out.push_str(&rest[..index]);
            let Some(&byte) = rest.as_bytes().get(index) else { break };
            self.out.extend(['\\', byte.into()]);
            rest = &rest[index + 1..];
        }
        self.destination(link);
    }
}
