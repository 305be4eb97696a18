//! A decoder for React's Flight format, which the Next.js app router embeds.
//!
//! The stream is a sequence of rows, `<hexadecimal id>:<payload>`. Strings that start with `$`
//! reference other rows or encode types that JSON lacks.

use rustc_hash::{FxHashMap, FxHashSet};

use super::StateError;
use super::graph::{Graph, GraphValue, NULL, ValueId};
use super::literal::parse_literal;

struct Row<'s> {
    id: &'s str,
    value: ValueId,
    /// The ids of the values that may encode a reference. A text row has none.
    model: std::ops::Range<ValueId>,
}

/// Returns an object of the rows that no other row includes, by id, with references resolved.
pub(super) fn decode_flight(source: &str, graph: &mut Graph) -> Result<ValueId, StateError> {
    let rows = parse_rows(source, graph)?;
    let values_by_id: FxHashMap<&str, ValueId> =
        rows.iter().map(|row| (row.id, row.value)).collect();
    let mut included = FxHashSet::default();
    let mut path_references = Vec::new();
    for (row, id) in rows.iter().flat_map(|row| row.model.clone().map(move |id| (row, id))) {
        let GraphValue::String(text) = graph.get(id) else { continue };
        let Some(encoded) = text.strip_prefix('$').filter(|_| graph.resolve(id) == id) else {
            continue;
        };
        let reference = encoded.strip_prefix(['L', '@', 'Q', 'W']).unwrap_or(encoded);
        let (row_id, path) = reference.split_once(':').unwrap_or((reference, ""));
        let decoded = match values_by_id.get(row_id) {
            Some(target) if !path.is_empty() => {
                path_references.push((id, *target, path.to_owned()));
                continue;
            }
            Some(target) => {
                included.extend((*target != row.value).then_some(*target));
                if encoded.starts_with('Q') {
                    graph.build_map_from_pairs(*target)?
                } else {
                    GraphValue::Alias(*target)
                }
            }
            None if matches!(encoded, "undefined" | "NaN" | "Infinity" | "-Infinity") => {
                GraphValue::Null
            }
            // An escaped `$`, a date, a big integer or a symbol.
            None if encoded.starts_with('$') => GraphValue::String(encoded.into()),
            None if encoded.starts_with(['D', 'n', 'S']) => GraphValue::String(encoded[1..].into()),
            None => continue,
        };
        graph.set(id, decoded);
    }
    for (id, row, path) in path_references {
        let mut target = Some(row);
        for key in path.split(':') {
            let Some(parent) = target else { break };
            target = get_child(graph, parent, key)?;
        }
        if let Some(target) = target {
            graph.set(id, GraphValue::Alias(target));
        }
    }
    let roots = rows.iter().filter(|row| row.id == "0" || !included.contains(&row.value));
    graph.add(GraphValue::Object(roots.map(|row| (row.id.into(), row.value)).collect()))
}

fn get_child(graph: &mut Graph, parent: ValueId, key: &str) -> Result<Option<ValueId>, StateError> {
    let (child, step_count) = match graph.get(parent) {
        GraphValue::Object(members) => (
            members.iter().find(|(name, _)| **name == *key).map(|(_, value)| *value),
            members.len(),
        ),
        // An element is the array `["$", type, key, props]`.
        GraphValue::Array(items) => {
            let index = ["$", "type", "key", "props"]
                .iter()
                .position(|name| *name == key)
                .or(key.parse().ok());
            (index.and_then(|index| items.get(index).copied()), 0)
        }
        _ => (Some(NULL), 0),
    };
    graph.charge(step_count / 16)?;
    Ok(child)
}

fn parse_rows<'s>(source: &'s str, graph: &mut Graph) -> Result<Vec<Row<'s>>, StateError> {
    let mut rows = Vec::new();
    let mut rest = source;
    while let Some((id, payload)) = rest.split_once(':') {
        let text_row = payload.strip_prefix('T').and_then(|row| {
            let digit_count = row.bytes().take_while(u8::is_ascii_hexdigit).count();
            let byte_count = usize::from_str_radix(&row[..digit_count], 16).ok()?;
            row[digit_count..].strip_prefix(',')?.split_at_checked(byte_count)
        });
        if let Some((text, following)) = text_row {
            rows.push(Row { id, value: graph.add(GraphValue::String(text.into()))?, model: 0..0 });
            rest = following;
            continue;
        }
        let line;
        (line, rest) = payload.split_once('\n').unwrap_or((payload, ""));
        // Other tags mark imports, preload hints, errors and debug information.
        if !line.starts_with(|c: char| c.is_ascii_uppercase()) {
            let start = graph.count_values();
            match parse_literal(line, graph) {
                Ok(value) => rows.push(Row { id, value, model: start..graph.count_values() }),
                // A page that was saved while streaming ends in a partial row.
                Err(StateError::Syntax { .. }) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(rows)
}
