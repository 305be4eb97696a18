//! A walk that meets each node on the way in, and each element again on the way out.

use crate::{Node, View};

pub(super) enum Step<'a> {
    Enter(Node<'a>),
    Leave(Node<'a>),
}

pub(super) struct Walk<'v, 'a> {
    view: &'v View<'a>,
    root: Node<'a>,
    next: usize,
    /// The innermost element that was entered and not left.
    open: Option<Node<'a>>,
    /// Where that element ends, or else the root.
    end: usize,
}

impl<'v, 'a> Walk<'v, 'a> {
    pub fn new(view: &'v View<'a>, root: Node<'a>) -> Self {
        Self { view, root, next: root.index(), open: None, end: root.range().end }
    }

    /// Passes over the rest of the element just entered, and does not leave it.
    #[inline]
    pub fn skip_element(&mut self) {
        self.next = self.end;
        self.close();
    }

    #[inline]
    fn close(&mut self) -> Option<Node<'a>> {
        let node = self.open?;
        self.open = if node.index() == self.root.index() { None } else { node.parent() };
        self.end = self.open.unwrap_or(self.root).range().end;
        Some(node)
    }
}

impl<'a> Iterator for Walk<'_, 'a> {
    type Item = Step<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Step<'a>> {
        while self.next < self.end {
            let node = self.root.html.node(self.next);
            if !self.view.shows(node) && node.index() != self.root.index() {
                self.next = node.range().end;
                continue;
            }
            self.next += 1;
            if node.is_element() {
                (self.open, self.end) = (Some(node), node.range().end);
            }
            return Some(Step::Enter(node));
        }
        self.close().map(Step::Leave)
    }
}
