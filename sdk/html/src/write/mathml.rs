//! Presentation MathML as TeX, for a formula that comes without its source.

use super::walk::{Step, Walk};
use crate::{Node, View};

/// An element that is being written.
struct Open<'a> {
    name: &'a str,
    /// What comes after its first child, after each later one but the last, and at its end.
    marks: [&'a str; 3],
    children: usize,
    start: usize,
    /// Where the scripts start that belong in front of the base.
    prescripts: Option<usize>,
}

pub(super) fn tex_of<'a>(view: &View<'a>, math: Node<'a>) -> String {
    let (mut tex, mut open) = (String::new(), Vec::<Open>::new());
    let mut walk = Walk::new(view, math);
    while let Some(step) = walk.next() {
        match step {
            Step::Enter(node) if node.name().starts_with("annotation") => walk.skip_element(),
            Step::Enter(node) if node.is_element() => {
                if let Some(parent) = open.last_mut() {
                    parent.separate(node, &mut tex);
                }
                let [before, first, later, after] = punctuation(node);
                let (name, marks, start) = (node.name(), [first, later, after], tex.len());
                open.push(Open { name, marks, children: 0, start, prescripts: None });
                push_mark(&mut tex, name, before);
            }
            Step::Enter(node) => push_text(&mut tex, node.as_text().unwrap_or_default().trim()),
            Step::Leave(_) => open.pop().into_iter().for_each(|it| it.close(&mut tex)),
        }
    }
    tex
}

impl Open<'_> {
    /// Writes what comes before `child`.
    fn separate(&mut self, child: Node, tex: &mut String) {
        if self.name == "mmultiscripts" && self.children > 0 {
            // After the base, scripts come in pairs: the lower, then the upper.
            tex.extend((self.children > 1).then_some('}'));
            if child.name() == "mprescripts" {
                (self.prescripts, self.children) = (Some(tex.len()), 1);
                return tex.push_str("{}");
            }
            tex.push_str(if self.children % 2 == 1 { "_{" } else { "^{" });
        } else if self.children > 0 {
            push_mark(tex, self.name, self.marks[usize::from(self.children > 1)]);
        }
        self.children += 1;
    }

    fn close(self, tex: &mut String) {
        tex.extend((self.name == "mmultiscripts" && self.children > 1).then_some('}'));
        if let Some(start) = self.prescripts {
            let scripts = tex.split_off(start);
            tex.insert_str(self.start, &scripts);
        }
        push_mark(tex, self.name, self.marks[2]);
    }
}

/// The marks of `mfenced` are the page's own text.
fn push_mark(tex: &mut String, element: &str, mark: &str) {
    if element == "mfenced" { push_text(tex, mark) } else { tex.push_str(mark) }
}

fn push_text(tex: &mut String, text: &str) {
    for character in text.chars() {
        match character {
            '\\' => tex.push_str("\\backslash "),
            '{' | '}' | '%' | '#' | '&' | '$' | '_' => tex.extend(['\\', character]),
            _ => tex.push(character),
        }
    }
}

/// What comes before an element's children, after the first, between the later ones, and after all.
fn punctuation(node: Node<'_>) -> [&str; 4] {
    let around = |command| [command, "", "", "}"];
    match node.name() {
        "mfrac" if matches!(node.attr("linethickness"), Some("0" | "0px" | "0pt" | "0em")) => {
            ["{", " \\atop ", "", "}"]
        }
        "mfrac" => ["\\frac{", "}{", "", "}"],
        "msqrt" => around("\\sqrt{"),
        "mroot" => ["{", "}^{1/", "", "}"],
        "msup" | "mover" => ["", "^{", "", "}"],
        "msub" | "munder" => ["", "_{", "", "}"],
        "msubsup" | "munderover" => ["", "_{", "}^{", "}"],
        "mfenced" => {
            let separators = node.attr("separators").unwrap_or(",").trim();
            let separator = &separators[..separators.ceil_char_boundary(1)];
            [
                node.attr("open").unwrap_or("("),
                separator,
                separator,
                node.attr("close").unwrap_or(")"),
            ]
        }
        "mtext" => around("\\text{"),
        "mphantom" => around("\\phantom{"),
        "mtable" => ["\\begin{matrix}", " \\\\ ", " \\\\ ", "\\end{matrix}"],
        "mtr" => ["", " & ", " & ", ""],
        _ => match node.attr("mathvariant") {
            Some("double-struck") => around("\\mathbb{"),
            Some("bold") => around("\\mathbf{"),
            Some("script") => around("\\mathcal{"),
            Some("fraktur") => around("\\mathfrak{"),
            _ => [""; 4],
        },
    }
}
