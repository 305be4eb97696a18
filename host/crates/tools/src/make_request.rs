//! `make_request`: `get` with a method and a body.

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method};
use schemars::{JsonSchema, json_schema};
use scrapehost_model::{Error, Result};
use scrapehost_schema as schema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::form_urlencoded;

use crate::args::flatten_pairs;
use crate::get::GetArgs;
use crate::page_row::PageRow;
use crate::registry::Tool;
use crate::{Call, Effect, PageReader};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct MakeRequest {
    url: String,
    #[serde(default)]
    method: MethodArg,
    /// A JSON body: an object, or any JSON as text.
    #[serde(default)]
    #[schemars(schema_with = "json_body_schema", extend("x-keep-empty" = true, "x-verbatim" = true))]
    json: Option<Value>,
    /// A form body.
    #[schemars(extend("x-aliases" = ["data"]))]
    form: Option<Map<String, Value>>,
    /// A text body; set Content-Type in headers.
    body: Option<String>,
    #[serde(flatten)]
    args: GetArgs,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum MethodArg {
    #[default]
    Get,
    Post,
    Put,
    Patch,
    Delete,
    Head,
    Options,
}

fn json_body_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    json_schema!({"anyOf": [{"type": "object"}, {"type": "string"}]})
}

impl Tool for MakeRequest {
    const NAME: &'static str = "make_request";
    const DESCRIPTION: &'static str = "Send an HTTP request with any method and a body, for APIs and forms. Like \
        `get`, and also returns the response headers. An unsafe method is never retried.";
    const EFFECT: Effect = Effect::Writes;
    type Context = PageReader;
    type Output = PageRow;

    async fn run(self, reader: &PageReader, call: &Call) -> Result<PageRow> {
        let mut read = self.args.prepare(reader, call).await?;
        let fetch = &mut read.options.fetch;
        fetch.http.method = match self.method {
            MethodArg::Get => Method::GET,
            MethodArg::Post => Method::POST,
            MethodArg::Put => Method::PUT,
            MethodArg::Patch => Method::PATCH,
            MethodArg::Delete => Method::DELETE,
            MethodArg::Head => Method::HEAD,
            MethodArg::Options => Method::OPTIONS,
        };
        if let Some((content_type, body)) = self.build_body(&fetch.http.method)? {
            fetch.headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
            fetch.http.body = Some(body.into());
        }
        read.includes_headers = true;
        reader.read_page(call, self.args.http.build_url(&self.url)?, read).await
    }
}

impl MakeRequest {
    /// The body and its default content type.
    fn build_body(&self, method: &Method) -> Result<Option<(&'static str, String)>> {
        // `{}` is a real body for a POST, and otherwise a client's way of leaving `json` unset.
        let has_other_use = method.is_safe() || self.form.is_some() || self.body.is_some();
        let json = self
            .json
            .as_ref()
            .filter(|json| *json != "" && !(has_other_use && schema::is_blank(json)));
        Ok(Some(match (json, &self.form, &self.body) {
            (None, None, None) => return Ok(None),
            (Some(Value::String(text)), None, None) => {
                serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(|cause| {
                    Error::invalid(format!(
                        "`json` is not JSON: {cause}. Send plain text as `body`"
                    ))
                })?;
                ("application/json", text.clone())
            }
            (Some(json), None, None) => ("application/json", json.to_string()),
            (None, Some(form), None) => {
                let encoded = form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(flatten_pairs(form, "form")?)
                    .finish();
                ("application/x-www-form-urlencoded", encoded)
            }
            (None, None, Some(text)) => ("text/plain; charset=utf-8", text.clone()),
            _ => return Err(Error::invalid("give only one of `json`, `form` and `body`")),
        }))
    }
}
