//! Keeps secret settings out of the sandbox. A plugin receives a placeholder, which is replaced by
//! the secret in requests and restored in responses, so the plugin cannot leak the secret.

use scrapehost_model::Body;
use scrapehost_model::http::{Request, Response};
use scrapehost_net::replace_bytes;
use url::form_urlencoded;
use uuid::Uuid;

/// A shorter secret would match response text by chance, and redacting it would corrupt that text.
const MIN_REDACTED_BYTES: usize = 8;

/// The secrets of one call.
#[derive(Default)]
pub(crate) struct Secrets(Vec<Secret>);

struct Secret {
    /// Random, so that text from a caller or a page cannot name it.
    placeholder: String,
    plain: String,
    in_url: String,
    in_json: String,
}

impl Secrets {
    /// Stores `plain`, and returns its placeholder.
    pub(crate) fn register(&mut self, plain: String) -> String {
        let placeholder = format!("secret-{}", Uuid::new_v4().simple());
        let in_url: String = form_urlencoded::byte_serialize(plain.as_bytes()).collect();
        let quoted = serde_json::Value::from(plain.as_str()).to_string();
        self.0.push(Secret {
            placeholder: placeholder.clone(),
            in_url: in_url.replace('+', "%20"),
            in_json: quoted[1..quoted.len() - 1].into(),
            plain,
        });
        placeholder
    }

    /// Replaces the placeholders in `request`, escaping each secret for its position.
    pub(crate) fn substitute(&self, request: &mut Request) {
        let content_type = (request.headers.iter())
            .find(|(name, _)| name.eq_ignore_ascii_case("content-type"))
            .map(|(_, value)| value.to_lowercase())
            .unwrap_or_default();
        for Secret { placeholder, plain, in_url, in_json } in &self.0 {
            request.url = request.url.replace(placeholder, in_url);
            for (_, value) in &mut request.headers {
                *value = value.replace(placeholder, plain);
            }
            let in_body = match &content_type {
                json if json.contains("json") => in_json,
                form if form.contains("urlencoded") => in_url,
                _ => plain,
            };
            request.body.iter_mut().for_each(|body| replace_bytes(body, placeholder, in_body));
        }
    }

    /// Restores the placeholders in a response that echoes a secret.
    pub(crate) fn redact_response(&self, response: &mut Response) {
        response.headers.iter_mut().for_each(|(_, value)| self.redact_text(value));
        let document = &mut response.document;
        document.url = document.url.take().and_then(|url| {
            let mut url = String::from(url);
            self.redact_text(&mut url);
            url.parse().ok()
        });
        match &mut document.body {
            Body::Text(text) => self.redact_text(text),
            Body::Bytes(bytes) => {
                self.encodings().for_each(|(form, to)| replace_bytes(bytes, form, to))
            }
        }
    }

    pub(crate) fn redact_text(&self, text: &mut String) {
        for (form, placeholder) in self.encodings() {
            if text.contains(form) {
                *text = text.replace(form, placeholder);
            }
        }
    }

    /// Each encoding in which a secret is sent, with its placeholder.
    pub(crate) fn encodings(&self) -> impl Iterator<Item = (&str, &str)> {
        let redacted = self.0.iter().filter(|secret| secret.plain.len() >= MIN_REDACTED_BYTES);
        redacted.flat_map(|Secret { placeholder, plain, in_url, in_json }| {
            [plain, in_url, in_json].map(|form| (form.as_str(), placeholder.as_str()))
        })
    }
}
