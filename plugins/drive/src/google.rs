//! Google Drive: the embedded view, which lists every item, or else the folder's own page.

use std::time::{Duration, UNIX_EPOCH};

use scrapehost_html::{Html, Node};
use scrapehost_sdk::http::{self, Response};
use scrapehost_sdk::{Error, ErrorKind, Result, Url, Value};

use crate::{Folder, Item};

const SITE: &str = "https://drive.google.com";

/// The types of Google's editors, whose files have no bytes to download.
pub const OWN_TYPES: &str = "application/vnd.google-apps.";

pub const CUT: &str = "Google Drive gave only the first items of this folder. A browser session can scroll to the rest.";

/// An editor's type, its place in a URL, and the format to export.
const EXPORTS: [(&str, &str, &str); 4] = [
    ("document", "document", "docx"),
    ("spreadsheet", "spreadsheets", "xlsx"),
    ("presentation", "presentation", "pptx"),
    ("drawing", "drawings", "png"),
];

pub fn list(url: &Url) -> Result<Option<Folder>> {
    let segments = url.segments();
    // Old links list a folder's parents before it.
    let in_path = segments.iter().skip_while(|segment| *segment != "folders").skip(1).last();
    let Some(id) = in_path.cloned().or_else(|| url.query("id")) else { return Ok(None) };
    let (id, key) = (Url::encode(&id), url.query("resourcekey"));
    let get = |path: String| {
        let url = with_key(format!("{SITE}/{path}"), key.as_deref());
        http::get(url).like_browser().without_redirects().send()
    };

    let view = get(format!("embeddedfolderview?id={id}"))?;
    if view.status == 200
        && let Some(folder) = from_embedded_view(&Html::parse(view.text()?))?
    {
        return Ok(Some(folder));
    }
    from_folder_page(shared(get(format!("drive/folders/{id}"))?)?.text()?).map(Some)
}

fn shared(reply: Response) -> Result<Response> {
    let wants_sign_in = reply.header("location").is_some_and(|to| to.contains("accounts.google."));
    if wants_sign_in || matches!(reply.status, 401 | 403 | 404) {
        let message = "the Google Drive folder is not public, or does not exist";
        return Err(Error::new(ErrorKind::Denied, message)
            .with_hint("ask its owner to share it with anyone who has the link"));
    }
    reply.ok()
}

fn from_embedded_view(html: &Html) -> Result<Option<Folder>> {
    if html.select(".flip-entries")?.is_empty() {
        return Ok(None);
    }
    let items = html.select(".flip-entry")?.into_iter().map(entry).collect::<Option<_>>();
    let name = html.title().unwrap_or_else(|| "Google Drive folder".into());
    Ok(items.map(|items| Folder { name, items, has_more: false, warning: None }))
}

fn entry(node: Node) -> Option<Item> {
    let first = |css| node.select(css).ok()?.into_iter().next();
    let id = node.attr("id")?.strip_prefix("entry-")?;
    let link = Url::from(first("a[href]")?.attr("href")?);
    let icon = first(".flip-entry-list-icon img").and_then(|icon| icon.attr("src"));
    let media_type = icon.and_then(|icon| icon.split_once("/type/")).unwrap_or_default().1;
    let segments = link.segments();
    let is_at = |place: &str| segments.iter().any(|segment| segment == place);
    let media_type = match EXPORTS.iter().find(|(_, place, _)| is_at(place)) {
        _ if is_at("folders") => format!("{OWN_TYPES}folder"),
        // An Office file opens in an editor too, but has bytes of its own.
        Some((kind, ..)) if media_type.is_empty() => format!("{OWN_TYPES}{kind}"),
        _ => media_type.into(),
    };
    Some(Item {
        modified: first(".flip-entry-last-modified").map(Node::text).unwrap_or_default(),
        ..item(id, first(".flip-entry-title")?.text(), &media_type, link.query("resourcekey"))
    })
}

/// The page holds its first 50 items as JSON inside a JavaScript string.
fn from_folder_page(page: &str) -> Result<Folder> {
    let unknown = || {
        Error::new(ErrorKind::Unavailable, "Google Drive's page holds no listing")
            .with_hint("check that the folder is shared with anyone who has the link")
    };
    let literal =
        page.split_once("window['_DRIVE_ivd'] = '").and_then(|(_, rest)| rest.split_once("';"));
    let listing = literal.and_then(|(literal, _)| unquote(literal)).ok_or_else(unknown)?;
    let listing: Value = serde_json::from_str(&listing).map_err(|_| unknown())?;
    let items = listing[0].as_array().into_iter().flatten().map(|row| {
        let modified = row[10].as_u64().map(|ms| UNIX_EPOCH + Duration::from_millis(ms));
        let modified = modified.map(|time| humantime::format_rfc3339(time).to_string());
        Some(Item {
            bytes: row[13].as_u64(),
            modified: modified.unwrap_or_default().chars().take(10).collect(),
            ..item(row[0].as_str()?, row[2].as_str()?.into(), row[3].as_str()?, None)
        })
    });
    let title = Html::parse(page).title().unwrap_or_default();
    Ok(Folder {
        name: title.rsplit_once(" - ").map_or(title.as_str(), |(name, _)| name).into(),
        items: items.collect::<Option<_>>().ok_or_else(unknown)?,
        has_more: false,
        warning: listing[1].is_string().then_some(CUT),
    })
}

/// Reads the inside of a JavaScript string as a JSON one. The two differ in `\xHH` and in quotes.
fn unquote(literal: &str) -> Option<String> {
    let plain =
        |piece: &str| piece.replace("\\x", "\\u00").replace("\\'", "'").replace('"', "\\\"");
    let pieces: Vec<_> = literal.split("\\\\").map(plain).collect();
    serde_json::from_str(&format!("\"{}\"", pieces.join("\\\\"))).ok()
}

fn item(id: &str, name: String, media_type: &str, key: Option<String>) -> Item {
    let (id, own_type) = (Url::encode(id), media_type.strip_prefix(OWN_TYPES));
    let url = match (own_type, EXPORTS.iter().find(|(kind, ..)| Some(*kind) == own_type)) {
        (_, Some((_, place, format))) => {
            format!("https://docs.google.com/{place}/d/{id}/export?format={format}")
        }
        (Some("folder"), _) => format!("{SITE}/drive/folders/{id}"),
        (Some(_), _) => format!("{SITE}/open?id={id}"),
        (None, _) => format!("{SITE}/uc?export=download&id={id}"),
    };
    Item {
        name,
        media_type: (own_type != Some("folder")).then(|| media_type.into()),
        bytes: None,
        modified: String::new(),
        url: with_key(url, key.as_deref()),
    }
}

/// Items shared before 2021 open only with their resource key.
fn with_key(url: String, key: Option<&str>) -> String {
    key.map_or(url.clone(), |key| Url::from(url).with_query("resourcekey", key).to_string())
}
