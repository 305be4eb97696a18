//! Decoders for the formats that flatten a value into an array and reference its parts by index:
//! `devalue` (Nuxt 3) and `turbo-stream` (Remix, React Router).

use rustc_hash::FxHashMap;

use super::StateError;
use super::graph::{Graph, GraphValue, NULL, ValueId};
use super::literal::parse_literal;

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Devalue,
    TurboStream,
}

struct Decoder<'g> {
    graph: &'g mut Graph,
    dialect: Dialect,
    /// The flattened array. Each entry is decoded in place, so its id stays valid.
    entries: Vec<ValueId>,
    /// The settled values of promises, by promise id.
    promises: FxHashMap<String, ValueId>,
}

pub(super) fn decode_devalue(source: &str, graph: &mut Graph) -> Result<ValueId, StateError> {
    let array = parse_literal(source, graph)?;
    let entries = graph.get_items(array).to_vec();
    if entries.is_empty() {
        return Ok(array);
    }
    Decoder { graph, dialect: Dialect::Devalue, entries, promises: FxHashMap::default() }.decode()
}

/// The first line is the flattened array. Each later line, `P<id>:<entries>`, appends the entries
/// of a settled promise.
pub(super) fn decode_turbo_stream(source: &str, graph: &mut Graph) -> Result<ValueId, StateError> {
    let mut decoder = Decoder {
        graph,
        dialect: Dialect::TurboStream,
        entries: Vec::new(),
        promises: FxHashMap::default(),
    };
    for line in source.lines().filter(|line| !line.is_empty()) {
        let promise = line.strip_prefix(['P', 'E']).and_then(|rest| rest.split_once(':'));
        let chunk = parse_literal(promise.map_or(line, |(_, chunk)| chunk), decoder.graph)?;
        let entries = decoder.graph.get_items(chunk);
        if let (Some((id, _)), Some(first)) = (promise, entries.first()) {
            decoder.promises.insert(id.to_owned(), *first);
        }
        decoder.entries.extend(entries);
    }
    decoder.decode()
}

impl Decoder<'_> {
    fn decode(mut self) -> Result<ValueId, StateError> {
        for id in self.entries.clone() {
            // An alias is a parameter reference, which this format never has.
            if self.graph.resolve(id) == id
                && matches!(self.graph.get(id), GraphValue::Array(_) | GraphValue::Object(_))
            {
                let encoded = std::mem::take(self.graph.get_mut(id));
                let decoded = self.decode_entry(encoded)?;
                self.graph.set(id, decoded);
            }
        }
        Ok(self.entries.first().copied().unwrap_or(NULL))
    }

    /// Negative indices stand for `undefined`, `NaN` and other values that JSON lacks.
    fn get_entry(&self, index: &str) -> ValueId {
        index.parse().ok().and_then(|index: usize| self.entries.get(index).copied()).unwrap_or(NULL)
    }

    fn dereference(&self, index: ValueId) -> ValueId {
        self.get_entry(self.graph.get_text(index).unwrap_or_default())
    }

    fn decode_entry(&mut self, encoded: GraphValue) -> Result<GraphValue, StateError> {
        match encoded {
            GraphValue::Object(members) => {
                let mut decoded = Vec::with_capacity(members.len());
                for (key, value) in members {
                    let key = match key
                        .strip_prefix('_')
                        .filter(|_| self.dialect == Dialect::TurboStream)
                    {
                        Some(index) => self.graph.copy_key(self.get_entry(index))?,
                        None => key,
                    };
                    decoded.push((key, self.dereference(value)));
                }
                Ok(GraphValue::Object(decoded))
            }
            GraphValue::Array(items) => match items.first().map(|first| self.graph.get(*first)) {
                Some(GraphValue::String(type_name)) => {
                    self.decode_typed(&type_name.clone(), &items[1..])
                }
                _ => Ok(GraphValue::Array(
                    items.iter().map(|item| self.dereference(*item)).collect(),
                )),
            },
            other => Ok(other),
        }
    }

    fn decode_typed(
        &mut self,
        type_name: &str,
        arguments: &[ValueId],
    ) -> Result<GraphValue, StateError> {
        let first = arguments.first().copied().unwrap_or(NULL);
        let pairs = arguments.as_chunks::<2>().0.iter();
        Ok(match type_name {
            "Date" | "BigInt" | "RegExp" | "Object" | "URL" | "D" | "B" | "R" | "U" | "Y" | "E" => {
                GraphValue::Alias(first)
            }
            "Set" | "S" => {
                GraphValue::Array(arguments.iter().map(|item| self.dereference(*item)).collect())
            }
            "Map" | "M" => {
                let entries: Vec<_> =
                    pairs.map(|pair| pair.map(|index| self.dereference(index))).collect();
                self.graph.build_map(&entries)?
            }
            // Objects without a prototype.
            "null" => {
                let entries: Vec<_> =
                    pairs.map(|[key, value]| [*key, self.dereference(*value)]).collect();
                self.graph.build_map(&entries)?
            }
            "N" if matches!(self.graph.get(first), GraphValue::Object(_)) => {
                let encoded = std::mem::take(self.graph.get_mut(first));
                self.decode_entry(encoded)?
            }
            "P" => GraphValue::Alias(
                self.graph
                    .get_text(first)
                    .and_then(|id| self.promises.get(id).copied())
                    .unwrap_or(NULL),
            ),
            // Nuxt stores a falsy value of a ref as JSON text, and `undefined` as `_`.
            "EmptyRef" | "EmptyShallowRef" => {
                let json = self.graph.copy_key(self.dereference(first))?;
                GraphValue::Alias(parse_literal(&json, self.graph).unwrap_or(NULL))
            }
            // Wrappers such as `Reactive` and `Ref`.
            _ => GraphValue::Alias(self.dereference(first)),
        })
    }
}
