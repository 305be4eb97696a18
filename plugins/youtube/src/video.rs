//! What the `player` and `next` replies say about a video. Either may be refused while the other works.

use std::collections::BTreeMap;

use scrapehost_sdk::markdown::{inline, link};
use scrapehost_sdk::{Error, ErrorKind, Result, Url, Value, http, json};

use crate::Section;
use crate::api::{self, Client, find, find_all, text};

pub struct Video {
    id: String,
    pub title: String,
    pub author: Option<String>,
    /// The player's `videoDetails`, which even an age-restricted video has.
    details: Value,
    /// The `player` reply, which has the captions.
    pub player: Result<Value>,
    /// The `next` reply: the watch page, with chapters and the way to the comments.
    pub page: Result<Value>,
}

impl Video {
    pub fn load(id: String, section: Section) -> Result<Self> {
        let mut requests = vec![Client::Android.player(&id)?];
        if section != Section::Transcript {
            requests.push(Client::Web.post("next", json!({"videoId": id}))?);
        }
        let mut replies = http::send_all(requests)?.into_iter().map(api::read_json);
        let mut next_reply = || replies.next().unwrap_or(Ok(Value::Null));
        let (first, page) = (next_reply(), next_reply());

        let mut details =
            first.as_ref().map(|reply| reply["videoDetails"].clone()).unwrap_or_default();
        let mut player = first.and_then(playable);
        // YouTube turns away one app at a time, so a second one is worth a request.
        let is_about_the_app = |error: &Error| {
            matches!(error.kind, ErrorKind::Blocked | ErrorKind::Unavailable | ErrorKind::Other)
        };
        if player.as_ref().is_err_and(is_about_the_app)
            && let Ok(second) =
                api::read_json(Client::VisionOs.player(&id)?.send()).and_then(playable)
        {
            details = second["videoDetails"].clone();
            player = Ok(second);
        }

        let on_page = |renderer| text(&main_column(page.as_ref().ok()?, renderer)["title"]);
        let detail = |name: &str| details[name].as_str().map(String::from);
        let Some(title) = detail("title").or_else(|| on_page("videoPrimaryInfoRenderer")) else {
            let unknown = Error::new(ErrorKind::Unavailable, "YouTube's reply names no video");
            return Err(player.err().or(page.err()).unwrap_or(unknown));
        };
        let author = detail("author").or_else(|| on_page("videoOwnerRenderer"));
        Ok(Self { id, title, author, details, player, page })
    }

    fn url(&self) -> Url {
        format!("https://www.youtube.com/watch?v={}", self.id).into()
    }

    pub fn section_url(&self, section: &str) -> Url {
        self.url().with_query("enri_section", section)
    }

    fn watch_page(&self) -> &Value {
        self.page.as_ref().unwrap_or(&Value::Null)
    }

    pub fn description(&self) -> Option<&str> {
        let on_page = &main_column(self.watch_page(), "attributedDescription")["content"];
        let text = self.details["shortDescription"].as_str().or(on_page.as_str());
        text.filter(|text| !text.trim().is_empty())
    }

    /// The list of facts, and the chapters if there are any.
    pub fn facts(&self) -> Vec<String> {
        let detail = |name: &str| self.details[name].as_str();
        let channel = self.author.as_deref().map(|author| match detail("channelId") {
            Some(id) => link(author, &format!("https://www.youtube.com/channel/{id}")),
            None => inline(author),
        });
        let seconds = detail("lengthSeconds").and_then(|text| text.parse().ok()).filter(|s| *s > 0);
        let facts = [
            ("Channel", channel),
            ("Published", text(main_column(self.watch_page(), "dateText")).as_deref().map(inline)),
            ("Length", seconds.map(clock)),
            ("Views", detail("viewCount").map(inline)),
            ("Video", Some(link(&self.id, self.url().as_str()))),
        ];
        let facts =
            facts.into_iter().filter_map(|(label, fact)| Some(format!("- {label}: {}", fact?)));
        let mut blocks = vec![facts.collect::<Vec<_>>().join("\n")];

        // Two panels list the same chapters.
        let markers =
            find_all(&self.watch_page()["engagementPanels"], "macroMarkersListItemRenderer");
        let chapters: BTreeMap<_, _> = markers
            .filter_map(|marker| {
                let start = marker["onTap"]["watchEndpoint"]["startTimeSeconds"].as_u64()?;
                Some((start, format!("- {} {}", clock(start), inline(&text(&marker["title"])?))))
            })
            .collect();
        if !chapters.is_empty() {
            blocks.push(format!(
                "## Chapters\n\n{}",
                Vec::from_iter(chapters.into_values()).join("\n")
            ));
        }
        blocks
    }
}

fn playable(player: Value) -> Result<Value> {
    api::refusal(&player).map_or(Ok(player), Err)
}

/// The watch page's own column, without the related videos beside it.
pub fn main_contents(page: &Value) -> &Value {
    &page["contents"]["twoColumnWatchNextResults"]["results"]["results"]["contents"]
}

fn main_column<'a>(page: &'a Value, key: &'a str) -> &'a Value {
    find(main_contents(page), key)
}

/// `m:ss`, or `h:mm:ss`.
pub fn clock(seconds: u64) -> String {
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}
