//! A page's data tables as rectangular rows of text.

use std::fmt::Write;

use scrapehost_html::{Html, Node, Tag, View};

/// The HTML standard's limits on `colspan` and `rowspan`.
const MAX_COLUMN_SPAN: usize = 1000;
const MAX_ROW_SPAN: usize = 65534;
/// Maximum size that spans and padding may add to a page's tables.
const MAX_EXPANSION_BYTES: usize = 32 << 20;
/// The size of an empty cell in JSON, with its comma.
const EMPTY_CELL_BYTES: usize = 3;
/// A table inside this many data tables appears only as text in their cells.
const MAX_NESTING_DEPTH: usize = 2;
/// A table without header cells is layout if one of its cells has more nodes than this.
const MAX_DATA_CELL_NODES: usize = 150;
/// Limits on a heading or a figure caption, which any number of tables may repeat.
const MAX_CAPTION_BYTES: usize = 1000;
const MAX_CAPTION_NODES: usize = 100;
/// Stands for a grid position that no cell covers.
const NO_CELL: u32 = 0;

/// The data tables of a page.
#[derive(Debug, Default)]
pub struct Tables {
    /// A JSON array of objects with `caption`, `columns` and `rows`, with one row per line.
    pub json: String,
    /// How many tables were skipped because their spans expand past the limit.
    pub skipped_count: usize,
}

impl Tables {
    /// Describes the skipped tables, if there are any.
    pub fn build_warning(&self) -> Option<String> {
        let (count, megabytes) = (self.skipped_count, MAX_EXPANSION_BYTES >> 20);
        (count > 0).then(|| format!("{count} table(s) were skipped because colspan, rowspan and padding would add more than {megabytes} MB: read them with the format html"))
    }
}

/// Reads the data tables in `view`, in document order. A spanning cell is repeated in each position
/// that it covers.
pub fn read_tables<'a>(html: &'a Html<'a>, view: &View<'a>) -> Tables {
    let mut tables = Tables { json: "[".to_owned(), skipped_count: 0 };
    let mut expansion_budget = MAX_EXPANSION_BYTES;
    let mut heading = None;
    let mut enclosing_ends: Vec<usize> = Vec::new();
    for node in view.nodes(html.body()) {
        if node.tag().heading_level().is_some() {
            heading = Some(node);
        }
        if !is_table(node) {
            continue;
        }
        enclosing_ends.retain(|end| *end > node.index());
        let rows = list_rows(view, node);
        if enclosing_ends.len() >= MAX_NESTING_DEPTH || !is_data_table(view, node, &rows) {
            continue;
        }
        enclosing_ends.push(node.range().end);
        let Some(grid) = Grid::build(view, &rows, &mut expansion_budget) else {
            tables.skipped_count += 1;
            continue;
        };
        let caption = find_caption(view, node).or_else(|| read_shared_caption(view, heading?));
        if grid.text.chars().any(|c| !c.is_whitespace()) {
            tables.json.push_str(if tables.json.len() > 1 { ",\n" } else { "" });
            grid.write_json(
                caption.as_deref().filter(|caption| !caption.is_empty()),
                &mut tables.json,
            );
        }
    }
    tables.json.push(']');
    tables
}

fn has_role(element: Node, roles: &[&str]) -> bool {
    element.attr("role").is_some_and(|role| roles.contains(&role))
}

fn is_table(element: Node) -> bool {
    element.tag() == Tag::Table || has_role(element, &["table", "grid", "treegrid"])
}

fn is_header_cell(cell: Node) -> bool {
    cell.tag() == Tag::Th || has_role(cell, &["columnheader"])
}

/// Lists the outermost visible descendants that `is_match` accepts, without entering other tables.
fn list_members<'a>(
    view: &View<'a>,
    root: Node<'a>,
    is_match: impl Fn(Node) -> bool,
) -> impl Iterator<Item = Node<'a>> {
    let mut next = root.children().next();
    std::iter::from_fn(move || {
        loop {
            let node = next?;
            let is_member = view.shows(node) && is_match(node);
            let is_entered = !is_member && view.shows(node) && !is_table(node);
            let mut path = crate::text::walk_up(node).take_while(|ancestor| *ancestor != root);
            next = node
                .children()
                .next()
                .filter(|_| is_entered)
                .or_else(|| path.find_map(Node::next_sibling));
            if is_member {
                return Some(node);
            }
        }
    })
}

fn list_cells<'a>(view: &View<'a>, row: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    list_members(view, row, |node| {
        matches!(node.tag(), Tag::Td | Tag::Th)
            || has_role(node, &["cell", "gridcell", "columnheader", "rowheader"])
    })
}

/// Lists the rows as a browser orders them: `<thead>` first and `<tfoot>` last.
fn list_rows<'a>(view: &View<'a>, table: Node<'a>) -> Vec<Node<'a>> {
    let mut rows: Vec<_> =
        list_members(view, table, |node| node.tag() == Tag::Tr || has_role(node, &["row"]))
            .collect();
    rows.sort_by_key(|row| match row.parent().map(Node::tag) {
        Some(Tag::Thead) => 0,
        Some(Tag::Tfoot) => 2,
        _ => 1,
    });
    rows
}

fn is_data_table<'a>(view: &View<'a>, table: Node<'a>, rows: &[Node<'a>]) -> bool {
    let cells = || rows.iter().flat_map(|row| list_cells(view, *row));
    if has_role(table, &["presentation", "none"]) || rows.is_empty() {
        return false;
    }
    if cells().any(is_header_cell)
        || table.children().any(|child| matches!(child.tag(), Tag::Caption | Tag::Thead))
    {
        return cells().nth(1).is_some();
    }
    let is_layout_cell = |cell: Node| {
        cell.range().len() > MAX_DATA_CELL_NODES
            || [Tag::Table, Tag::H1].iter().any(|tag| cell.find(*tag).is_some())
    };
    let has_text = |cell: &Node| cell.subtree().any(Node::has_words);
    !cells().any(is_layout_cell)
        && rows
            .iter()
            .filter(|row| list_cells(view, **row).filter(has_text).nth(1).is_some())
            .nth(1)
            .is_some()
}

fn find_caption<'a>(view: &View<'a>, table: Node<'a>) -> Option<String> {
    let figure = table.ancestors().take(2).find(|ancestor| ancestor.tag() == Tag::Figure);
    let figure_caption = || figure?.children().take(8).find(|child| child.tag() == Tag::Figcaption);
    let element = table.children().find(|child| child.tag() == Tag::Caption);
    let shared = || read_shared_caption(view, figure_caption()?);
    let caption = element.map(|element| view.text(element)).or_else(shared);
    caption.filter(|text| !text.is_empty()).or_else(|| table.attr("aria-label").map(str::to_owned))
}

fn read_shared_caption(view: &View, element: Node) -> Option<String> {
    let count_bytes = || element.subtree().filter_map(Node::as_text).map(str::len).sum::<usize>();
    (element.range().len() <= MAX_CAPTION_NODES && count_bytes() <= MAX_CAPTION_BYTES)
        .then(|| view.text(element))
}

/// A table's cells by position. All text shares one buffer, since cells may number millions.
struct Grid {
    text: String,
    /// The range of cell `n` in `text` is `cell_ends[n - 1]..cell_ends[n]`.
    cell_ends: Vec<u32>,
    /// The cell at each position, row after row.
    positions: Vec<u32>,
    row_ends: Vec<u32>,
    /// Columns that only a span reaches are excluded, as `colspan=100` often means "all".
    column_count: usize,
    header_row_count: usize,
}

impl Grid {
    /// Returns `None` if spans and padding exceed `budget`.
    fn build<'a>(view: &View<'a>, rows: &[Node<'a>], budget: &mut usize) -> Option<Self> {
        let mut grid = Self {
            text: String::new(),
            cell_ends: vec![0],
            positions: Vec::new(),
            row_ends: Vec::new(),
            column_count: 0,
            header_row_count: 0,
        };
        // By column: the cell that covers it, and the index of the first row that it does not cover.
        let mut coverage: Vec<(u32, usize)> = Vec::new();
        for (row_index, row) in rows.iter().enumerate() {
            // A span ends with its row group.
            if row.tag() == Tag::Tr && row_index > 0 && rows[row_index - 1].parent() != row.parent()
            {
                coverage.clear();
            }
            while coverage.pop_if(|(_, end_row)| *end_row <= row_index).is_some() {}
            let (mut column, mut own_bytes, mut is_header) = (0, 0, true);
            for cell in list_cells(view, *row) {
                while coverage.get(column).is_some_and(|(_, end_row)| *end_row > row_index) {
                    column += 1;
                }
                let text = view.text(cell);
                is_header &= is_header_cell(cell) || text.is_empty();
                own_bytes += text.len() + EMPTY_CELL_BYTES;
                grid.text.push_str(&text);
                grid.cell_ends.push(grid.text.len() as u32);
                grid.column_count = grid.column_count.max(column + 1);
                let column_span =
                    read_span(cell, ["colspan", "aria-colspan"]).clamp(1, MAX_COLUMN_SPAN);
                let row_span = Some(read_span(cell, ["rowspan", "aria-rowspan"]))
                    .filter(|span| (1..MAX_ROW_SPAN).contains(span));
                if coverage.len() + column_span > *budget + own_bytes {
                    *budget = 0;
                    return None;
                }
                coverage.resize(coverage.len().max(column + column_span), (NO_CELL, 0));
                coverage[column..column + column_span].fill((
                    grid.cell_ends.len() as u32 - 1,
                    row_index + row_span.unwrap_or(MAX_ROW_SPAN),
                ));
                column += column_span;
            }
            let start = grid.positions.len();
            grid.positions.extend(
                coverage
                    .iter()
                    .map(|(cell, end_row)| if *end_row > row_index { *cell } else { NO_CELL }),
            );
            grid.row_ends.push(grid.positions.len() as u32);
            let row_bytes: u64 = grid.positions[start..]
                .iter()
                .map(|cell| (grid.get_text(*cell).len() + EMPTY_CELL_BYTES) as u64)
                .sum();
            charge(budget, row_bytes.saturating_sub(own_bytes as u64))?;
            let is_in_head = row.parent().is_some_and(|parent| parent.tag() == Tag::Thead);
            grid.header_row_count +=
                usize::from(grid.header_row_count == row_index && (is_in_head || is_header));
        }
        if grid.header_row_count == rows.len() {
            grid.header_row_count = 1;
        }
        let padding: u64 =
            grid.list_rows().map(|row| grid.column_count.saturating_sub(row.len()) as u64).sum();
        charge(budget, padding * EMPTY_CELL_BYTES as u64)?;
        Some(grid)
    }

    fn get_text(&self, cell: u32) -> &str {
        let start = self.cell_ends[(cell as usize).saturating_sub(1)];
        &self.text[start as usize..self.cell_ends[cell as usize] as usize]
    }

    fn list_rows(&self) -> impl Iterator<Item = &[u32]> {
        let starts = std::iter::once(&0).chain(&self.row_ends);
        starts
            .zip(&self.row_ends)
            .map(|(start, end)| &self.positions[*start as usize..*end as usize])
    }

    fn get_text_at(&self, row: &[u32], column: usize) -> &str {
        self.get_text(row.get(column).copied().unwrap_or(NO_CELL))
    }

    /// Joins the header rows of each column with ` / `.
    fn build_column_names(&self) -> Option<Vec<String>> {
        let build_name = |column| {
            let mut parts: Vec<&str> = self
                .list_rows()
                .take(self.header_row_count)
                .map(|row| self.get_text_at(row, column))
                .collect();
            parts.retain(|part| !part.is_empty());
            parts.dedup();
            parts.join(" / ")
        };
        (self.header_row_count > 0).then(|| (0..self.column_count).map(build_name).collect())
    }

    fn write_json(&self, caption: Option<&str>, json: &mut String) {
        let (caption, columns) =
            (serde_json::json!(caption), serde_json::json!(self.build_column_names()));
        // Neither writing to a `String` nor serializing strings can fail.
        let _ = write!(json, "{{\"caption\":{caption},\"columns\":{columns},\"rows\":[");
        for (index, row) in
            self.list_rows().skip(self.header_row_count).filter(|row| !row.is_empty()).enumerate()
        {
            let cells: Vec<&str> =
                (0..self.column_count).map(|column| self.get_text_at(row, column)).collect();
            json.push_str(if index > 0 { ",\n" } else { "\n" });
            json.push_str(&serde_json::to_string(&cells).unwrap_or_default());
        }
        json.push_str("]}");
    }
}

/// Subtracts `cost` from `budget`, or exhausts the budget and returns `None`.
fn charge(budget: &mut usize, cost: u64) -> Option<()> {
    let remaining = usize::try_from(cost).ok().and_then(|cost| budget.checked_sub(cost));
    *budget = remaining.unwrap_or(0);
    remaining.map(drop)
}

/// Reads a span attribute by its leading digits, as a browser does. The default is 1.
fn read_span(cell: Node, names: [&str; 2]) -> usize {
    let value = names.iter().find_map(|name| cell.attr(name)).unwrap_or_default().trim_start();
    let digits = value.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
    if digits.is_empty() { 1 } else { digits.parse().unwrap_or(usize::MAX) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read_source(source: &str) -> (Value, usize) {
        let html = Html::parse(source);
        let tables = read_tables(&html, &View::visible(&html));
        (serde_json::from_str(&tables.json).unwrap(), tables.skipped_count)
    }

    #[test]
    fn expands_spans_and_joins_header_rows() {
        let source = "<h2>Tides</h2><table><tfoot><tr><td colspan=100>Local time</tfoot>\
            <thead><tr><th rowspan=2>Port<th colspan=2>High<tr><th>am<th>pm</thead>\
            <tbody><tr><td rowspan=0>Dover<td>4<td>16<tr hidden><td>x<tr><td>5</table>";
        let rows = json!([
            ["Dover", "4", "16"],
            ["Dover", "5", ""],
            ["Local time", "Local time", "Local time"]
        ]);
        assert_eq!(
            read_source(source).0,
            json!([{"caption": "Tides", "columns": ["Port", "High / am", "High / pm"], "rows": rows}])
        );
    }

    #[test]
    fn skips_layout_tables_but_not_the_data_inside() {
        let source = "<table><tr><td>Menu<td><table><caption>Rope</caption><tr><th>Length<td>4 m</table><tr><td>a<td>b</table>";
        assert_eq!(
            read_source(source).0,
            json!([{"caption": "Rope", "columns": null, "rows": [["Length", "4 m"]]}])
        );
    }

    #[test]
    fn reads_aria_tables() {
        let source = "<div role=table aria-label=Ports><div><div role=row><b role=columnheader>Port</b></div></div><div role=row><i role=cell>Dover</i></div></div>";
        assert_eq!(
            read_source(source).0,
            json!([{"caption": "Ports", "columns": ["Port"], "rows": [["Dover"]]}])
        );
    }

    #[test]
    fn skips_a_table_past_the_expansion_limit() {
        let source = format!(
            "<table><tr><th colspan=1000 rowspan=0>{}{}</table><table><tr><th>a<td>b</table>",
            "x".repeat(1000),
            "<tr><td>1".repeat(100)
        );
        let (tables, skipped_count) = read_source(&source);
        assert_eq!((&tables[0]["rows"], skipped_count), (&json!([["a", "b"]]), 1));
    }
}
