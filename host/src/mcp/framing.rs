//! Splits a byte stream into JSON-RPC messages, one per line.
//!
//! rmcp's own reader drops a line that it cannot parse, so the client waits forever. Here such a
//! line becomes an error response, with the request's `id` wherever that can be read.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcError, RequestId};
use scrapehost_model::parse_json_lossy;
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

const MAX_MESSAGE_BYTES: u64 = 16 << 20;
/// How much more of an oversized message is scanned for its `id`.
const MAX_SCANNED_BYTES: u64 = 256 << 20;
const UTF8_BOM: &[u8] = b"\xEF\xBB\xBF";

/// A message, or the error response for a line that is not one.
pub(super) type Frame = Result<ClientJsonRpcMessage, Box<JsonRpcError>>;

/// Reads the next frame, or `None` at the end of `input`.
pub(super) fn read_frame(input: &mut impl BufRead) -> io::Result<Option<Frame>> {
    loop {
        let mut line = Vec::new();
        let length = input.take(MAX_MESSAGE_BYTES + 1).read_until(b'\n', &mut line)? as u64;
        if length == 0 {
            return Ok(None);
        }
        let is_oversized = length > MAX_MESSAGE_BYTES && !line.ends_with(b"\n");
        let json = line.strip_prefix(UTF8_BOM).unwrap_or(&line);
        let (envelope, error) = if is_oversized {
            let mut remainder = LineRemainder { input, is_finished: false };
            let scanned = BufReader::new((&mut remainder).take(MAX_SCANNED_BYTES));
            let envelope = Envelope::scan(json.chain(scanned));
            io::copy(&mut remainder, &mut io::sink())?;
            let message =
                format!("the message exceeds the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
            (envelope, ErrorData::invalid_request(message, None))
        } else if json.trim_ascii().is_empty() {
            continue;
        } else {
            match parse_json_lossy(json) {
                Ok(message) => return Ok(Some(Ok(message))),
                Err(cause) => (Envelope::scan(json), describe_parse_error(json, &cause)),
            }
        };
        if envelope.expects_response() {
            return Ok(Some(Err(JsonRpcError::new(envelope.id, error).into())));
        }
        tracing::warn!("ignored an invalid notification or response: {}", error.message);
    }
}

fn describe_parse_error(json: &[u8], cause: &serde_json::Error) -> ErrorData {
    if !cause.is_data() {
        return ErrorData::parse_error(format!("cannot parse the message as JSON: {cause}"), None);
    }
    let message = if json.trim_ascii_start().starts_with(b"[") {
        "JSON-RPC batches are not supported; send one request per line"
    } else {
        "not a JSON-RPC 2.0 request: expected `jsonrpc: \"2.0\"`, a string or integer `id`, \
         a string `method`, and an object as `params`"
    };
    ErrorData::invalid_request(message, None)
}

/// The top-level fields of a message that could not be deserialized.
#[derive(Default)]
struct Envelope {
    id: Option<RequestId>,
    has_id: bool,
    has_method: bool,
    is_response: bool,
    is_complete: bool,
}

impl Envelope {
    /// Keeps the fields that precede a syntax error. Other values are skipped without recursion or
    /// UTF-8 validation, so an `id` after deep nesting or invalid bytes is still found.
    fn scan(json: impl Read) -> Self {
        let mut envelope = Self::default();
        let mut deserializer = serde_json::Deserializer::from_reader(json);
        let result = deserializer.deserialize_map(&mut envelope).and_then(|()| deserializer.end());
        Self { is_complete: result.is_ok(), ..envelope }
    }

    /// Notifications and responses are never answered.
    fn expects_response(&self) -> bool {
        let is_notification = self.is_complete && self.has_method && !self.has_id;
        !is_notification && (self.has_method || !self.is_response)
    }
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "id" => {
                    self.has_id = true;
                    self.id = serde_json::from_value(map.next_value()?).ok();
                }
                "method" => self.has_method = map.next_value::<IgnoredAny>().map(|_| true)?,
                _ => {
                    self.is_response |= matches!(key.as_str(), "result" | "error");
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Ok(())
    }
}

/// Reads `input` up to and including its next newline.
struct LineRemainder<'a, R> {
    input: &'a mut R,
    is_finished: bool,
}

impl<R: BufRead> Read for LineRemainder<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.is_finished {
            return Ok(0);
        }
        let mut chunk = Vec::new();
        let length = self.input.take(buffer.len() as u64).read_until(b'\n', &mut chunk)?;
        buffer[..length].copy_from_slice(&chunk);
        self.is_finished = chunk.ends_with(b"\n");
        Ok(length)
    }
}
