//! Keeps a table's values in their columns where a row leaves a cell empty.

use std::ops::Range;

use crate::lines::Line;

/// Stands in a line's text for a cell that is empty.
pub const EMPTY: &str = "\0";

/// Wider than any table that fits a page.
const MAX_COLUMNS: usize = 64;

/// Marks the empty cells of each run of rows. The fullest rows show where the columns are.
pub fn mark_empty_cells(lines: &mut [Line]) {
    for rows in lines.chunk_by_mut(|above, below| is_row(above) && is_row(below)) {
        let count = rows.iter().map(|it| it.gaps.len() + 1).max().unwrap_or(0);
        let full = rows.iter().filter(|it| it.gaps.len() + 1 == count).map(cells);
        let widen = |all: Vec<Range<f64>>, row: Vec<Range<f64>>| {
            all.iter().zip(row).map(|(a, b)| a.start.min(b.start)..a.end.max(b.end)).collect()
        };
        let columns = full.reduce(widen).unwrap_or_default();
        for row in rows.iter_mut().filter(|it| it.gaps.len() + 1 < count) {
            if let Some(text) = aligned(row, &columns) {
                row.text = text;
            }
        }
    }
}

/// A list item has a gap too, after its bullet.
fn is_row(line: &Line) -> bool {
    (1..MAX_COLUMNS).contains(&line.gaps.len())
        && line.text.split('\t').count() == line.gaps.len() + 1
        && line.text.split('\t').all(|it| !it.trim().is_empty())
        && line.text.split('\t').next().is_some_and(|it| it.contains(char::is_alphanumeric))
}

/// From where to where each cell's text reaches.
fn cells(line: &Line) -> Vec<Range<f64>> {
    let starts = [line.start.x].into_iter().chain(line.gaps.iter().map(|it| it.end));
    let ends = line.gaps.iter().map(|it| it.start).chain([line.end.x]);
    starts.zip(ends).map(|(start, end)| start..end).collect()
}

/// The row with its empty cells, if each of its texts lies in a column of its own.
fn aligned(row: &Line, columns: &[Range<f64>]) -> Option<String> {
    let mut texts = Vec::new();
    for (cell, text) in cells(row).into_iter().zip(row.text.split('\t')) {
        let overlaps = |column: &Range<f64>| column.start < cell.end && cell.start < column.end;
        let column = columns.iter().position(overlaps)?;
        if column < texts.len() || columns[column + 1..].iter().any(overlaps) {
            return None;
        }
        texts.resize(column, EMPTY);
        texts.push(text);
    }
    Some(texts.join("\t"))
}
