//! Microdata and RDFa, converted to the shape of JSON-LD so that one reader serves all three.

use scrapehost_html::{Html, Node, Tag};
use serde_json::{Map, Value};

/// Items nested deeper than this are read as top-level items.
const MAX_DEPTH: usize = 16;
/// Bounds memory: a page of this many items and properties is far past any real catalogue page.
pub(crate) const MAX_ELEMENT_COUNT: usize = 200_000;
/// A property's text is read only from a subtree this small, which keeps nested properties linear.
const MAX_VALUE_NODES: usize = 32;
const MAX_NAMES_PER_ELEMENT: usize = 4;

/// An item and the element that holds it.
pub(crate) struct Item<'a> {
    pub element: Node<'a>,
    pub entity: Value,
}

/// Returns the top-level items in document order. Properties outside any item form one more item,
/// without a type, on the root element.
pub(crate) fn read_items<'a>(html: &'a Html<'a>) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    let mut open = vec![(html.root(), Map::new())];
    for element in list_annotated_elements(html).take(MAX_ELEMENT_COUNT) {
        while open.last().is_some_and(|(scope, _)| !scope.contains(element)) {
            close_item(&mut open, &mut items);
        }
        if is_scope(element) {
            let types = element.attr("itemtype").or(element.attr("typeof")).unwrap_or_default();
            let types = types.split_whitespace().map(|name| Value::from(strip_vocabulary(name)));
            open.push((element, Map::from_iter([("@type".to_owned(), types.collect())])));
        } else if let (Some((_, properties)), Some(value)) = (open.last_mut(), read_value(element))
        {
            for name in split_names(element).take(MAX_NAMES_PER_ELEMENT) {
                add_property(properties, name, value.as_str().into());
            }
        }
    }
    while !open.is_empty() {
        close_item(&mut open, &mut items);
    }
    items.sort_by_key(|item| item.element.index());
    items
}

pub(crate) fn list_annotated_elements<'a>(html: &'a Html<'a>) -> impl Iterator<Item = Node<'a>> {
    html.root().subtree().filter(|element| get_names(*element).is_some() || is_scope(*element))
}

fn close_item<'a>(open: &mut Vec<(Node<'a>, Map<String, Value>)>, items: &mut Vec<Item<'a>>) {
    let Some((element, properties)) = open.pop() else { return };
    let is_nested = (2..MAX_DEPTH).contains(&open.len());
    match (open.last_mut(), split_names(element).next()) {
        (Some((_, parent)), Some(name)) if is_nested => {
            add_property(parent, name, properties.into())
        }
        _ => items.push(Item { element, entity: properties.into() }),
    }
}

fn add_property(properties: &mut Map<String, Value>, name: &str, value: Value) {
    match properties.entry(name).or_insert(Value::Null) {
        Value::Array(values) => values.push(value),
        slot @ Value::Null => *slot = value,
        slot => *slot = Value::Array(vec![slot.take(), value]),
    }
}

fn is_scope(element: Node) -> bool {
    ["itemscope", "itemtype", "typeof"].iter().any(|name| element.attr(name).is_some())
}

fn get_names(element: Node<'_>) -> Option<&str> {
    element.attr("itemprop").or(element.attr("property").filter(|name| !name.starts_with("og:")))
}

fn split_names(element: Node<'_>) -> impl Iterator<Item = &str> {
    get_names(element).unwrap_or_default().split_whitespace().map(strip_vocabulary)
}

/// Reduces `https://schema.org/Product` and `schema:Product` to `Product`.
fn strip_vocabulary(name: &str) -> &str {
    name.trim_end_matches('/').rsplit(['/', ':', '#']).next().unwrap_or(name)
}

fn read_value(element: Node) -> Option<String> {
    let is_text_property =
        element.attr_is("itemprop", "name") || element.attr_is("itemprop", "brand");
    let attribute = element.attr("content").or(match element.tag() {
        Tag::Img => element.image_source(),
        Tag::Time => element.attr("datetime"),
        _ if is_text_property => None,
        _ => ["href", "resource", "src", "value"].iter().find_map(|name| element.attr(name)),
    });
    if let Some(value) = attribute.filter(|value| !value.is_empty()) {
        return Some(value.to_owned());
    }
    if element.range().len() > MAX_VALUE_NODES {
        return None;
    }
    // Joining `19<sup>99</sup>` would give 1999. The reader of displayed prices handles that form.
    let has_digit = |text: &&str| text.contains(|c: char| c.is_ascii_digit());
    let is_split_price = element.attr_holds("itemprop", &["price"])
        && element.subtree().filter_map(Node::as_text).filter(has_digit).count() > 1;
    (!is_split_price).then(|| element.text())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn microdata_and_rdfa_give_the_same_entity() {
        let expected = json!({"@type": ["Product"], "name": "Rope", "offers": {"@type": ["Offer"], "price": "4"}});
        for source in [
            "<div itemscope itemtype=https://schema.org/Product><a href=/r itemprop=name>Rope</a>\
             <p itemprop=offers itemscope itemtype=https://schema.org/Offer><meta itemprop=price content=4>",
            "<div typeof=schema:Product><b property=schema:name>Rope</b>\
             <p property=offers typeof=Offer><span property=price>4</span>",
        ] {
            assert_eq!(read_items(&Html::parse(source))[1].entity, expected);
        }
    }

    #[test]
    fn nesting_is_bounded() {
        let source = "<div itemprop=part itemscope>".repeat(400);
        let html = Html::parse(&source);
        let depth = |item: &Item| item.entity.to_string().matches("part").count();
        assert!(read_items(&html).iter().map(depth).max() < Some(MAX_DEPTH));
    }
}
