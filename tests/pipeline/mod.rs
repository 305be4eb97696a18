//! What every reading tool shares: classification, logins, budgets, deadlines and escalation.

mod budget;
mod classification;
mod escalation;
mod logins;
mod main_content;
mod plugins;
mod registry;
mod url_list;

use serde_json::Value;

use crate::support::{Request, Response};

/// `base` with the fields of `overrides`.
fn merge(mut base: Value, overrides: &Value) -> Value {
    base.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    base
}

/// The `warning_codes` of a result or a row.
fn get_codes(result: &Value) -> Vec<&str> {
    result["warning_codes"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
}

fn has_cookie(request: &Request, cookie: &str) -> bool {
    request.header("cookie").is_some_and(|header| header.split("; ").any(|pair| pair == cookie))
}

/// A complete page whose title and heading are `title`.
fn build_page(title: &str) -> Response {
    Response::html(format!(
        "<title>{title}</title><link rel=icon href='data:,'><main><h1>{title}</h1>\
         <p>The berth list for the winter season, with the fee that each boat pays.</p></main>"
    ))
}
