//! Lines into paragraphs, headings and code.

use std::collections::BTreeMap;

use scrapehost_html::Draft;

use crate::columns::EMPTY;
use crate::lines::Line;

/// The font size that most of the text has.
pub fn body_size<'l>(lines: impl Iterator<Item = &'l Line>) -> f64 {
    let mut lengths = BTreeMap::<u32, usize>::new();
    for line in lines {
        *lengths.entry((line.size * 10.0).round() as u32).or_default() += line.text.len();
    }
    lengths.into_iter().max_by_key(|it| it.1).map_or(0.0, |it| f64::from(it.0) / 10.0)
}

pub fn compose(lines: &[Line], body_size: f64, draft: &mut Draft) {
    let mut steps: Vec<f64> = lines
        .windows(2)
        .map(|it| (it[1].start.y - it[0].start.y) / it[0].size)
        .filter(|it| (0.9..2.5).contains(it))
        .collect();
    steps.sort_by(f64::total_cmp);
    // The usual distance between lines of one paragraph, in ems.
    let leading = steps.get(steps.len() / 4).filter(|_| steps.len() > 3).copied().unwrap_or(1.25);
    let continues = |above: &Line, below: &Line| {
        let step = (below.start.y - above.start.y) / above.size;
        let reach = if above.is_typed() { 2.7 } else { leading.max(1.15) * 1.2 };
        step > 0.0
            && step < reach
            && (below.size / above.size - 1.0).abs() < 0.12
            && above.is_typed() == below.is_typed()
    };
    for block in lines.chunk_by(continues) {
        if block[0].is_typed()
            && block.iter().any(|it| it.text.chars().filter(char::is_ascii_alphabetic).count() > 3)
        {
            code(block, draft);
            continue;
        }
        let length: usize = block.iter().map(|it| it.text.len()).sum();
        let name = match block[0].size / body_size {
            _ if length > 200 || block.iter().any(|it| it.text.contains(". . . .")) => "p",
            1.7.. => "h1",
            1.35.. => "h2",
            1.15.. => "h3",
            _ => "p",
        };
        draft.markup(&format!("<{name}>"));
        for text in unwrapped(block) {
            draft.text(&text).markup("<br>");
        }
        draft.markup(&format!("</{name}>"));
    }
}

fn code(block: &[Line], draft: &mut Draft) {
    let margin = block.iter().map(|it| it.start.x).fold(f64::MAX, f64::min);
    let indented = |line: &Line| {
        let indent = ((line.start.x - margin) / line.pitch).round() as usize;
        format!("{}{}", " ".repeat(indent.min(80)), line.text.replace('\t', "  "))
    };
    draft.element("pre", &block.iter().map(indented).collect::<Vec<_>>().join("\n"));
}

/// Joins the lines that broke only because they reached the margin.
fn unwrapped(block: &[Line]) -> Vec<String> {
    // One line may overrun the margin, so of several the longest is passed over.
    let mut ends: Vec<f64> = block.iter().map(|it| it.end.x).collect();
    ends.sort_by(|a, b| b.total_cmp(a));
    let margin = ends[usize::from(ends.len() > 3)];
    let mut texts: Vec<String> = Vec::new();
    let mut wraps = false;
    for line in block {
        let text = tidy(&line.text);
        let starts_item = text.starts_with(['•', '▪', '◦', '–'])
            || text.starts_with("- ")
            || line.text.contains('\t');
        match texts.last_mut().filter(|_| wraps && !starts_item) {
            Some(last) => {
                let stem = last.strip_suffix('-').filter(|it| it.ends_with(char::is_alphanumeric));
                if stem.is_some_and(is_broken_word) && text.starts_with(char::is_lowercase) {
                    last.pop();
                } else if stem.is_none()
                    && !last.ends_with(|it| ('\u{3000}'..'\u{a000}').contains(&it))
                {
                    last.push(' ');
                }
                last.push_str(&text);
            }
            None => texts.push(text),
        }
        let is_row = line.text.get(8..).is_some_and(|it| it.contains('\t'))
            || line.text.contains(". . . .")
            || line.text.contains("....");
        wraps = !is_row
            && margin - line.end.x < 4.0 * line.size
            && line.end.x - line.start.x > 14.0 * line.size;
    }
    texts
}

/// Whether a hyphen after `text` is there only because the line ends.
fn is_broken_word(text: &str) -> bool {
    let word = text.rsplit(' ').next().unwrap_or_default().to_lowercase();
    word.ends_with(char::is_alphabetic)
        && !word.contains('-')
        && !matches!(word.as_str(), "well" | "self" | "non" | "half")
}

/// Marks the gaps between columns, shortens rows of dots, and puts right-to-left text in order.
fn tidy(text: &str) -> String {
    let cells: Vec<&str> = text.split('\t').map(str::trim).filter(|it| !it.is_empty()).collect();
    let is_bullet = cells.len() == 2
        && cells[0].chars().count() == 1
        && !cells[0].starts_with(char::is_alphanumeric);
    let mut text = cells.join(if is_bullet { " " } else { " | " }).replace(EMPTY, "");
    if let Some(start) = text.find(". . . . .").or_else(|| text.find(".....")) {
        text = format!(
            "{} … {}",
            text[..start].trim_end(),
            text[start..].trim_start_matches(['.', ' ', '|'])
        );
    }
    let is_reversed =
        |it: &char| ('\u{590}'..'\u{900}').contains(it) || ('\u{fb1d}'..'\u{ff00}').contains(it);
    if text.chars().filter(is_reversed).count() * 3 <= text.chars().count() {
        return text;
    }
    // Glyphs are drawn from the left. Numbers and Latin words among them are already in order.
    let characters: Vec<char> = text.chars().collect();
    let is_forward = |it: &char| it.is_ascii_alphanumeric() || matches!(it, '.' | ',' | ':' | '/');
    characters.chunk_by(|a, b| is_forward(a) && is_forward(b)).rev().flatten().collect()
}
