//! Assigns a table's cells to columns, one row at a time.

use crate::{Node, Tag, View};

/// What fills one column of a row.
pub(super) enum Slot<'s, 'a> {
    /// A cell. If it spans rows, the string takes the text to repeat in them.
    Cell(Node<'a>, Option<&'s mut String>),
    /// A span of another cell, with the text to repeat.
    Covered(&'s str),
}

/// A column's cell from an earlier row.
#[derive(Clone, Default)]
struct RowSpan {
    /// The number of the first row that it does not cover.
    end_row: usize,
    text: String,
}

pub(super) struct Grid<'v, 'a> {
    view: &'v View<'a>,
    /// By column.
    row_spans: Vec<RowSpan>,
    /// Spans may add only so many slots. Past that they are ignored, and no text is lost.
    remaining_slots: usize,
    row_number: usize,
    section: Option<Node<'a>>,
}

/// The rows that have cells. The head comes first and the foot last, as on screen.
pub(super) fn get_rows<'a>(view: &View<'a>, table: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let sections = [Tag::Thead, Tag::Tbody, Tag::Tfoot]
        .into_iter()
        .flat_map(move |tag| table.children().chain([table]).filter(move |node| node.tag() == tag));
    sections
        .flat_map(Node::children)
        .filter(|row| is_row(view, *row) && get_cells(view, *row).next().is_some())
}

pub(super) fn get_cells<'a>(view: &View<'a>, row: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    row.children().filter(|node| matches!(node.tag(), Tag::Td | Tag::Th) && view.shows(*node))
}

fn is_row(view: &View, node: Node) -> bool {
    node.tag() == Tag::Tr && view.shows(node)
}

impl<'v, 'a> Grid<'v, 'a> {
    pub fn new(view: &'v View<'a>, table: Node<'a>) -> Self {
        let remaining_slots = 4096 + 2 * table.range().len();
        Self { view, row_spans: Vec::new(), remaining_slots, row_number: 0, section: None }
    }

    /// Calls `visit` with each column index and slot of `row`. Rows must come as [`get_rows`] gives them.
    pub fn visit_row(&mut self, row: Node<'a>, mut visit: impl FnMut(usize, Slot<'_, 'a>)) {
        let view = self.view;
        if std::mem::replace(&mut self.section, row.parent()) != row.parent() {
            self.row_spans.clear();
        }
        // Rows without cells are not written, but a cell that spans rows counts them.
        let earlier_rows =
            std::iter::successors(row.previous_element(), |node| node.previous_element());
        let empty_rows = earlier_rows
            .filter(|node| is_row(view, *node))
            .take_while(|row| get_cells(view, *row).next().is_none());
        self.row_number += 1 + empty_rows.count();
        let mut column = 0;
        for cell in get_cells(view, row) {
            column = self.visit_row_spans(column, &mut visit);
            let get_span =
                |name| cell.attr(name).and_then(|value| value.trim().parse::<usize>().ok());
            let width =
                get_span("colspan").unwrap_or(1).clamp(1, 1000).min(self.remaining_slots + 1);
            self.remaining_slots -= width - 1;
            let repeated = get_span("rowspan").filter(|&height| height != 1).map(|height| {
                let end_row =
                    if height == 0 { usize::MAX } else { self.row_number.saturating_add(height) };
                self.row_spans.resize(self.row_spans.len().max(column + width), RowSpan::default());
                self.row_spans[column..column + width]
                    .fill(RowSpan { end_row, text: String::new() });
                &mut self.row_spans[column].text
            });
            visit(column, Slot::Cell(cell, repeated));
            (column + 1..column + width).for_each(|covered| visit(covered, Slot::Covered("")));
            column += width;
        }
        self.visit_row_spans(column, &mut visit);
    }

    /// Visits the slots from `column` on that earlier rows cover, and returns the next column.
    fn visit_row_spans(
        &mut self,
        mut column: usize,
        visit: &mut impl FnMut(usize, Slot<'_, 'a>),
    ) -> usize {
        while let Some(span) = self.row_spans.get(column)
            && span.end_row > self.row_number
            && self.remaining_slots > 0
        {
            visit(column, Slot::Covered(&span.text));
            self.remaining_slots -= 1;
            column += 1;
        }
        column
    }
}
