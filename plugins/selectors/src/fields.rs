//! Named fields: their notation, and reading them into JSON in the order given.

use std::collections::HashSet;
use std::fmt;

use scrapehost_html::{Format, Match, Node, Selector, View};
use scrapehost_sdk::{Error, Result, Value};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{no_match, parse};

const NOTATION: &str =
    r#"a field is "css", ["css"], {"css": "…", "first": true} or {"css": "…", "fields": {…}}"#;

/// The `fields` option as written. Unlike `Value`, it keeps the order of names.
pub enum Spec {
    Text(String),
    Flag(bool),
    List(Vec<Spec>),
    Object(Vec<(String, Spec)>),
}

impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SpecVisitor)
    }
}

struct SpecVisitor;

impl<'de> Visitor<'de> for SpecVisitor {
    type Value = Spec;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "a field; {NOTATION}")
    }

    fn visit_str<E>(self, text: &str) -> Result<Spec, E> {
        Ok(Spec::Text(text.to_owned()))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Spec, E> {
        Ok(Spec::Flag(flag))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Spec, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Spec::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Spec, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Spec::Object)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Count {
    /// Null, one value or a list, by the number of matches.
    Natural,
    First,
    List,
}

pub struct Field {
    /// The names that lead here, joined by dots.
    path: String,
    /// Without a selector, a field only groups others.
    selector: Option<(String, Selector)>,
    count: Count,
    fields: Option<Vec<(String, Field)>>,
}

/// The whole request as one field. With `css`, it is a list of items.
pub fn compile(css: Option<&str>, fields: &Spec) -> Result<Field> {
    Field::new("", css, Some(fields), if css.is_some() { Count::List } else { Count::First })
}

fn malformed(path: &str) -> Error {
    let name = if path.is_empty() { "fields" } else { path };
    Error::invalid_input(format!("`{name}` is not a valid field")).with_hint(NOTATION)
}

impl Field {
    fn new(path: &str, css: Option<&str>, fields: Option<&Spec>, count: Count) -> Result<Self> {
        let child = |(name, spec): &(String, Spec)| {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            Ok((name.clone(), Self::from_spec(&path, spec)?))
        };
        let fields = match fields {
            None => None,
            Some(Spec::Object(entries)) => Some(entries.iter().map(child).collect::<Result<_>>()?),
            Some(_) => return Err(malformed(path)),
        };
        let selector = css.map(|css| parse(css).map(|it| (css.to_owned(), it))).transpose()?;
        Ok(Self { path: path.to_owned(), selector, count, fields })
    }

    fn from_spec(path: &str, spec: &Spec) -> Result<Self> {
        match spec {
            Spec::Text(css) => Self::new(path, Some(css), None, Count::Natural),
            Spec::List(items) if items.len() == 1 => {
                Ok(Self { count: Count::List, ..Self::from_spec(path, &items[0])? })
            }
            Spec::Object(entries)
                if entries.iter().any(|it| matches!(it.0.as_str(), "css" | "selector")) =>
            {
                let (mut css, mut fields, mut is_first) = (None, None, false);
                for (name, value) in entries {
                    match (name.as_str(), value) {
                        ("css" | "selector", Spec::Text(text)) => css = Some(text.as_str()),
                        ("first", Spec::Flag(flag)) => is_first = *flag,
                        ("fields", _) => fields = Some(value),
                        _ => return Err(malformed(path)),
                    }
                }
                let many = if fields.is_some() { Count::List } else { Count::Natural };
                Self::new(path, css, fields, if is_first { Count::First } else { many })
            }
            Spec::Object(_) => Self::new(path, None, Some(spec), Count::First),
            _ => Err(malformed(path)),
        }
    }
}

pub struct Reader<'v, 'a> {
    view: &'v View<'a>,
    format: Format,
    /// The paths of the fields that matched at least once.
    matched: HashSet<String>,
}

impl<'v, 'a> Reader<'v, 'a> {
    pub fn new(view: &'v View<'a>, format: Format) -> Self {
        Self { view, format, matched: HashSet::new() }
    }

    /// The field's value within `scope`, as JSON. The depth of the options bounds the recursion.
    pub fn read(&mut self, field: &Field, scope: Node<'a>) -> String {
        let mut matches =
            field.selector.as_ref().map_or(vec![Match::Element(scope)], |it| it.1.find(scope));
        matches.retain(|it| self.view.shows(it.node()));
        let mut values: Vec<String> = match &field.fields {
            Some(fields) => {
                let wanted = if field.count == Count::First { 1 } else { usize::MAX };
                matches.iter().take(wanted).map(|it| self.read_object(fields, it.node())).collect()
            }
            None => self
                .view
                .write_matches(&matches, self.format)
                .into_iter()
                .map(|it| Value::from(it).to_string())
                .collect(),
        };
        if !values.is_empty() && !self.matched.contains(&field.path) {
            self.matched.insert(field.path.clone());
        }
        match (field.count, values.len()) {
            (Count::First | Count::Natural, 0) => "null".to_owned(),
            (Count::First, _) | (Count::Natural, 1) => values.swap_remove(0),
            _ => format!("[{}]", values.join(",")),
        }
    }

    fn read_object(&mut self, fields: &[(String, Field)], scope: Node<'a>) -> String {
        let member = |(name, field): &(String, Field)| {
            format!("{}:{}", Value::from(name.as_str()), self.read(field, scope))
        };
        format!("{{{}}}", fields.iter().map(member).collect::<Vec<_>>().join(","))
    }

    /// One warning for each outermost field that matched nowhere.
    pub fn warnings(&self, field: &Field, root: Node<'a>) -> Vec<String> {
        match &field.selector {
            Some((css, selector)) if !self.matched.contains(&field.path) => {
                let reason = no_match(css, &selector.find(root), self.view);
                vec![if field.path.is_empty() {
                    reason
                } else {
                    format!("field `{}`: {reason}", field.path)
                }]
            }
            _ => field.fields.iter().flatten().flat_map(|it| self.warnings(&it.1, root)).collect(),
        }
    }
}
