//! Chooses the part of a page to return: all of it, its main content, or one section.

use scrapehost_html::{Html, View};
use scrapehost_structured::product::find_price_nodes;

use crate::anchor;

const MAX_QUOTED_ANCHOR_CHARS: usize = 300;

pub struct Selection<'a> {
    pub view: View<'a>,
    /// No part stood out as the main content, so `view` is the whole page.
    pub fell_back: bool,
    /// The visible characters that the main-content step left out.
    pub omitted_chars: usize,
    pub warnings: Vec<String>,
}

/// `text_chars` is the length of the text of `whole`.
pub fn select_content<'a>(
    html: &'a Html<'a>,
    whole: &View<'a>,
    text_chars: usize,
    is_main_only: bool,
    anchor: Option<&str>,
) -> Selection<'a> {
    let mut selection =
        Selection { view: whole.clone(), fell_back: false, omitted_chars: 0, warnings: Vec::new() };
    if is_main_only {
        let find_prices = || {
            let prices = find_price_nodes(html, whole);
            prices.price.into_iter().chain(prices.regular_price).collect()
        };
        selection.fell_back =
            !scrapehost_content::keep_main_content(html, &mut selection.view, find_prices);
    }
    let is_filtered = is_main_only && !selection.fell_back;
    if let Some(anchor) = anchor {
        let quoted: String = anchor.chars().take(MAX_QUOTED_ANCHOR_CHARS).collect();
        // A section is never filtered, so nothing of it is omitted.
        if let Some(section) = anchor::select_section(html, whole, &selection.view, anchor) {
            if !section
                .nodes(html.body())
                .any(|node| node.has_words() && selection.view.shows(node))
            {
                selection.warnings.push(format!(
                    "the main content has no match for the anchor `{quoted}`, so the section comes from the whole page"
                ));
            }
            return Selection { view: section, fell_back: false, ..selection };
        }
        let returned = if is_filtered { "its main content" } else { "all of it" };
        selection.warnings.push(format!(
            "no id or heading matches the anchor `{quoted}` in the whole page, so {returned} is returned: the part `sections` lists the anchors"
        ));
    }
    if is_filtered {
        selection.omitted_chars = text_chars.saturating_sub(selection.view.text_chars());
    } else if selection.fell_back && text_chars > 0 {
        selection.warnings.push(
            "no part of the page stood out as its main content, so the whole page is returned"
                .into(),
        );
    }
    selection
}
