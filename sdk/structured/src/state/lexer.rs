//! The tokens of JavaScript data literals.

use super::StateError;

pub(super) struct Lexer<'s> {
    source: &'s str,
    pub offset: usize,
}

pub(super) fn is_identifier_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

impl<'s> Lexer<'s> {
    pub fn new(source: &'s str, offset: usize) -> Self {
        Self { source, offset }
    }

    /// Skips white space and comments, and returns the remaining source.
    pub fn peek(&mut self) -> &'s str {
        loop {
            let rest = self.source[self.offset..].trim_ascii_start();
            self.offset = self.source.len() - rest.len();
            let terminator = match rest.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return rest,
            };
            self.offset +=
                rest[2..].find(terminator).map_or(rest.len(), |index| index + 2 + terminator.len());
        }
    }

    /// Consumes `token` if it is next.
    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek().starts_with(token);
        self.offset += if is_next { token.len() } else { 0 };
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<(), StateError> {
        if self.accept(token) { Ok(()) } else { Err(self.build_error()) }
    }

    pub fn build_error(&self) -> StateError {
        StateError::Syntax { offset: self.offset }
    }

    fn read_while(&mut self, is_part: impl FnMut(char) -> bool) -> Result<&'s str, StateError> {
        let rest = self.peek();
        let token = &rest[..rest.len() - rest.trim_start_matches(is_part).len()];
        self.offset += token.len();
        if token.is_empty() { Err(self.build_error()) } else { Ok(token) }
    }

    pub fn read_identifier(&mut self) -> Result<&'s str, StateError> {
        self.read_while(is_identifier_char)
    }

    /// Reads a name with its property accesses, such as `JSON.parse`.
    pub fn read_path(&mut self) -> Result<&'s str, StateError> {
        self.read_while(|c| is_identifier_char(c) || c == '.')
    }

    /// Reads a number, and returns it in JSON syntax. `Infinity` gives `None`.
    pub fn read_number(&mut self) -> Result<Option<Box<str>>, StateError> {
        let token =
            self.read_while(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '+'))?;
        let token = token.trim_end_matches('n');
        if serde_json::from_str::<serde::de::IgnoredAny>(token).is_ok() {
            return Ok(Some(token.into()));
        }
        let hexadecimal =
            token.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let number = hexadecimal
            .map(|number| number as f64)
            .or(token.parse().ok())
            .ok_or(self.build_error())?;
        Ok(number.is_finite().then(|| number.to_string().into()))
    }

    pub fn is_at_string(&mut self) -> bool {
        self.peek().starts_with(['"', '\'', '`'])
    }

    /// Reads a string literal, or a template literal without substitutions.
    pub fn read_string(&mut self) -> Result<String, StateError> {
        if !self.is_at_string() {
            return Err(self.build_error());
        }
        let quote = self.source.as_bytes()[self.offset];
        self.offset += 1;
        let mut text = String::new();
        loop {
            let rest = &self.source[self.offset..];
            let Some(length) = memchr::memchr2(quote, b'\\', rest.as_bytes()) else {
                self.offset = self.source.len();
                return Err(self.build_error());
            };
            self.offset += length + 1;
            if quote == b'`' && rest[..length].contains("${") {
                return Err(self.build_error());
            }
            text.push_str(&rest[..length]);
            if rest.as_bytes()[length] == quote {
                return Ok(text);
            }
            text.extend(self.read_escape()?);
        }
    }

    /// Reads what follows a backslash. A line continuation gives `None`.
    fn read_escape(&mut self) -> Result<Option<char>, StateError> {
        let escape = self.source[self.offset..].chars().next().ok_or(self.build_error())?;
        self.offset += escape.len_utf8();
        Ok(Some(match escape {
            '\n' => return Ok(None),
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'b' => '\u{8}',
            'f' => '\u{c}',
            'v' => '\u{b}',
            '0' => '\0',
            'x' => char::from_u32(self.read_hexadecimal(2)?).unwrap_or_default(),
            'u' => char::from_u32(self.read_code_point()?).unwrap_or(char::REPLACEMENT_CHARACTER),
            other => other,
        }))
    }

    fn read_code_point(&mut self) -> Result<u32, StateError> {
        if let Some(rest) = self.source[self.offset..].strip_prefix('{') {
            self.offset += 1;
            let code_point = self
                .read_hexadecimal(rest.bytes().take(8).take_while(u8::is_ascii_hexdigit).count())?;
            return self.expect("}").map(|()| code_point);
        }
        let high = self.read_hexadecimal(4)?;
        if (0xd800..0xdc00).contains(&high) && self.source[self.offset..].starts_with("\\u") {
            let mut next = Self::new(self.source, self.offset + 2);
            if let Ok(low @ 0xdc00..0xe000) = next.read_hexadecimal(4) {
                self.offset = next.offset;
                return Ok(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00));
            }
        }
        Ok(high)
    }

    fn read_hexadecimal(&mut self, digit_count: usize) -> Result<u32, StateError> {
        let digits = self.source.get(self.offset..self.offset + digit_count);
        let value = digits
            .and_then(|digits| u32::from_str_radix(digits, 16).ok())
            .ok_or(self.build_error())?;
        self.offset += digit_count;
        Ok(value)
    }
}
