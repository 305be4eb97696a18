//! Playwright's storage state. A bare list of cookies, as Playwright, Puppeteer, Selenium and
//! browser extensions write it, is read too.

use scrapehost_browser::LocalStorage;
use scrapehost_model::parse_json_lossy;
use scrapehost_net::{Cookie, PartitionKey, SameSite};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::import::{ImportedLogin, convert_expiry};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonCookie {
    name: String,
    value: String,
    domain: String,
    path: Option<String>,
    #[serde(alias = "expirationDate", alias = "expiry")]
    expires: Option<f64>,
    secure: Option<bool>,
    http_only: Option<bool>,
    host_only: Option<bool>,
    same_site: Option<String>,
    /// A site, or an object with `topLevelSite`.
    #[serde(default)]
    partition_key: Value,
    #[serde(rename = "_crHasCrossSiteAncestor")]
    has_cross_site_ancestor: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonOrigin {
    origin: Url,
    #[serde(default)]
    local_storage: Vec<JsonItem>,
    #[serde(default, rename = "indexedDB")]
    indexed_db: Vec<Value>,
}

#[derive(Deserialize)]
struct JsonItem {
    name: String,
    value: String,
}

impl From<JsonCookie> for Cookie {
    fn from(cookie: JsonCookie) -> Self {
        let domain = match cookie.host_only {
            Some(true) => cookie.domain.trim_start_matches('.').into(),
            Some(false) => format!(".{}", cookie.domain.trim_start_matches('.')),
            None => cookie.domain,
        };
        let same_site = match cookie.same_site.unwrap_or_default().to_ascii_lowercase().as_str() {
            "strict" => Some(SameSite::Strict),
            "lax" => Some(SameSite::Lax),
            "none" | "no_restriction" => Some(SameSite::None),
            _ => None,
        };
        let key = &cookie.partition_key;
        let partition_key =
            key.as_str().or(key["topLevelSite"].as_str()).map(|site| PartitionKey {
                top_level_site: site.into(),
                // The default is Playwright's.
                has_cross_site_ancestor: (cookie.has_cross_site_ancestor)
                    .or(key["hasCrossSiteAncestor"].as_bool())
                    .unwrap_or(true),
            });
        Self {
            path: cookie.path.unwrap_or_default(),
            expires: cookie.expires.and_then(convert_expiry),
            secure: cookie.secure.unwrap_or(false),
            http_only: cookie.http_only.unwrap_or(false),
            same_site,
            partition_key: partition_key.filter(|key| !key.top_level_site.is_empty()),
            ..Self::new(cookie.name, cookie.value, domain)
        }
    }
}

pub(super) fn parse_storage_state(text: &str) -> Result<ImportedLogin, String> {
    let state = match parse_json_lossy(text.as_bytes()) {
        Ok(cookies @ Value::Array(_)) => json!({"cookies": cookies}),
        Ok(state) => state,
        Err(cause) => return Err(format!("invalid JSON: {cause}")),
    };
    let mut login = ImportedLogin::default();
    let expected = "strings `name`, `value` and `domain`, a numeric `expires`, and boolean flags";
    for (location, cookie) in parse_list::<JsonCookie>(&state, "cookies", expected)? {
        login.add_cookie(cookie.into(), &location);
    }
    let expected = "a URL as `origin`, and `localStorage` as a list of string `name` and `value`";
    for (location, entry) in parse_list::<JsonOrigin>(&state, "origins", expected)? {
        if !entry.indexed_db.is_empty() {
            login.warnings.push(format!("{location}: IndexedDB is not imported"));
        }
        if !matches!(entry.origin.scheme(), "http" | "https") {
            login.warnings.push(format!("{location} was skipped: its origin is not http or https"));
        } else if !entry.local_storage.is_empty() {
            let items = login.local_storage.entry(entry.origin.origin().ascii_serialization());
            items
                .or_default()
                .extend(entry.local_storage.into_iter().map(|item| (item.name, item.value)));
        }
    }
    Ok(login)
}

/// The entries of `state[key]`, each with its location. serde's message is not used, since it
/// quotes values.
fn parse_list<T: DeserializeOwned>(
    state: &Value,
    key: &str,
    expected: &str,
) -> Result<Vec<(String, T)>, String> {
    let entries = match &state[key] {
        Value::Null => return Ok(Vec::new()),
        entries => entries.as_array().ok_or_else(|| format!("`{key}` must be a list"))?,
    };
    let parse_entry = |(index, entry)| {
        let location = format!("{key}[{index}]");
        let parsed =
            T::deserialize(entry).map_err(|_| format!("{location} must have {expected}"))?;
        Ok((location, parsed))
    };
    entries.iter().enumerate().map(parse_entry).collect()
}

pub(super) fn format_storage_state(cookies: &[Cookie], local_storage: &LocalStorage) -> String {
    let cookies = cookies.iter().map(|cookie| {
        let mut entry = json!({
            "name": cookie.name,
            "value": cookie.value,
            "domain": cookie.domain,
            "path": cookie.path,
            "expires": cookie.expires.unwrap_or(-1),
            "httpOnly": cookie.http_only,
            "secure": cookie.secure,
            "sameSite": cookie.same_site.unwrap_or(SameSite::Lax),
        });
        if let Some(key) = &cookie.partition_key {
            entry["partitionKey"] = json!(key.top_level_site);
            entry["_crHasCrossSiteAncestor"] = json!(key.has_cross_site_ancestor);
        }
        entry
    });
    let origins = local_storage.iter().map(|(origin, items)| {
        let items = items.iter().map(|(name, value)| json!({"name": name, "value": value}));
        json!({"origin": origin, "localStorage": Value::from_iter(items)})
    });
    format!(
        "{:#}\n",
        json!({"cookies": Value::from_iter(cookies), "origins": Value::from_iter(origins)})
    )
}
