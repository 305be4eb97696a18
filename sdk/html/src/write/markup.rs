//! HTML: as parsed, or sanitised so that it runs and styles nothing.
//!
//! Sanitised output holds only listed attributes and no raw-text element, and all its text is
//! escaped. However a parser nests it, no script can come of it.

use super::characters::{clean, push_clean};
use super::walk::{Step, Walk};
use crate::address::is_safe;
use crate::tag::VOID;
use crate::{Node, Tag, View};

const PLAIN_ATTRIBUTES: &[&str] = &[
    "alt",
    "checked",
    "class",
    "colspan",
    "content",
    "controls",
    "datetime",
    "dir",
    "disabled",
    "display",
    "encoding",
    "for",
    "headers",
    "height",
    "id",
    "itemprop",
    "itemscope",
    "itemtype",
    "label",
    "lang",
    "name",
    "open",
    "placeholder",
    "rel",
    "reversed",
    "role",
    "rowspan",
    "scope",
    "selected",
    "span",
    "start",
    "title",
    "type",
    "value",
    "width",
];
const URL_ATTRIBUTES: &[&str] = &["href", "src", "cite", "poster"];

pub(crate) fn markup<'a>(view: &View<'a>, root: Node<'a>) -> String {
    let mut out = String::with_capacity(super::estimate_length(view, root, true));
    let mut walk = Walk::new(view, root);
    // How many open elements keep their white space.
    let mut verbatim =
        usize::from(!view.sanitised) + root.ancestors().filter(|it| keeps_space(*it)).count();
    while let Some(step) = walk.next() {
        match step {
            Step::Enter(node) => match node.as_text() {
                Some(text) if !view.sanitised && node.parent().is_some_and(is_raw_text) => {
                    push_clean(&mut out, text)
                }
                Some(text) if verbatim == 0 && text.trim_ascii().is_empty() => {
                    if !out.ends_with([' ', '\n']) {
                        out.push(if text.contains('\n') { '\n' } else { ' ' });
                    }
                }
                Some(text) => push_escaped(&mut out, text, false),
                None if view.sanitised && node.tag().is_unrendered() => {
                    substitute(&mut out, node);
                    walk.skip_element();
                }
                None => {
                    verbatim += usize::from(keeps_space(node));
                    start_tag(&mut out, node, view.sanitised);
                }
            },
            Step::Leave(node) => {
                verbatim -= usize::from(keeps_space(node));
                if let Some(name) = name_of(node, view.sanitised).filter(|_| !node.tag().is(VOID)) {
                    out.extend(["</", name, ">"]);
                }
            }
        }
    }
    out
}

fn keeps_space(node: Node) -> bool {
    matches!(node.tag(), Tag::Pre | Tag::Listing | Tag::Textarea | Tag::Xmp | Tag::Plaintext)
}

fn is_raw_text(node: Node) -> bool {
    use Tag::*;
    matches!(node.tag(), Script | Style | Xmp | Iframe | Noembed | Noframes | Plaintext)
}

fn is_well_formed(name: &str) -> bool {
    name.bytes().all(|it| it.is_ascii_alphanumeric() || matches!(it, b'-' | b'_'))
}

/// The name to write, or `None` if only the element's content is kept.
fn name_of(node: Node<'_>, sanitised: bool) -> Option<&str> {
    use Tag::*;
    let name = node.name();
    match node.tag() {
        _ if !sanitised => Some(name),
        Xmp | Plaintext | Listing => Some("pre"),
        Noscript | Object | Applet | Embed | Param | Frame | Frameset | Svg | Base | Link
        | Meta | Title | Head => None,
        // MathML's elements start with `m`, as none does that HTML would run.
        Foreign | ForeignHost => {
            let is_math = (name.starts_with('m') && name != "meta")
                || matches!(name, "semantics" | "annotation");
            Some(if is_math && is_well_formed(name) { name } else { "span" })
        }
        _ => is_well_formed(name).then_some(name),
    }
}

fn start_tag(out: &mut String, node: Node, sanitised: bool) {
    let Some(name) = name_of(node, sanitised) else { return };
    out.extend(["<", name]);
    let is_image = sanitised && node.tag() == Tag::Img;
    if is_image && let Some(source) = node.image_source() {
        push_url(out, node, "src", source);
    }
    let is_secret = node.tag() == Tag::Input && node.attr_is("type", "password");
    for (name, value) in node.attrs() {
        let name = name.to_ascii_lowercase();
        let is_data =
            (name.starts_with("data-") || name.starts_with("aria-")) && is_well_formed(&name);
        if (is_secret && name == "value") || (is_image && name == "src") {
            continue;
        } else if !sanitised
            || PLAIN_ATTRIBUTES.contains(&name.as_str())
            || (is_data && value.len() <= 256)
        {
            push_attribute(out, &name, value);
        } else if URL_ATTRIBUTES.contains(&name.as_str()) {
            push_url(out, node, &name, value);
        }
    }
    out.push('>');
    // A parser drops the first line break here.
    let first_text = node.children().next().and_then(Node::as_text);
    if matches!(name, "pre" | "textarea" | "listing")
        && first_text.is_some_and(|it| it.starts_with('\n'))
    {
        out.push('\n');
    }
}

/// Writes a frame as a link to its page, and a formula's script as its TeX.
fn substitute(out: &mut String, node: Node) {
    if node.tag() == Tag::Script && super::is_tex(node) {
        push_escaped(out, &format!("${}$", node.raw_text()), false);
    } else if let Some(source) = node.attr("src").filter(|_| node.tag() == Tag::Iframe) {
        out.push_str("<a");
        push_url(out, node, "href", source);
        push_attribute(out, "title", node.attr("title").unwrap_or("Embedded page"));
        out.push_str("></a>");
    }
}

fn push_url(out: &mut String, node: Node, name: &str, link: &str) {
    // Cleaned first, or dropping a character later could complete a scheme.
    let url = node.html.resolve(&clean(link));
    if is_safe(&url) {
        push_attribute(out, name, &url);
    }
}

fn push_attribute(out: &mut String, name: &str, value: &str) {
    out.push(' ');
    push_clean(out, name);
    out.push_str("=\"");
    push_escaped(out, value, true);
    out.push('"');
}

pub(crate) fn push_escaped(out: &mut String, text: &str, in_attribute: bool) {
    let mut rest = text;
    loop {
        let index = crate::scan::find_any(rest.as_bytes(), b"&<>\"");
        push_clean(out, &rest[..index]);
        out.push_str(match rest.as_bytes().get(index) {
            None => return,
            Some(b'&') => "&amp;",
            Some(b'<') => "&lt;",
            Some(b'>') => "&gt;",
            _ if in_attribute => "&quot;",
            _ => "\"",
        });
        rest = &rest[index + 1..];
    }
}
