//! Cuts the visible body into blocks and regions, in one pass over its nodes.

use scrapehost_html::{Html, Node, Tag, View};

use super::{Block, Hints, Page, Region, Semantics, TextStatistics};
use crate::tokens::{Source, for_each_stem, mix_hash, to_token};

/// Segmentation stops after this many blocks, so that time and memory stay bounded on a page of
/// millions of cells.
const MAX_BLOCK_COUNT: usize = 8192;

/// Of the elements that start with one block, only this many outermost ones become regions.
const MAX_NEW_REGIONS: usize = 64;

/// An element that the traversal is inside.
struct OpenElement<'a> {
    node: Node<'a>,
    end: usize,
    semantics: Semantics,
    /// Its semantics and those of its ancestors.
    context: Semantics,
    /// The nearest block-level element, which may be itself.
    container: Node<'a>,
}

#[derive(Default)]
struct Segmenter<'a> {
    /// Until [`merge_wrappers`] runs, it has one region for each element.
    page: Page,
    open_elements: Vec<OpenElement<'a>>,
    /// The region and template of the outermost open elements. The others have no block yet.
    open_regions: Vec<(usize, u32)>,
    /// The container of the last block's last text.
    last_container: Option<Node<'a>>,
    /// Whether a block-level element started since the last text.
    has_boundary: bool,
    image_count: u32,
    /// The page's host name without `www.`, or empty if it is unknown.
    site: String,
}

pub(super) fn segment_body<'a>(html: &'a Html<'a>, view: &View<'a>) -> Page {
    let body = html.body();
    let mut segmenter = Segmenter::default();
    let url =
        Some(html.resolve("")).filter(|url| url.starts_with("http")).or_else(|| html.canonical());
    segmenter.site = split_url(&url.unwrap_or_default()).0.to_owned();
    let none = Semantics::default();
    let root = OpenElement {
        node: body,
        end: usize::MAX,
        semantics: none,
        context: none,
        container: body,
    };
    segmenter.open_elements.push(root);
    for node in view.nodes(body).skip(1) {
        if segmenter.page.blocks.len() == MAX_BLOCK_COUNT {
            segmenter.page.overflow_start =
                segmenter.page.blocks.last().map(|block| block.nodes.end);
            break;
        }
        segmenter.close_elements(node.index());
        match node.as_text() {
            None => segmenter.open_element(node),
            Some(text) if node.has_words() => segmenter.add_text(node, text),
            Some(_) => {}
        }
    }
    merge_wrappers(segmenter.page)
}

impl<'a> Segmenter<'a> {
    fn innermost(&self) -> &OpenElement<'a> {
        &self.open_elements[self.open_elements.len() - 1]
    }

    fn close_elements(&mut self, node_index: usize) {
        while self.open_elements.pop_if(|element| element.end <= node_index).is_some() {}
        self.open_regions.truncate(self.open_elements.len());
    }

    fn open_element(&mut self, node: Node<'a>) {
        let &OpenElement { context, container, .. } = self.innermost();
        let is_block = node.tag().is_block() && !context.intersects(Semantics::CODE);
        self.has_boundary |= is_block;
        self.image_count += u32::from(node.tag() == Tag::Img);
        if node.range().len() == 1 {
            return;
        }
        let mut semantics =
            Semantics::from_element(node.tag(), node.attr("role").unwrap_or_default());
        if node.attr("aria-hidden") == Some("true") {
            semantics |= Semantics::ARIA_HIDDEN;
        }
        if node.tag() == Tag::A {
            semantics |= classify_link(node.attr("href").unwrap_or_default(), &self.site);
        } else if node.tag() == Tag::Button && node.attr("aria-controls").is_some() {
            semantics |= Semantics::DISCLOSURE;
        }
        self.open_elements.push(OpenElement {
            node,
            end: node.range().end,
            semantics,
            context: context | semantics,
            container: if is_block { node } else { container },
        });
    }

    fn add_text(&mut self, node: Node<'a>, text: &str) {
        let &OpenElement { context, container, .. } = self.innermost();
        let last_container = self.last_container.replace(container);
        let has_boundary =
            std::mem::take(&mut self.has_boundary) || last_container != Some(container);
        if has_boundary && !self.merge_menu_link() && !self.merge_list_item(last_container) {
            self.start_block(node);
        }
        let Some(block) = self.page.blocks.last_mut() else { return };
        let previous_word_count = block.text.word_count;
        block.text.add_text(text);
        block.nodes.end = node.range().end;
        let added = block.text.word_count - previous_word_count;
        let count_in = |element| if context.intersects(element) { added } else { 0 };
        block.link_word_count += count_in(Semantics::LINK);
        block.external_link_word_count += count_in(Semantics::EXTERNAL_LINK);
        block.bold_word_count += count_in(Semantics::BOLD);
        block.italic_word_count += count_in(Semantics::ITALIC);
    }

    /// Continues the last block if both it and the current text are links in one landmark of the
    /// site. Menus would otherwise be a large share of the blocks to score. Returns whether it did.
    fn merge_menu_link(&mut self) -> bool {
        let context = self.innermost().context;
        let landmarks = context.0 & Semantics::LANDMARKS.0;
        let is_menu_link = context.intersects(Semantics::LINK)
            && context.intersects(Semantics::NAVIGATION | Semantics::HEADER | Semantics::FOOTER)
            && !context.intersects(Semantics::MAIN | Semantics::ARTICLE)
            && self.innermost().container.tag() != Tag::H1;
        let menu = self.page.blocks.last_mut().filter(|block| {
            is_menu_link
                && block.context.0 & Semantics::LANDMARKS.0 == landmarks
                && block.link_word_count == block.text.word_count
                && block.tag != Tag::H1
        });
        let Some(menu) = menu else { return false };
        menu.item_count += 1;
        menu.image_count += std::mem::take(&mut self.image_count);
        self.page.menu_link_count += 1;
        true
    }

    /// Continues the last block if the current text starts the next plain item of its list.
    /// Returns whether it did.
    fn merge_list_item(&mut self, last_container: Option<Node>) -> bool {
        let container = self.innermost().container;
        let (Some(block), Some(last_container)) = (self.page.blocks.last_mut(), last_container)
        else {
            return false;
        };
        let is_next_item = container.tag() == Tag::Li
            && last_container.tag() == Tag::Li
            && container.parent() == last_container.parent()
            && is_plain_item(container)
            && (block.item_count > 1 || is_plain_item(last_container));
        if is_next_item {
            block.item_count += 1;
            block.image_count += std::mem::take(&mut self.image_count);
        }
        is_next_item
    }

    fn start_block(&mut self, first_text: Node) {
        let first_new = self.open_regions.len();
        for index in first_new..self.open_elements.len() {
            let entry = match self.open_regions.last() {
                Some(&parent) if index - first_new >= MAX_NEW_REGIONS => parent,
                _ => self.add_element_region(index),
            };
            self.open_regions.push(entry);
        }
        let (parent, template) = self.open_regions[self.open_regions.len() - 1];
        let &OpenElement { context, container, .. } = self.innermost();
        let region = self.add_region(parent, container.tag());
        self.page.regions[region].blocks.end += 1;
        self.page.blocks.push(Block {
            nodes: first_text.range(),
            region,
            tokens: 0..0,
            heading_tokens: 0..0,
            template,
            tag: container.tag(),
            context,
            text: TextStatistics::default(),
            item_count: 1,
            link_word_count: 0,
            external_link_word_count: 0,
            bold_word_count: 0,
            italic_word_count: 0,
            image_count: std::mem::take(&mut self.image_count),
            has_price: false,
            template_index: 0,
            heading: None,
        });
    }

    fn add_region(&mut self, parent: usize, tag: Tag) -> usize {
        let Page { regions, tokens, blocks, .. } = &mut self.page;
        regions.push(Region {
            parent,
            tokens: tokens.len()..tokens.len(),
            blocks: blocks.len()..blocks.len(),
            tag,
            semantics: Semantics::default(),
            hints: Hints::default(),
            signature: 0,
            depth: 0,
            series: None,
        });
        regions.len() - 1
    }

    /// Adds the region of the open element at `index`. Returns the region's index and template.
    fn add_element_region(&mut self, index: usize) -> (usize, u32) {
        let OpenElement { node, semantics, .. } = self.open_elements[index];
        let (parent, parent_template) = self.open_regions.last().copied().unwrap_or_default();
        let region_index = self.add_region(parent, node.tag());
        let region = &mut self.page.regions[region_index];
        (region.semantics, region.signature) = (semantics, node.tag() as u32);
        // The body's classes describe the page, and would shift every block alike.
        if index > 0 {
            read_names(node, region, &mut self.page.tokens);
        }
        // A link or bold word that starts a paragraph does not make it another kind of paragraph.
        let is_phrase =
            matches!(node.tag(), Tag::A | Tag::B | Tag::Strong | Tag::I | Tag::Em | Tag::Code);
        if is_phrase {
            return (region_index, parent_template);
        }
        // A nested reply has the template of the post that it answers.
        let signature = region.signature;
        let is_recursive = signature != node.tag() as u32
            && matches!(node.tag(), Tag::Li | Tag::Div | Tag::Article);
        let mut outer_regions =
            self.open_regions.iter().rev().take(if is_recursive { 4 } else { 0 }).skip(1);
        let template = outer_regions
            .find(|(outer, _)| self.page.regions[*outer].signature == signature)
            .map_or(mix_hash(parent_template, signature), |outer| outer.1);
        (region_index, template)
    }
}

/// Splits a URL into its host without `www.`, which is empty if the URL is relative, and the rest.
fn split_url(url: &str) -> (&str, &str) {
    let Some(rest) =
        ["https://", "http://", "//"].iter().find_map(|prefix| url.strip_prefix(prefix))
    else {
        return ("", url);
    };
    let rest = rest.strip_prefix("www.").unwrap_or(rest);
    rest.split_at(rest.bytes().position(|byte| byte == b'/').unwrap_or(rest.len()))
}

/// An email address or telephone number is text, and not navigation.
fn classify_link(href: &str, site: &str) -> Semantics {
    let host = split_url(href).0;
    if href.is_empty() || href.starts_with('#') {
        Semantics::LINK | Semantics::FRAGMENT_LINK
    } else if href.starts_with("tel:")
        || (href.starts_with("mailto:") && !href.starts_with("mailto:?"))
    {
        Semantics::default()
    } else if !host.is_empty() && !site.is_empty() && !host.ends_with(site) && !site.ends_with(host)
    {
        Semantics::LINK | Semantics::EXTERNAL_LINK
    } else {
        Semantics::LINK
    }
}

/// Whether a list item has only inline content. Long items are not examined.
fn is_plain_item(item: Node) -> bool {
    item.range().len() <= 64 && !item.subtree().skip(1).any(|node| node.tag().is_block())
}

/// Sets a region's tokens, hints and signature from its element's name and attributes.
fn read_names(element: Node, region: &mut Region, tokens: &mut Vec<u16>) {
    let mut add_token = |hash| tokens.push(to_token(Source::Markup, hash));
    match element.tag() {
        Tag::Div => {}
        Tag::Other => for_each_stem(element.name(), |stem| {
            add_token(stem);
            region.hints |= Hints::from_stem(stem);
        }),
        tag => add_token(tag as u32),
    }
    for (name, value) in element.attrs().take(8) {
        match name {
            "class" | "id" | "role" | "itemprop" | "aria-label" | "data-testid" => {
                let (mut stem_count, mut signature_length) =
                    (0, if name == "class" { 0 } else { 2 });
                for_each_stem(value, |stem| {
                    stem_count += 1;
                    if stem_count > 12 {
                        return;
                    }
                    add_token(stem);
                    let hints = Hints::from_stem(stem);
                    region.hints |= hints;
                    if signature_length < 2 && hints != Hints::STATE {
                        region.signature = mix_hash(region.signature, stem);
                        signature_length += 1;
                    }
                });
            }
            // A link's directory, such as `/tag/` or `/product/`, says what it is.
            "href" => {
                let path = split_url(value).1;
                let directory =
                    path.trim_end_matches('/').rsplit_once('/').map_or("", |parts| parts.0);
                for_each_stem(&directory[..directory.floor_char_boundary(24)], |stem| {
                    add_token(mix_hash(stem, 2))
                });
            }
            _ => {}
        }
    }
    region.tokens.end = tokens.len();
}

/// Merges each region into its parent if both contain the same blocks.
fn merge_wrappers(mut page: Page) -> Page {
    let mut elements = std::mem::take(&mut page.regions);
    for index in (1..elements.len()).rev() {
        let (parent, end) = (elements[index].parent, elements[index].blocks.end);
        elements[parent].blocks.end = elements[parent].blocks.end.max(end);
    }
    let mut new_indices = Vec::with_capacity(elements.len());
    for element in elements {
        let parent = new_indices.get(element.parent).copied().unwrap_or(0);
        match page.regions.get_mut(parent) {
            // Such elements start with the same block, so their tokens are adjacent.
            Some(wrapper) if wrapper.blocks == element.blocks => {
                wrapper.tokens.end = element.tokens.end;
                wrapper.tag = element.tag;
                wrapper.semantics |= element.semantics;
                wrapper.hints |= element.hints;
                new_indices.push(parent);
            }
            outer => {
                let depth = outer.map_or(0, |outer| outer.depth + 1);
                new_indices.push(page.regions.len());
                page.regions.push(Region { parent, depth, ..element });
            }
        }
    }
    for block in &mut page.blocks {
        block.region = new_indices[block.region];
    }
    page
}
