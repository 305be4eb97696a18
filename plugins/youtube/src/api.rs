//! Requests to YouTube's internal API, and the ways in which it refuses them.

use scrapehost_sdk::http::{self, Request, Response};
use scrapehost_sdk::{Error, ErrorKind, Result, Value, config, json};

/// The app to present. Only the apps' caption URLs work without a proof-of-origin token, and only
/// the website's replies hold chapters and comments.
#[derive(Clone, Copy)]
pub enum Client {
    Android,
    VisionOs,
    Web,
}

impl Client {
    pub fn player(self, id: &str) -> Result<Request> {
        self.post("player", json!({"videoId": id, "contentCheckOk": true, "racyCheckOk": true}))
    }

    pub fn post(self, endpoint: &str, mut body: Value) -> Result<Request> {
        let (name, number, mut client) = match self {
            Self::Android => ("ANDROID", 3, json!({"osName": "Android", "osVersion": "11"})),
            Self::Web => ("WEB", 1, json!({})),
            Self::VisionOs => (
                "VISIONOS",
                101,
                json!({
                    "deviceMake": "Apple", "deviceModel": "RealityDevice17,1",
                    "osName": "visionOS", "osVersion": "26.5.23O471",
                }),
            ),
        };
        let version = config::require(&format!("{}_version", name.to_lowercase()))?;
        client["clientName"] = name.into();
        client["clientVersion"] = version.as_str().into();
        // Refusals are told apart by their English wording.
        client["hl"] = "en".into();
        body["context"] = json!({"client": client});
        let url = format!("https://www.youtube.com/youtubei/v1/{endpoint}?prettyPrint=false");
        let request = plain(http::post(url).json_body(&body))
            .header("x-youtube-client-name", number)
            .header("x-youtube-client-version", &version);
        Ok(match self {
            Self::Android => request.header(
                "user-agent",
                format!("com.google.android.youtube/{version} (Linux; U; Android 11) gzip"),
            ),
            Self::VisionOs | Self::Web => request.like_browser(),
        })
    }
}

/// Declines optional cookies in advance, and keeps a redirect to a wall for [`checked`] to name.
pub fn plain(request: Request) -> Request {
    request.header("cookie", "SOCS=CAE=").without_redirects()
}

/// The reply, unless a consent page or a CAPTCHA came in its place.
pub fn checked(reply: Response) -> Result<Response> {
    let page = reply.text().ok().filter(|_| reply.document.content_type == "text/html");
    let (page, location) = (page.unwrap_or_default(), reply.header("location").unwrap_or_default());
    if page.contains("action=\"https://consent.youtube.com/") || location.contains("//consent.") {
        return Err(Error::new(
            ErrorKind::Blocked,
            "YouTube answered with its cookie consent page",
        )
        .with_hint("use a proxy outside the EU, or open the video in a browser session"));
    }
    if reply.status == 429 || page.contains("class=\"g-recaptcha\"") || location.contains("/sorry/")
    {
        let message = "YouTube has had too many requests from this address, and wants a CAPTCHA";
        return Err(Error::new(ErrorKind::RateLimited, message).with_hint("wait, or use --proxy"));
    }
    reply.ok()
}

pub fn read_json(reply: Result<Response>) -> Result<Value> {
    checked(reply?)?.json()
}

/// Why a `player` reply, which is HTTP 200 either way, holds no video.
pub fn refusal(player: &Value) -> Option<Error> {
    let playability = &player["playabilityStatus"];
    let status = playability["status"].as_str().unwrap_or("no status");
    let reason = playability["reason"].as_str().unwrap_or(status).trim_end_matches('.');
    let says = |words: &[&str]| words.iter().any(|word| reason.contains(word));
    Some(match status {
        "OK" => return None,
        _ if says(&["not a bot"]) => {
            Error::new(ErrorKind::Blocked, "YouTube's bot check asks this address to sign in")
                .with_hint("wait, or use --proxy with a residential address")
        }
        _ if status.starts_with("AGE_")
            || says(&["inappropriate", "your age", "age-restricted"]) =>
        {
            let message = "the video is age-restricted, so YouTube plays it only after signing in";
            Error::new(ErrorKind::Denied, message)
        }
        _ if says(&["private"]) => Error::new(ErrorKind::Denied, "the video is private"),
        "ERROR" => Error::new(ErrorKind::NotFound, format!("YouTube has no such video ({reason})")),
        _ => Error::new(ErrorKind::Denied, format!("YouTube will not play the video ({reason})")),
    })
}

/// One of YouTube's texts, which is `simpleText` or a list of `runs`.
pub fn text(value: &Value) -> Option<String> {
    let runs = items(&value["runs"]).filter_map(|run| run["text"].as_str());
    Some(value["simpleText"].as_str().into_iter().chain(runs).collect())
        .filter(|text: &String| !text.is_empty())
}

/// The items of a list, or none for anything else.
pub fn items(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}

/// Every value under `key`, at any depth. YouTube moves its renderers more often than it renames them.
pub fn find_all<'a>(root: &'a Value, key: &'a str) -> impl Iterator<Item = &'a Value> {
    let mut pending = vec![root];
    let nodes = std::iter::from_fn(move || {
        let node = pending.pop()?;
        match node {
            Value::Array(children) => pending.extend(children.iter().rev()),
            Value::Object(children) => pending.extend(children.values().rev()),
            _ => {}
        }
        Some(node)
    });
    nodes.filter_map(move |node| node.get(key))
}

/// The first value under `key`, or null.
pub fn find<'a>(root: &'a Value, key: &'a str) -> &'a Value {
    find_all(root, key).next().unwrap_or(&Value::Null)
}
