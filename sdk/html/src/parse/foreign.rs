//! The standard's rules for tags inside SVG and MathML.

use super::builder::{Builder, Open, Token};
use crate::Tag::*;
use crate::tag::ENDS_FOREIGN;
use crate::tree::Content;

const SVG_HOSTS: &[&str] = &["foreignobject", "desc", "title"];
const MATH_HOSTS: &[&str] = &["mi", "mo", "mn", "ms", "mtext"];

impl Builder<'_, '_> {
    #[inline]
    pub fn in_foreign_content(&self) -> bool {
        matches!(self.top().tag, Foreign | Svg | Math)
    }

    /// Returns false if the token ended the foreign content, and is still to be handled.
    pub fn start_in_foreign(&mut self, token: Token) -> bool {
        let mut content = token.content;
        let has = |name| self.arena.attr(content, name).is_some();
        if content.tag.is(ENDS_FOREIGN)
            || (content.tag == Font && ["color", "face", "size"].into_iter().any(has))
        {
            self.leave_foreign();
            return false;
        }
        let in_math = self.find(Math, |it| it == Svg).is_some();
        let hosts = if in_math { MATH_HOSTS } else { SVG_HOSTS };
        let is_host = hosts.iter().any(|name| self.arena.strings.is(content.text, name));
        content.tag = if is_host { ForeignHost } else { Foreign };
        self.open(content);
        if token.self_closing {
            self.pop();
        }
        true
    }

    /// Returns false if the rules for HTML apply to the tag.
    pub fn end_in_foreign(&mut self, content: Content) -> bool {
        if matches!(content.tag, Br | P) {
            self.leave_foreign();
            return false;
        }
        let named = |open: Open| open.tag.is_foreign() && self.has_name(open, content);
        self.close(self.search(named, |it| !it.is_foreign()))
    }

    fn leave_foreign(&mut self) {
        while self.in_foreign_content() {
            self.pop();
        }
    }
}
