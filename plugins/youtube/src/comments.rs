//! Comments and replies, top ones first, in a window by count.

use std::collections::HashMap;

use scrapehost_sdk::markdown::{inline, lines, link};
use scrapehost_sdk::{Error, ErrorKind, Result, Value, json};

use crate::Options;
use crate::api::{self, Client, find, find_all, items, text};
use crate::video::{Video, main_contents};

pub const NOT_SHOWN: &str = "This video's comments are turned off, or need a sign-in.";

/// Each page leads only to the next, so a window costs a request for every 20 comments before its end.
const DEEPEST: usize = 2000;

struct Comment {
    /// The author, the age and the counts.
    byline: String,
    text: String,
    reply_count: String,
    replies_token: Option<String>,
}

/// The comments of one list that have been read so far.
#[derive(Default)]
struct List {
    comments: Vec<Comment>,
    /// The total, as YouTube words it.
    total: Option<String>,
    next_token: Option<String>,
}

pub fn first_token(page: &Value) -> Option<String> {
    let mut sections = items(main_contents(page)).map(|item| &item["itemSectionRenderer"]);
    token(sections.find(|section| section["sectionIdentifier"] == "comment-item-section")?)
}

fn token(holder: &Value) -> Option<String> {
    find(holder, "continuationCommand")["token"].as_str().map(String::from)
}

pub fn write(video: &Video, options: &Options) -> Result<String> {
    let Some(mut token) = first_token(video.page.as_ref().map_err(Clone::clone)?) else {
        return Ok(format!("## Comments\n\n{NOT_SHOWN}"));
    };
    let mut url = video.section_url("comments");
    let mut heading = "## Comments".to_owned();
    if let Some(number) = options.replies_to {
        let parent = List::read(token, number)?.comments.into_iter().nth(number - 1);
        let Some(replies) = parent.and_then(|parent| parent.replies_token) else {
            return Ok(format!("There is no comment {number} with replies."));
        };
        (token, url) = (replies, url.with_query("enri_replies_to", number));
        heading = format!("## Replies to comment {number}");
    }

    let start = options.comments_offset;
    let list = List::read(token, start.saturating_add(options.comments_limit))?;
    let count = list.comments.len();
    if start >= count {
        return Ok(format!("{heading}\n\nNothing at offset {start}: there are {count}."));
    }
    let end = count.min(start + options.comments_limit);
    let mut blocks = vec![heading];
    for (number, comment) in (start + 1..).zip(&list.comments[start..end]) {
        let mut byline = format!("**{number}.** {}", inline(&comment.byline));
        if comment.replies_token.is_some() && options.replies_to.is_none() {
            let label = format!("replies: {}", comment.reply_count);
            byline +=
                &format!(", {}", link(&label, url.with_query("enri_replies_to", number).as_str()));
        }
        blocks.push(format!("{byline}\n{}", lines(&comment.text, "> ")));
    }
    let total = list.total.map(|total| format!(" ({}, with replies)", inline(&total)));
    let onward = if end < count || list.next_token.is_some() {
        let next = url.with_query("enri_comments_offset", end);
        link("Next", next.with_query("enri_comments_limit", options.comments_limit).as_str())
    } else {
        "This is the end.".into()
    };
    blocks.push(format!("Shown: {} to {end}{}. {onward}", start + 1, total.unwrap_or_default()));
    Ok(blocks.join("\n\n"))
}

impl List {
    /// Reads pages until there are `wanted` comments, or no more.
    fn read(token: String, wanted: usize) -> Result<Self> {
        if wanted > DEEPEST {
            let message = format!("only the first {DEEPEST} comments can be read");
            return Err(Error::new(ErrorKind::Limit, message)
                .with_hint("lower comments_offset or comments_limit"));
        }
        let mut list = Self { next_token: Some(token), ..Self::default() };
        while list.comments.len() < wanted
            && let Some(token) = list.next_token.take()
        {
            let request = Client::Web.post("next", json!({"continuation": token}))?;
            list.add(&api::read_json(request.send())?)?;
        }
        Ok(list)
    }

    /// A page gives the order in one place, and the comments by key in another.
    fn add(&mut self, page: &Value) -> Result<()> {
        let unknown =
            || Error::new(ErrorKind::Unavailable, "YouTube sent comments in an unknown layout");
        let entities: HashMap<_, _> = find_all(&page["frameworkUpdates"], "commentEntityPayload")
            .filter_map(|entity| Some((entity["key"].as_str()?, entity)))
            .collect();
        let endpoints = page.get("onResponseReceivedEndpoints").ok_or_else(unknown)?;
        let lists = items(endpoints).map(|endpoint| find(endpoint, "continuationItems"));
        for item in lists.flat_map(items) {
            let thread = &item["commentThreadRenderer"];
            let view = match thread {
                Value::Null => &item["commentViewModel"],
                _ => &thread["commentViewModel"]["commentViewModel"],
            };
            if let Some(header) = item.get("commentsHeaderRenderer") {
                self.total = text(&header["countText"]);
            } else if let Some(more) = item.get("continuationItemRenderer") {
                self.next_token = token(more);
            } else if !thread.is_null() || !view.is_null() {
                let entity = view["commentKey"].as_str().and_then(|key| entities.get(key));
                self.comments.push(comment(
                    entity.ok_or_else(unknown)?,
                    view,
                    token(&thread["replies"]),
                ));
            }
        }
        Ok(())
    }
}

fn comment(entity: &Value, view: &Value, replies_token: Option<String>) -> Comment {
    let field = |path| entity.pointer(path).and_then(Value::as_str).unwrap_or_default().trim();
    let likes = field("/toolbar/likeCountNotliked");
    let marks = [
        Some(field("/author/displayName").to_owned()),
        (entity["author"]["isCreator"] == true).then(|| "the video's author".into()),
        view.get("pinnedText").map(|_| "pinned".into()),
        Some(field("/properties/publishedTime").into()),
        (!likes.is_empty()).then(|| format!("likes: {likes}")),
    ];
    Comment {
        byline: marks.into_iter().flatten().collect::<Vec<_>>().join(", "),
        text: field("/properties/content/content").into(),
        reply_count: field("/toolbar/replyCount").into(),
        replies_token,
    }
}
