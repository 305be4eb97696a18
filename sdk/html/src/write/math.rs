//! Formulas, written once as TeX between dollar signs, whichever library drew them.

use super::Writer;
use super::blocks::Break;
use super::characters::collapse;
use super::mathml::tex_of;
use crate::{Node, Tag};

/// Whether a `<script>` holds a formula for MathJax.
pub(crate) fn is_tex(script: Node) -> bool {
    script.attr("type").is_some_and(|it| it.starts_with("math/tex"))
}

impl<'a> Writer<'_, 'a> {
    /// Writes a `<math>`, or a `<script>` if it holds TeX.
    pub(super) fn write_math(&mut self, node: Node<'a>) {
        if node.tag() == Tag::Math {
            let is_source =
                |it: &Node| it.name() == "annotation" && it.attr_holds("encoding", &["tex"]);
            let source = node
                .subtree()
                .find(is_source)
                .map(Node::raw_text)
                .or(node.attr("alttext").map(str::to_owned));
            let tex = source.unwrap_or_else(|| tex_of(self.view, node));
            self.formula(&tex, node.attr_is("display", "block"));
        } else if is_tex(node) {
            self.formula(&node.raw_text(), node.attr_holds("type", &["display"]));
        }
    }

    /// Handles the elements of KaTeX, MathJax and Pandoc. Returns false for any other.
    #[inline]
    pub(super) fn write_rendered_math(&mut self, node: Node<'a>, class: &str) -> bool {
        matches!(
            class.as_bytes(),
            [b'k', b'a', ..] | [b'm' | b'M', b'a', b't', ..] | [b'a', b'r', b'i', ..]
        ) && self.write_library_math(node, class)
    }

    #[inline(never)]
    fn write_library_math(&mut self, node: Node<'a>, class: &str) -> bool {
        match class.split(' ').next().unwrap_or_default() {
            "katex"
            | "katex-display"
            | "MathJax"
            | "MathJax_Preview"
            | "MathJax_Display"
            | "MathJax_SVG"
            | "MathJax_SVG_Display"
            | "MathJax_CHTML" => {
                let following = std::iter::successors(node.next_element(), |it| it.next_element());
                if class.starts_with('M') && following.take(2).any(is_tex) {
                    return true;
                }
                node.find(Tag::Math).inspect(|&math| self.write_math(math)).is_some()
            }
            "math" | "arithmatex" | "math-container" if node.range().len() == 2 => {
                let text = node.raw_text();
                let forms = [
                    ("\\(", "\\)", false),
                    ("\\[", "\\]", true),
                    ("$$", "$$", true),
                    ("$", "$", false),
                ];
                let found = forms.iter().find_map(|(open, close, is_block)| {
                    Some((text.trim().strip_prefix(open)?.strip_suffix(close)?, *is_block))
                });
                found.inspect(|(tex, is_block)| self.formula(tex, *is_block)).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn formula(&mut self, tex: &str, is_block: bool) {
        let mut tex = collapse(tex);
        if let Some(inner) =
            tex.strip_prefix("{\\displaystyle ").and_then(|it| it.strip_suffix('}'))
        {
            tex = inner.trim().to_owned();
        }
        if tex.is_empty() {
            return;
        }
        if self.is_markdown {
            // Spaces mean nothing to TeX, and keep a renderer without math from finding a tag or link.
            tex = tex.replace('<', "< ").replace("<  ", "< ").replace("](", "] (");
        }
        let is_block = is_block && !self.is_flat();
        let fence = if is_block { "$$" } else { "$" };
        if is_block {
            self.owe(Break::Blank);
        }
        self.begin_content();
        self.out.extend([fence, &tex, fence]);
        if is_block {
            self.owe(Break::Blank);
        }
    }
}
