//! A parser for the JavaScript expressions that serializers emit. Nothing is executed.
//!
//! It accepts JSON, JavaScript literals, `JSON.parse`, the constructors of built-in types, and the
//! immediately invoked function through which `devalue` (Nuxt 2, SvelteKit) shares values.

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;

use super::StateError;
use super::graph::{Graph, GraphValue, MAX_DEPTH, NULL, ValueId};
use super::lexer::Lexer;

/// Each level decodes a copy of the string.
const MAX_ENCODING_DEPTH: usize = 3;

type ParseResult<T = ValueId> = Result<T, StateError>;

pub(super) struct LiteralParser<'s, 'g> {
    pub lexer: Lexer<'s>,
    graph: &'g mut Graph,
    /// The parameters of the enclosing function.
    scope: FxHashMap<&'s str, ValueId>,
    depth: usize,
    encoding_depth: usize,
}

/// A statement that changes a function's argument.
enum Mutation {
    Set { key: ValueId, value: ValueId },
    Append(ValueId),
}

/// Parses the expression at the start of `source`.
pub(super) fn parse_literal(source: &str, graph: &mut Graph) -> ParseResult {
    LiteralParser::new(source, 0, graph).parse_value()
}

impl<'s, 'g> LiteralParser<'s, 'g> {
    pub fn new(source: &'s str, offset: usize, graph: &'g mut Graph) -> Self {
        Self {
            lexer: Lexer::new(source, offset),
            graph,
            scope: FxHashMap::default(),
            depth: 0,
            encoding_depth: 0,
        }
    }

    pub fn parse_value(&mut self) -> ParseResult {
        if self.depth >= MAX_DEPTH {
            return Err(StateError::TooDeep);
        }
        self.depth += 1;
        let value = self.parse_expression();
        self.depth -= 1;
        value
    }

    /// Parses a value, and decodes it once more if it is a string that holds JSON.
    pub fn parse_encoded_value(&mut self) -> ParseResult {
        let value = self.parse_value()?;
        match self.graph.get(value) {
            GraphValue::String(_) => self.parse_json_string(value),
            _ => Ok(value),
        }
    }

    fn parse_expression(&mut self) -> ParseResult {
        let value = match self.lexer.peek().as_bytes().first() {
            Some(b'{') => GraphValue::Object(self.parse_sequence("{", "}", Self::parse_member)?),
            Some(b'[') => GraphValue::Array(self.parse_sequence("[", "]", Self::parse_item)?),
            Some(b'"' | b'\'' | b'`') => GraphValue::String(self.lexer.read_string()?.into()),
            Some(b'0'..=b'9' | b'-' | b'.') => {
                self.lexer.read_number()?.map_or(GraphValue::Null, GraphValue::Number)
            }
            _ if self.lexer.accept("!0") => GraphValue::Bool(true),
            _ if self.lexer.accept("!1") => GraphValue::Bool(false),
            _ if self.lexer.accept("(") => return self.parse_parenthesized(),
            _ => return self.parse_named(),
        };
        self.graph.add(value)
    }

    fn parse_sequence<T>(
        &mut self,
        open: &str,
        close: &str,
        parse_element: fn(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Vec<T>> {
        self.lexer.expect(open)?;
        let mut elements = Vec::new();
        while !self.lexer.accept(close) {
            elements.push(parse_element(self)?);
            if !self.lexer.accept(",") {
                self.lexer.expect(close)?;
                break;
            }
        }
        elements.shrink_to_fit();
        Ok(elements)
    }

    fn parse_item(&mut self) -> ParseResult {
        let is_hole = self.lexer.peek().starts_with(',');
        if is_hole { self.graph.add(GraphValue::Null) } else { self.parse_value() }
    }

    fn parse_member(&mut self) -> ParseResult<(Box<str>, ValueId)> {
        let key = if self.lexer.is_at_string() {
            self.lexer.read_string()?.into()
        } else {
            self.lexer.read_identifier()?.into()
        };
        self.lexer.expect(":")?;
        Ok((key, self.parse_value()?))
    }

    fn parse_arguments(&mut self) -> ParseResult<Vec<ValueId>> {
        self.parse_sequence("(", ")", Self::parse_value)
    }

    /// Parses a keyword, a parameter, or a call of a built-in function.
    fn parse_named(&mut self) -> ParseResult {
        let mut name = self.lexer.read_path()?;
        if let Some(parameter) = self.scope.get(name) {
            return self.graph.add(GraphValue::Alias(*parameter));
        }
        match name {
            "true" | "false" => return self.graph.add(GraphValue::Bool(name == "true")),
            "null" | "undefined" | "NaN" | "Infinity" => return self.graph.add(GraphValue::Null),
            "void" => return self.parse_value().map(|_| NULL),
            "new" => name = self.lexer.read_path()?,
            _ => {}
        }
        let arguments =
            if self.lexer.peek().starts_with('(') { self.parse_arguments()? } else { Vec::new() };
        let first = arguments.first().copied();
        let value = match (name, first) {
            ("JSON.parse", Some(text)) => return self.parse_json_string(text),
            ("decodeURIComponent" | "decodeURI", Some(text)) => {
                let encoded = self.graph.copy_key(text)?;
                GraphValue::String(percent_decode_str(&encoded).decode_utf8_lossy().into())
            }
            (
                "Date" | "URL" | "BigInt" | "RegExp" | "Set" | "Object" | "Object.freeze",
                Some(value),
            ) => return Ok(value),
            ("Map", Some(pairs)) => self.graph.build_map_from_pairs(pairs)?,
            ("Map" | "Object.create", _) => GraphValue::Object(Vec::new()),
            // `Array(n)` is filled by later assignments.
            ("Array" | "Set", _) => GraphValue::Array(Vec::new()),
            // A SvelteKit promise, whose value a later script supplies.
            _ if name.starts_with("__sveltekit") && name.ends_with(".defer") => GraphValue::Null,
            _ => return Err(self.lexer.build_error()),
        };
        self.graph.add(value)
    }

    fn parse_json_string(&mut self, text: ValueId) -> ParseResult {
        if self.encoding_depth == MAX_ENCODING_DEPTH {
            return Err(StateError::TooDeep);
        }
        let json = self.graph.copy_key(text)?;
        let mut parser = LiteralParser::new(&json, 0, self.graph);
        (parser.depth, parser.encoding_depth) = (self.depth, self.encoding_depth + 1);
        let value = parser.parse_value()?;
        if parser.lexer.peek().is_empty() { Ok(value) } else { Err(self.lexer.build_error()) }
    }

    /// Parses what follows `(`: a value, or `function(a,b){a.x=b;return ...}(arguments)`.
    fn parse_parenthesized(&mut self) -> ParseResult {
        if !self.lexer.accept("function") {
            let value = self.parse_value()?;
            return self.lexer.expect(")").map(|()| value);
        }
        let parameters = self.parse_sequence("(", ")", |parser| {
            Ok((parser.lexer.read_identifier()?, parser.graph.add(GraphValue::Null)?))
        })?;
        let outer_scope = std::mem::replace(&mut self.scope, parameters.iter().copied().collect());
        self.lexer.expect("{")?;
        let mut mutations = Vec::new();
        while !self.lexer.accept("return") {
            self.parse_statement(&mut mutations)?;
        }
        let result = self.parse_value()?;
        self.lexer.accept(";");
        self.lexer.expect("}")?;
        self.scope = outer_scope;
        let is_closed = self.lexer.accept(")");
        for ((_, parameter), argument) in parameters.iter().zip(self.parse_arguments()?) {
            self.graph.set(*parameter, GraphValue::Alias(argument));
        }
        if !is_closed {
            self.lexer.expect(")")?;
        }
        mutations
            .into_iter()
            .try_for_each(|(target, mutation)| self.apply_mutation(target, mutation))?;
        Ok(result)
    }

    /// Parses `a.key=value`, `a[key]=value`, or a chain of `.set(key,value)` or `.add(value)`.
    fn parse_statement(&mut self, mutations: &mut Vec<(ValueId, Mutation)>) -> ParseResult<()> {
        let name = self.lexer.read_identifier()?;
        let target = *self.scope.get(name).ok_or(self.lexer.build_error())?;
        while !self.lexer.accept(";") {
            let key = if self.lexer.accept(".") {
                let property = self.lexer.read_identifier()?;
                self.graph.add(GraphValue::String(property.into()))?
            } else {
                *self.parse_sequence("[", "]", Self::parse_value)?.first().unwrap_or(&NULL)
            };
            let mutation = if self.lexer.accept("=") {
                Mutation::Set { key, value: self.parse_value()? }
            } else {
                match self.parse_arguments()?[..] {
                    [key, value] => Mutation::Set { key, value },
                    [value] => Mutation::Append(value),
                    _ => return Err(self.lexer.build_error()),
                }
            };
            mutations.push((target, mutation));
        }
        Ok(())
    }

    fn apply_mutation(&mut self, target: ValueId, mutation: Mutation) -> ParseResult<()> {
        let length = self.graph.get_items(target).len();
        let (key, value) = match mutation {
            Mutation::Set { key, value } => (self.graph.copy_key(key)?, value),
            Mutation::Append(value) => (length.to_string().into(), value),
        };
        let is_array = matches!(self.graph.get(target), GraphValue::Array(_));
        let index = key.parse::<usize>().ok().filter(|_| is_array);
        self.graph.charge(index.map_or(0, |index| index.saturating_sub(length)))?;
        match (self.graph.get_mut(target), index) {
            (GraphValue::Array(items), Some(index)) => {
                items.resize(length.max(index + 1), NULL);
                items[index] = value;
            }
            (GraphValue::Object(members), _) => members.push((key, value)),
            _ => {}
        }
        Ok(())
    }
}
