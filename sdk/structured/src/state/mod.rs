//! The application state that frameworks embed in a page, decoded to plain JSON.

mod flattened;
mod flight;
mod graph;
mod lexer;
mod literal;

use scrapehost_html::{Html, Node, Tag};
use serde::de::IgnoredAny;

use self::graph::{Graph, GraphValue, MAX_DEPTH, MAX_VALUE_COUNT, ValueId};
use self::lexer::{Lexer, is_identifier_char};
use self::literal::{LiteralParser, parse_literal};
use crate::text::{take_prefix, take_suffix};

/// Shared references may expand an entry to this many times the size of its source.
const MAX_EXPANSION_FACTOR: usize = 32;
/// Maximum total growth of a page's entries over their sources.
const MAX_EXPANSION_BYTES: usize = 32 << 20;
const MAX_ENTRY_COUNT: usize = 10_000;
const MAX_NAME_BYTES: usize = 200;
/// A shorter literal is state only if its variable's name says so.
const MIN_UNNAMED_BYTES: usize = 200;
const STATE_NAME_PARTS: &[&str] =
    &["state", "initial", "preload", "apollo", "redux", "props", "product"];

/// One JSON value and the name under which the page embeds it.
#[derive(Debug)]
pub struct StateEntry {
    /// A variable's name or a script's id, such as `__NEXT_DATA__`. Several entries may share it.
    pub name: String,
    /// Valid JSON without insignificant white space.
    pub json: String,
}

/// All state of a page.
#[derive(Debug, Default)]
pub struct EmbeddedState {
    /// The entries in page order, followed by those that are streamed over several scripts.
    pub entries: Vec<StateEntry>,
    /// One message for each entry that was skipped or is incomplete.
    pub warnings: Vec<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum StateError {
    #[error("it is not a data literal at byte {offset}")]
    Syntax { offset: usize },
    #[error("it nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("it has more than {MAX_VALUE_COUNT} values")]
    TooManyValues,
    #[error("its references expand to more than {max_bytes} bytes")]
    TooLarge { max_bytes: usize },
}

type Decode = fn(&str, &mut Graph) -> Result<ValueId, StateError>;

/// Formats whose source is split over the string arguments of several calls: the entry's name, the
/// text before each argument, and the decoder.
const STREAMS: [(&str, &str, Decode); 2] = [
    ("__next_f", "__next_f.push([1,", flight::decode_flight),
    ("loader_stream", "Context.streamController.enqueue(", flattened::decode_turbo_stream),
];

/// Reads the state in the page's scripts.
pub fn read_state(html: &Html) -> EmbeddedState {
    let mut reader =
        StateReader { state: EmbeddedState::default(), expansion_budget: MAX_EXPANSION_BYTES };
    let mut stream_sources = STREAMS.map(|_| String::new());
    for script in html.root().find_all(Tag::Script) {
        let Some(source) = script.children().next().and_then(Node::as_text) else { continue };
        if script.attr_holds("type", &["json"]) {
            reader.read_json_script(script, source);
        } else if script.attr("type").is_none_or(str::is_empty)
            || script.attr_holds("type", &["script", "module"])
        {
            let mut is_stream = false;
            for ((_, marker, _), stream) in STREAMS.iter().zip(&mut stream_sources) {
                is_stream |= append_stream_chunks(source, marker, stream);
            }
            if !is_stream {
                reader.read_calls(source);
                reader.read_assignments(source);
            }
        }
    }
    for ((name, _, decode), source) in
        STREAMS.iter().zip(stream_sources).filter(|(_, source)| !source.is_empty())
    {
        reader.add_decoded(name, &source, *decode);
    }
    // Inertia puts the page's props in an attribute of the root element.
    let inertia_page = html
        .body()
        .find_all(Tag::Div)
        .find_map(|element| element.attr("data-page").filter(|page| page.starts_with('{')));
    if let Some(json) = inertia_page {
        reader.add_json("data-page", json);
    }
    reader.state
}

fn append_stream_chunks(source: &str, marker: &str, stream: &mut String) -> bool {
    let mut offset = 0;
    while let Some(distance) = source[offset..].find(marker) {
        let mut lexer = Lexer::new(source, offset + distance + marker.len());
        stream.push_str(&lexer.read_string().unwrap_or_default());
        offset = lexer.offset;
    }
    offset > 0
}

struct StateReader {
    state: EmbeddedState,
    expansion_budget: usize,
}

impl StateReader {
    fn read_json_script(&mut self, script: Node, source: &str) {
        if script.attr_holds("type", &["ld+json"]) {
            return;
        }
        let source = source.trim().trim_start_matches("<!--").trim_end_matches("-->");
        let source = source.trim_start_matches("<![CDATA[").trim_end_matches("]]>");
        let data_attribute =
            script.attrs().find(|(name, _)| name.starts_with("data-")).map(|(name, _)| name);
        let name = script
            .attr("id")
            .or(script.attr("data-url"))
            .or(data_attribute)
            .unwrap_or("application/json");
        if source.is_empty() {
        } else if name == "__NUXT_DATA__" || script.attr("data-nuxt-data").is_some() {
            self.add_decoded(name, source, flattened::decode_devalue);
        } else if script.attr("data-sveltekit-fetched").is_some() {
            let response: serde_json::Value = serde_json::from_str(source).unwrap_or_default();
            let body = response["body"].as_str().filter(|body| body.starts_with(['{', '[']));
            self.add_json(name, body.unwrap_or(source));
        } else if source.starts_with("{&q;") {
            // Angular's transfer state, up to version 15.
            let escapes = [("&q;", "\""), ("&s;", "'"), ("&l;", "<"), ("&g;", ">"), ("&a;", "&")];
            self.add_json(
                name,
                &escapes
                    .iter()
                    .fold(source.to_owned(), |json, (escape, text)| json.replace(escape, text)),
            );
        } else if source.trim_start_matches(['{', '[']).starts_with("\\u0022") {
            // The content of a string literal, as Django's `escapejs` writes it.
            self.add_decoded(name, &format!("JSON.parse('{source}')"), parse_literal);
        } else {
            self.add_json(name, source);
        }
    }

    /// Reads the state that SvelteKit and Apollo pass as an argument.
    fn read_calls(&mut self, source: &str) {
        let calls = [
            ("sveltekit", "node_ids:", "data:"),
            ("sveltekit", "__sveltekit_", ".resolve("),
            ("ApolloSSRDataTransport", "ApolloSSRDataTransport", ".push("),
        ];
        for (name, marker, opening) in calls {
            let argument = source.split_once(marker).and_then(|(_, rest)| rest.split_once(opening));
            if let Some((_, argument)) =
                argument.filter(|(_, argument)| argument.trim_start().starts_with(['{', '[', '(']))
            {
                self.add_decoded(name, argument, parse_literal);
            }
        }
    }

    /// Reads each `name = <data literal>`. Scanning resumes where parsing stopped, so it is linear.
    fn read_assignments(&mut self, source: &str) {
        let mut offset = 0;
        while let Some(distance) = source[offset..].find('=') {
            let target = &source[offset..offset + distance];
            offset += distance + 1;
            let value = source[offset..].trim_ascii_start();
            let is_encoded = value.starts_with("JSON.parse(")
                || value.strip_prefix(['"', '\'']).is_some_and(|text| {
                    ["{\"", "{\\\"", "[{"].iter().any(|start| text.starts_with(start))
                });
            let is_literal = value.starts_with(['{', '['])
                || value.starts_with("(function(")
                || value.starts_with("Object.freeze(");
            let Some(name) = parse_assignment_target(target).filter(|_| is_encoded || is_literal)
            else {
                continue;
            };
            let lowercase_name = name.to_ascii_lowercase();
            let is_framework_name =
                name.starts_with("__") && (name.ends_with("__") || name.ends_with("Context"));
            let is_state = is_framework_name
                || is_encoded
                || STATE_NAME_PARTS.iter().any(|part| lowercase_name.contains(part));

            let start = source.len() - value.len();
            let mut values = serde_json::Deserializer::from_str(value).into_iter::<IgnoredAny>();
            if is_literal && matches!(values.next(), Some(Ok(_))) {
                offset = start + values.byte_offset();
                if is_state || values.byte_offset() >= MIN_UNNAMED_BYTES {
                    self.add_json(name, &source[start..offset]);
                }
                continue;
            }
            let mut graph = Graph::new();
            let mut parser = LiteralParser::new(source, start, &mut graph);
            let root = parser.parse_encoded_value();
            offset = parser.lexer.offset;
            match root {
                Ok(root) if is_state || offset - start >= MIN_UNNAMED_BYTES => {
                    self.add_graph(name, offset - start, &graph, root)
                }
                // Most assignments that are not data are ordinary code.
                Err(StateError::Syntax { .. })
                    if !is_framework_name || offset - start < MIN_UNNAMED_BYTES => {}
                Err(error) => {
                    self.add_error(name, &error);
                    // A limit may stop this parser before the point that the JSON parser reached.
                    if !matches!(error, StateError::Syntax { .. }) {
                        return;
                    }
                }
                Ok(_) => {}
            }
        }
    }

    /// Adds JSON without building a graph, so that its size is limited only by the page's.
    fn add_json(&mut self, name: &str, source: &str) {
        if serde_json::from_str::<IgnoredAny>(source).is_err() {
            return self.add_decoded(name, source, parse_literal);
        }
        match minify_json(source) {
            Ok(json) => self.add_entry(name, json),
            Err(error) => self.add_error(name, &error),
        }
    }

    fn add_decoded(&mut self, name: &str, source: &str, decode: Decode) {
        let mut graph = Graph::new();
        match decode(source, &mut graph) {
            Ok(root) => self.add_graph(name, source.len(), &graph, root),
            Err(error) => self.add_error(name, &error),
        }
    }

    fn add_graph(&mut self, name: &str, source_bytes: usize, graph: &Graph, root: ValueId) {
        if !matches!(graph.get(root), GraphValue::Array(_) | GraphValue::Object(_)) {
            return;
        }
        // Quoting keys alone may double a literal's size.
        let base_bytes = source_bytes * 2;
        let allowance =
            source_bytes.saturating_mul(MAX_EXPANSION_FACTOR).min(self.expansion_budget);
        let written = graph.write_json(root, base_bytes + allowance);
        let is_complete = written.as_ref().is_ok_and(|written| written.omitted_count == 0);
        self.expansion_budget -= match &written {
            Ok(written) if is_complete => written.json.len().saturating_sub(base_bytes),
            _ => allowance,
        };
        match written {
            Ok(written) => {
                if !is_complete {
                    let count = written.omitted_count;
                    self.add_warning(format!("the state `{name}` has null for {count} references that are cyclic, repeated too often or nested deeper than {MAX_DEPTH} levels"));
                }
                self.add_entry(name, written.json);
            }
            Err(error) => self.add_error(name, &error),
        }
    }

    fn add_entry(&mut self, name: &str, json: String) {
        if self.state.entries.len() == MAX_ENTRY_COUNT {
            self.add_warning(format!(
                "state entries after the first {MAX_ENTRY_COUNT} were skipped"
            ));
        } else if !matches!(json.as_str(), "{}" | "[]" | "null") {
            self.state
                .entries
                .push(StateEntry { name: take_prefix(name, MAX_NAME_BYTES).to_owned(), json });
        }
    }

    fn add_error(&mut self, name: &str, error: &StateError) {
        let name = take_prefix(name, MAX_NAME_BYTES);
        self.add_warning(format!("the state `{name}` was skipped because {error}: read its script with the `selectors` plugin"));
    }

    fn add_warning(&mut self, warning: String) {
        const MAX_WARNING_COUNT: usize = 10;
        if self.state.warnings.len() < MAX_WARNING_COUNT && !self.state.warnings.contains(&warning)
        {
            self.state.warnings.push(warning);
        }
    }
}

/// Returns the name in the text before `=`: `window.a.b` and `window["a.b"]` give `a.b`.
fn parse_assignment_target(text: &str) -> Option<&str> {
    let text = take_suffix(text.trim_ascii_end(), MAX_NAME_BYTES);
    let subscript = text
        .strip_suffix("\"]")
        .or(text.strip_suffix("']"))
        .and_then(|rest| rest.rsplit_once(['"', '\'']));
    let base = subscript.map_or(text, |(base, _)| base.trim_end_matches('['));
    let start = base.trim_end_matches(|c| is_identifier_char(c) || c == '.').len();
    if let Some((_, key)) =
        subscript.filter(|_| ["window", "self", "globalThis"].contains(&&base[start..]))
    {
        return Some(key);
    }
    let path = &text[start..];
    let name = ["window.", "self.", "globalThis."]
        .iter()
        .find_map(|global| path.strip_prefix(global))
        .unwrap_or(path);
    // Shorter names are the local variables of minified code.
    (name.len() > 2).then_some(name)
}

/// Removes the white space outside the strings of valid JSON.
fn minify_json(source: &str) -> Result<String, StateError> {
    let mut json = String::with_capacity(source.len());
    let (mut depth, mut copied_end) = (0, 0);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for (offset, byte) in source.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'{' | b'[' if depth == MAX_DEPTH => return Err(StateError::TooDeep),
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b' ' | b'\n' | b'\r' | b'\t' => {
                json.push_str(&source[copied_end..offset]);
                copied_end = offset + 1;
            }
            _ => {}
        }
    }
    Ok(json + &source[copied_end..])
}

#[cfg(test)]
mod tests;
