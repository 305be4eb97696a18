//! Personal OneDrive, through the anonymous session that its own web page uses.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use scrapehost_sdk::{Error, ErrorKind, Result, Url, Value, http, json};

use crate::{Folder, Item};

const API: &str = "https://my.microsoftpersonalcontent.com/_api/v2.0";
const OLD_API: &str = "https://api.onedrive.com/v1.0";

/// The public id of OneDrive's web page.
const WEB_APP: &str = "5cbed6ac-a083-4e14-b191-b4ba07653de2";

/// What opens a share.
enum Pass {
    Token(String),
    /// The `authkey` in an old link.
    Key(String),
}

impl Pass {
    fn api(&self) -> &'static str {
        match self {
            Self::Token(_) => API,
            Self::Key(_) => OLD_API,
        }
    }

    fn get(&self, url: &str) -> Result<Value> {
        // The link to a further page comes from the reply, and must not lead the pass elsewhere.
        if Url::from(url).host() != Url::from(self.api()).host() || !url.starts_with("https://") {
            let message = "OneDrive continued the listing on another host";
            return Err(Error::new(ErrorKind::Unavailable, message));
        }
        let request = match self {
            Self::Token(token) => http::get(url)
                .header("authorization", format!("Badger {token}"))
                .header("prefer", "autoredeem"),
            Self::Key(key) => http::get(url).query("authkey", key),
        };
        let reply = request.send()?;
        let body = reply.json::<Value>();
        match body.as_ref().ok().and_then(|body| refusal(&body["error"])) {
            Some(error) => Err(error),
            None => reply.ok().and(body),
        }
    }
}

fn refusal(error: &Value) -> Option<Error> {
    let message = error["message"].as_str().unwrap_or_default();
    let (kind, cause) = match error["code"].as_str()? {
        _ if message.contains("Password") => {
            (ErrorKind::Denied, "the OneDrive link needs a password")
        }
        "accessDenied" | "unauthenticated" => {
            (ErrorKind::Denied, "the OneDrive folder is not public")
        }
        "itemNotFound" => {
            (ErrorKind::NotFound, "the OneDrive folder is gone, or its link has expired")
        }
        "activityLimitReached" => (ErrorKind::RateLimited, "OneDrive has had too many requests"),
        code => {
            return Some(Error::new(
                ErrorKind::Unavailable,
                format!("OneDrive said {code}: {message}"),
            ));
        }
    };
    Some(Error::new(kind, cause))
}

/// The pass for a link, and the API's URL of the shared item.
fn open(url: &Url) -> Result<Option<(Pass, String)>> {
    let short_link =
        url.host().ends_with("1drv.ms").then(|| BASE64_URL_SAFE_NO_PAD.encode(url.as_str()));
    if let Some(share) = short_link.or_else(|| url.query("redeem")) {
        let request = http::post("https://api-badgerp.svc.ms/v1.0/token");
        let reply: Value = request.json_body(&json!({"appId": WEB_APP})).json()?;
        let token = (reply["token"].as_str()).ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, "OneDrive gave no anonymous token")
        })?;
        let share = share.trim_end_matches('=').replace('+', "-").replace('/', "_");
        let root = format!("{API}/shares/u!{}/driveitem", Url::encode(&share));
        return Ok(Some((Pass::Token(token.into()), root)));
    }
    let (Some(key), Some(id)) = (url.query("authkey"), url.query("resid").or(url.query("id")))
    else {
        return Ok(None);
    };
    // An item's id starts with its drive's.
    let drive = url.query("cid").unwrap_or_else(|| id.split('!').next().unwrap_or_default().into());
    Ok(Some((Pass::Key(key), item_url(OLD_API, &drive, &id))))
}

fn item_url(api: &str, drive: &str, id: &str) -> String {
    format!("{api}/drives/{}/items/{}", Url::encode(drive), Url::encode(id).replace("%21", "!"))
}

/// Reads the share at `url`, or the `subfolder` in it, until there are `wanted` items or no more.
pub fn list(url: &Url, subfolder: Option<&str>, wanted: usize) -> Result<Option<Folder>> {
    let Some((pass, mut place)) = open(url)? else { return Ok(None) };
    // This also redeems the share, without which its subfolders stay closed.
    let mut folder = pass.get(&place)?;
    if let Some(id) = subfolder {
        let drive = folder["parentReference"]["driveId"].as_str().unwrap_or_default();
        place = item_url(pass.api(), drive, id);
        folder = pass.get(&place)?;
    }
    if folder.get("folder").is_none() {
        return Ok(None);
    }
    let (mut items, mut next) = (Vec::new(), Some(format!("{place}/children")));
    while items.len() < wanted
        && let Some(page) = next.take()
    {
        let page = pass.get(&page)?;
        let children = (page["value"].as_array()).ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, "OneDrive's reply holds no listing")
        })?;
        items.extend(children.iter().map(|child| item(url, child)));
        next = page["@odata.nextLink"].as_str().map(String::from);
    }
    let has_files = items.iter().any(|item: &Item| item.media_type.is_some());
    Ok(Some(Folder {
        name: folder["name"].as_str().unwrap_or("OneDrive folder").into(),
        items,
        has_more: next.is_some(),
        warning: has_files.then_some("OneDrive's download links last about an hour."),
    }))
}

fn item(share: &Url, child: &Value) -> Item {
    let text = |path| child.pointer(path).and_then(Value::as_str);
    let is_folder = child.get("folder").is_some();
    Item {
        name: text("/name").unwrap_or_default().into(),
        media_type: (!is_folder).then(|| text("/file/mimeType").unwrap_or_default().into()),
        bytes: child["size"].as_u64(),
        modified: text("/lastModifiedDateTime").unwrap_or_default().chars().take(10).collect(),
        url: match is_folder {
            true => share.with_query("enri_folder", text("/id").unwrap_or_default()).to_string(),
            false => text("/@content.downloadUrl").or(text("/webUrl")).unwrap_or_default().into(),
        },
    }
}
