//! Finding the picture that an `<img>` ends up showing, wherever a lazy loader keeps its address.

use crate::address::is_safe;
use crate::scan::mentions;
use crate::{Node, Tag};

const LAZY_SOURCES: &[&str] = &[
    "data-src",
    "data-lazy-src",
    "data-original",
    "data-lazy",
    "data-original-src",
    "nitro-lazy-src",
    "data-url",
];
const SOURCE_SETS: &[&str] = &["srcset", "data-srcset", "data-lazy-srcset"];

impl<'a> Node<'a> {
    /// The address of an image's real picture, as written. Inline data counts as none.
    pub fn image_source(self) -> Option<&'a str> {
        let usable = |it: &'a str| Some(it.trim_ascii()).filter(|it| !it.is_empty() && is_safe(it));
        let lazy = LAZY_SOURCES.iter().find_map(|name| usable(self.attr(name)?));
        let own = self.attr("src").and_then(usable);
        let from_set =
            |node: Self| SOURCE_SETS.iter().find_map(|name| usable(largest(node.attr(name)?)?));
        let from_picture = || {
            let picture = self.parent().filter(|it| it.tag() == Tag::Picture)?;
            let near = || picture.children().take(32);
            near().find(|it| *it == self)?;
            near().filter(|it| it.tag() == Tag::Source).find_map(from_set)
        };
        lazy.or(own.filter(|it| !is_placeholder(it)))
            .or_else(|| from_set(self))
            .or_else(from_picture)
            .or(own)
    }

    /// Whether an image is a spacer or a tracking pixel, by its stated size.
    pub fn is_pixel(self) -> bool {
        let is_tiny = |name| matches!(self.attr(name), Some("0" | "1" | "0px" | "1px"));
        is_tiny("width") && is_tiny("height") && self.image_source() == self.attr("src")
    }
}

pub(crate) fn is_placeholder(url: &str) -> bool {
    let file = url.rsplit('/').next().unwrap_or(url);
    file.len() <= 32
        && mentions(
            file,
            &[
                "placeholder",
                "blank.",
                "spacer.",
                "pixel.",
                "lazy",
                "loading.",
                "transparent.",
                "1x1.",
            ],
        )
}

/// The candidate of a `srcset` with the greatest width or density. Addresses may hold commas.
fn largest(set: &str) -> Option<&str> {
    let mut best: Option<(f32, &str)> = None;
    let mut rest = set;
    loop {
        rest = rest.trim_start_matches(|it: char| it == ',' || it.is_ascii_whitespace());
        let Some(url) = rest.split_ascii_whitespace().next() else { return best.map(|it| it.1) };
        rest = &rest[url.len()..];
        let mut size = 1.0;
        if !url.ends_with(',') {
            let descriptor;
            (descriptor, rest) = rest.split_once(',').unwrap_or((rest, ""));
            size = descriptor.trim_ascii().trim_end_matches(['w', 'x']).parse().unwrap_or(size);
        }
        if best.is_none_or(|it| size > it.0) {
            best = Some((size, url.trim_end_matches(',')));
        }
    }
}
