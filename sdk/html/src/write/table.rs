//! Tables of data. A table that only lays out a page is written as the blocks in it.

use super::Writer;
use super::blocks::{Break, Flow};
use super::grid::{Grid, Slot, get_cells, get_rows};
use crate::scan::find_any;
use crate::{Node, Tag, View};

/// A cell that spans rows is repeated in each, so that a row reads alone, unless it is longer.
const MAX_REPEATED: usize = 80;

impl<'v, 'a> Writer<'v, 'a> {
    /// Replaces the output of this cell writer with the text of `cell`.
    fn write_cell(&mut self, cell: Node<'a>) -> &str {
        // Elements leave the stacks empty as they end, and only these fields keep state.
        self.out.clear();
        (self.line_start, self.owed, self.owes_space) = (0, Break::None, false);
        (self.last_text, self.line_prefix, self.last_list, self.card) = (None, (0, 0), None, None);
        self.last_code.0 = 0..0;
        self.write(cell);
        if self.out.is_empty() && cell.range().len() > 1 {
            self.text(icon_label(self.view, cell).unwrap_or_default());
            self.finish_line();
        }
        if self.is_markdown && find_any(self.out.as_bytes(), b"|") < self.out.len() {
            self.out = self.out.replace('|', "\\|");
        }
        &self.out
    }

    /// Writes a row that was selected without its table.
    pub(super) fn write_row(&mut self, row: Node<'a>) {
        let mut cell_writer = Self::new(self.view, self.is_markdown, Flow::Cell);
        let mut line = String::new();
        for (index, cell) in row.child_elements().filter(|cell| self.view.shows(*cell)).enumerate()
        {
            line.extend([if index > 0 { " | " } else { "" }, cell_writer.write_cell(cell)]);
        }
        self.verbatim_block(Some(line.trim()).filter(|line| !line.is_empty()));
    }

    /// Returns false if the table is one of layout, and nothing was written.
    pub(super) fn write_table(&mut self, table: Node<'a>) -> bool {
        let view = self.view;
        let Some(first_row) = get_rows(view, table).next() else { return false };
        if let Some(first) =
            get_cells(view, first_row).next().filter(|cell| self.is_gutter_cell(*cell))
        {
            let is_line_per_row = get_rows(view, table).nth(1).is_some()
                || first.next_element().is_some_and(|code| code.find(Tag::Pre).is_none());
            if is_line_per_row {
                self.code_block(table);
            }
            return is_line_per_row;
        }
        if is_layout(view, table) {
            return false;
        }
        for caption in
            table.children().filter(|node| node.tag() == Tag::Caption && view.shows(*node))
        {
            self.owe(Break::Blank);
            let text =
                super::prose(view, caption, self.is_markdown && caption.find(Tag::Table).is_none());
            self.verbatim_block(text.lines());
        }
        self.owe(Break::Blank);
        self.write_rows(table, is_header(view, first_row).then_some(first_row));
        self.owe(Break::Blank);
        true
    }

    /// Which columns have text. A cell is rendered only while its column has none.
    fn find_used_columns(&self, table: Node<'a>) -> Vec<bool> {
        let mut cell_writer = Self::new(self.view, self.is_markdown, Flow::Cell);
        let (mut grid, mut is_used) = (Grid::new(self.view, table), Vec::new());
        for row in get_rows(self.view, table) {
            grid.visit_row(row, |column, slot| {
                if let Slot::Cell(cell, _) = slot
                    && is_used.get(column) != Some(&true)
                    && !cell_writer.write_cell(cell).is_empty()
                {
                    is_used.resize(is_used.len().max(column + 1), false);
                    is_used[column] = true;
                }
            });
        }
        is_used
    }

    /// Writes one row at a time, so that memory does not grow with the number of cells.
    fn write_rows(&mut self, table: Node<'a>, header: Option<Node<'a>>) {
        /// Renderers fill short rows, so a very wide table is spared the padding.
        const MAX_PADDED: usize = 32;
        let is_used = self.find_used_columns(table);
        let width = is_used.iter().filter(|&&is_used| is_used).count();
        let mut cell_writer = Self::new(self.view, self.is_markdown, Flow::Cell);
        let (mut grid, mut line) = (Grid::new(self.view, table), String::new());
        let mut needs_header = self.is_markdown;
        for row in get_rows(self.view, table) {
            let (mut column_count, mut has_text) = (0, false);
            line.clear();
            grid.visit_row(row, |column, slot| {
                if is_used.get(column) != Some(&true) {
                    return;
                }
                let text = match slot {
                    Slot::Cell(cell, repeated) => {
                        let text = cell_writer.write_cell(cell);
                        if let Some(repeated) = repeated.filter(|_| text.len() <= MAX_REPEATED) {
                            repeated.push_str(text);
                        }
                        text
                    }
                    Slot::Covered(text) => text,
                };
                line.push_str("| ");
                if !text.is_empty() || !self.is_markdown {
                    line.push_str(text);
                    line.push(' ');
                }
                has_text |= !text.is_empty();
                column_count += 1;
            });
            if !has_text {
                continue;
            }
            if !self.is_markdown {
                self.write_verbatim_line(line[1..].trim());
                continue;
            }
            let is_header = header == Some(row);
            let padded_width = if is_header { width } else { width.min(MAX_PADDED) };
            line.extend(std::iter::repeat_n("| ", padded_width.saturating_sub(column_count)));
            line.push('|');
            if std::mem::take(&mut needs_header) {
                let empty_header = || format!("|{}", " |".repeat(width));
                self.write_verbatim_line(&if is_header {
                    std::mem::take(&mut line)
                } else {
                    empty_header()
                });
                self.write_verbatim_line(&format!("|{}", " --- |".repeat(width)));
            }
            if !is_header {
                self.write_verbatim_line(&line);
            }
        }
    }
}

/// What the icon in a cell is called. Tables of features say yes and no with nothing else.
fn icon_label<'a>(view: &View<'a>, cell: Node<'a>) -> Option<&'a str> {
    // A drawing without text is in no view, so only its own attributes can say that it is hidden.
    let is_drawn = |it: &Node| {
        it.tag() == Tag::Svg
            && it.parent().is_some_and(|it| view.shows(it))
            && it.attr("hidden").is_none()
            && !it.attr_holds("style", &[":none", ": none", "hidden"])
    };
    let mut icons = cell.subtree().skip(1).take(16).filter(|it| view.shows(*it) || is_drawn(it));
    let label = icons.find_map(|icon| {
        let title = || icon.child_elements().find(|it| it.name() == "title")?.children().next();
        let given = ["aria-label", "alt", "title"].iter().find_map(|name| icon.attr(name));
        given.or_else(|| title()?.as_text())
    });
    label.filter(|it| it.len() <= MAX_REPEATED)
}

fn is_header<'a>(view: &View<'a>, row: Node<'a>) -> bool {
    let is_in_bold = |text: Node| {
        text.ancestors().take(3).any(|node| matches!(node.tag(), Tag::B | Tag::Strong))
    };
    let is_bold = |cell: Node| {
        cell.tag() == Tag::Th || cell.subtree().filter(|node| node.has_words()).all(is_in_bold)
    };
    row.parent().is_some_and(|section| section.tag() == Tag::Thead)
        || get_cells(view, row).all(is_bold)
}

fn is_layout<'a>(view: &View<'a>, table: Node<'a>) -> bool {
    /// More text than this in one cell is an article, not a value.
    const MAX_VALUE_BYTES: usize = 1500;
    if table.attr_is("role", "presentation") || table.attr_is("role", "none") {
        return true;
    }
    let cells = || get_rows(view, table).flat_map(|row| get_cells(view, row));
    let caption_has_table =
        table.children().any(|node| node.tag() == Tag::Caption && node.find(Tag::Table).is_some());
    let has_head = table.children().any(|node| node.tag() == Tag::Thead);
    if caption_has_table || has_head || cells().any(|cell| cell.tag() == Tag::Th) {
        return caption_has_table;
    }
    let holds_blocks = |cell: Node<'a>| {
        let mut length = 0;
        view.nodes(cell).any(|node| {
            length += node.as_text().map_or(0, |text| text.trim_ascii().len());
            length > MAX_VALUE_BYTES
                || matches!(
                    node.tag(),
                    Tag::Table | Tag::Pre | Tag::Blockquote | Tag::H1 | Tag::H2 | Tag::H3
                )
        })
    };
    let has_paragraphs =
        |cell: Node| cell.subtree().filter(|node| node.tag().is_block()).nth(2).is_some();
    get_rows(view, table).all(|row| get_cells(view, row).nth(1).is_none())
        || (get_rows(view, table).nth(1).is_none() && cells().any(has_paragraphs))
        || cells().any(holds_blocks)
}
