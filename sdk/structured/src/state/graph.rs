//! A graph of JavaScript values, and its bounded serialization as JSON.
//!
//! Frameworks serialize shared and cyclic references, which a tree cannot hold.

use std::fmt::Write;

use super::StateError;

/// Maximum nesting depth, both parsed and written.
pub(super) const MAX_DEPTH: usize = 200;
/// Maximum number of values in one graph. It bounds memory to a few hundred megabytes.
pub(super) const MAX_VALUE_COUNT: usize = 4_000_000;
const MAX_ALIAS_CHAIN: usize = 32;

pub(super) type ValueId = u32;
/// The `null` that every graph starts with.
pub(super) const NULL: ValueId = 0;

#[derive(Default)]
pub(super) enum GraphValue {
    #[default]
    Null,
    Bool(bool),
    /// A number in JSON syntax. It stays text so that 64-bit identifiers keep every digit.
    Number(Box<str>),
    String(Box<str>),
    Array(Vec<ValueId>),
    Object(Vec<(Box<str>, ValueId)>),
    Alias(ValueId),
}

pub(super) struct Graph {
    values: Vec<GraphValue>,
    /// Values, array slots and lookup steps used so far, out of `MAX_VALUE_COUNT`.
    cost: usize,
}

impl Graph {
    pub fn new() -> Self {
        Self { values: vec![GraphValue::Null], cost: 0 }
    }

    pub fn charge(&mut self, cost: usize) -> Result<(), StateError> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > MAX_VALUE_COUNT { Err(StateError::TooManyValues) } else { Ok(()) }
    }

    pub fn add(&mut self, value: GraphValue) -> Result<ValueId, StateError> {
        self.charge(1)?;
        self.values.push(value);
        Ok(self.count_values() - 1)
    }

    pub fn count_values(&self) -> ValueId {
        self.values.len() as ValueId
    }

    pub fn set(&mut self, id: ValueId, value: GraphValue) {
        if id != NULL {
            self.values[id as usize] = value;
        }
    }

    /// Follows aliases. A cycle of aliases gives `NULL`.
    pub fn resolve(&self, mut id: ValueId) -> ValueId {
        for _ in 0..MAX_ALIAS_CHAIN {
            let GraphValue::Alias(target) = self.values[id as usize] else { return id };
            id = target;
        }
        NULL
    }

    pub fn get(&self, id: ValueId) -> &GraphValue {
        &self.values[self.resolve(id) as usize]
    }

    pub fn get_mut(&mut self, id: ValueId) -> &mut GraphValue {
        let id = self.resolve(id);
        &mut self.values[id as usize]
    }

    /// Returns the text of a string or a number.
    pub fn get_text(&self, id: ValueId) -> Option<&str> {
        match self.get(id) {
            GraphValue::String(text) | GraphValue::Number(text) => Some(text),
            _ => None,
        }
    }

    /// Returns an array's items, and nothing for another value.
    pub fn get_items(&self, id: ValueId) -> &[ValueId] {
        if let GraphValue::Array(items) = self.get(id) { items } else { &[] }
    }

    /// Copies a string or a number for use as an object key, charging for its length.
    pub fn copy_key(&mut self, id: ValueId) -> Result<Box<str>, StateError> {
        let key: Box<str> = self.get_text(id).unwrap_or_default().into();
        self.charge(key.len() / 32)?;
        Ok(key)
    }

    /// Converts a `Map`'s entries to an object, or to `[key, value]` pairs if a key is not text.
    pub fn build_map(&mut self, entries: &[[ValueId; 2]]) -> Result<GraphValue, StateError> {
        if entries.iter().all(|[key, _]| self.get_text(*key).is_some()) {
            let members = entries.iter().map(|[key, value]| Ok((self.copy_key(*key)?, *value)));
            return members.collect::<Result<_, _>>().map(GraphValue::Object);
        }
        let pairs = entries.iter().map(|entry| self.add(GraphValue::Array(entry.to_vec())));
        pairs.collect::<Result<_, _>>().map(GraphValue::Array)
    }

    /// As `build_map`, from an array of `[key, value]` arrays.
    pub fn build_map_from_pairs(&mut self, pairs: ValueId) -> Result<GraphValue, StateError> {
        self.charge(self.get_items(pairs).len())?;
        let entries: Vec<_> = self
            .get_items(pairs)
            .iter()
            .filter_map(|pair| self.get_items(*pair).try_into().ok())
            .collect();
        self.build_map(&entries)
    }

    /// Serializes `root` in at most `max_bytes`. If shared references expand past that, each array
    /// and object is written only at its first occurrence.
    pub fn write_json(&self, root: ValueId, max_bytes: usize) -> Result<WrittenJson, StateError> {
        [true, false]
            .into_iter()
            .find_map(|repeats_shared| {
                let is_blocked = vec![false; self.values.len()];
                let mut writer = JsonWriter {
                    graph: self,
                    is_blocked,
                    repeats_shared,
                    max_bytes,
                    output: WrittenJson::default(),
                };
                writer.write_value(root, 0).map(|()| writer.output)
            })
            .ok_or(StateError::TooLarge { max_bytes })
    }
}

#[derive(Default)]
pub(super) struct WrittenJson {
    pub json: String,
    /// How many cyclic, repeated or too deeply nested references were written as `null`.
    pub omitted_count: usize,
}

struct JsonWriter<'g> {
    graph: &'g Graph,
    /// By value: whether it is being written or, unless `repeats_shared`, has been.
    is_blocked: Vec<bool>,
    repeats_shared: bool,
    max_bytes: usize,
    output: WrittenJson,
}

impl JsonWriter<'_> {
    /// Returns `None` when the output exceeds `max_bytes`.
    fn write_value(&mut self, id: ValueId, depth: usize) -> Option<()> {
        let id = self.graph.resolve(id);
        match self.graph.get(id) {
            GraphValue::Null | GraphValue::Alias(_) => self.output.json.push_str("null"),
            GraphValue::Bool(value) => write!(self.output.json, "{value}").ok()?,
            GraphValue::Number(text) => self.output.json.push_str(text),
            GraphValue::String(text) => self.write_string(text)?,
            _ if self.is_blocked[id as usize] || depth >= MAX_DEPTH => {
                self.output.omitted_count += 1;
                self.output.json.push_str("null");
            }
            GraphValue::Array(items) => {
                self.write_container(id, depth, ['[', ']'], items.iter().map(|item| (None, *item)))?
            }
            GraphValue::Object(members) => {
                self.write_container(
                    id,
                    depth,
                    ['{', '}'],
                    members.iter().map(|(key, value)| (Some(&**key), *value)),
                )?;
            }
        }
        (self.output.json.len() <= self.max_bytes).then_some(())
    }

    fn write_container<'k>(
        &mut self,
        id: ValueId,
        depth: usize,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'k str>, ValueId)>,
    ) -> Option<()> {
        self.is_blocked[id as usize] = true;
        self.output.json.push(open);
        for (index, (key, value)) in members.enumerate() {
            if index > 0 {
                self.output.json.push(',');
            }
            if let Some(key) = key {
                self.write_string(key)?;
                self.output.json.push(':');
            }
            self.write_value(value, depth + 1)?;
        }
        self.output.json.push(close);
        self.is_blocked[id as usize] = !self.repeats_shared;
        Some(())
    }

    fn write_string(&mut self, text: &str) -> Option<()> {
        self.output.json.push_str(&serde_json::to_string(text).ok()?);
        Some(())
    }
}
