//! A YouTube video, read through the API that YouTube's own apps use.

mod api;
mod comments;
mod transcript;
mod video;

use scrapehost_sdk::markdown::{inline, lines, link};
use scrapehost_sdk::{Answer, Extraction, Result, SiteAdapter, Url, export_site_adapter};
use serde::Deserialize;

use crate::video::Video;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Section {
    Manifest,
    Transcript,
    Comments,
    Description,
    All,
}

#[derive(Deserialize)]
struct Options {
    section: Section,
    language: Option<String>,
    transcript_offset: usize,
    transcript_limit: usize,
    comments_offset: usize,
    comments_limit: usize,
    replies_to: Option<usize>,
}

struct YouTube;

impl SiteAdapter for YouTube {
    type Options = Options;

    fn adapt(url: Url, options: Options) -> Result<Answer> {
        let Some(id) = video_id(&url) else { return Ok(Answer::NotMine) };
        let video = Video::load(id, options.section)?;
        let mut blocks = vec![format!("# {}", inline(&video.title))];
        let mut warnings = Vec::new();
        match options.section {
            Section::Manifest => {
                blocks.extend(video.facts());
                blocks.push(sections(&video));
                let gaps = [video.player.as_ref().err(), video.page.as_ref().err()];
                let gaps = gaps.into_iter().flatten();
                warnings
                    .extend(gaps.map(|error| format!("Part of the video is missing: {error}.")));
            }
            Section::Description => blocks.push(description(&video)),
            Section::Transcript => blocks.push(transcript::write(&video, &options)?),
            Section::Comments => blocks.push(comments::write(&video, &options)?),
            Section::All => {
                blocks.extend(video.facts());
                blocks.push(description(&video));
                for (name, part) in [
                    ("transcript", transcript::write(&video, &options)),
                    ("comments", comments::write(&video, &options)),
                ] {
                    match part {
                        Ok(part) => blocks.push(part),
                        Err(error) => {
                            warnings.push(format!("The {name} could not be read: {error}."))
                        }
                    }
                }
            }
        }
        let mut extraction = Extraction::markdown(blocks.join("\n\n"));
        extraction.warnings = warnings;
        if let Some(author) = &video.author {
            extraction = extraction.with_metadata("author", author.as_str());
        }
        Ok(extraction.with_metadata("title", video.title).into())
    }
}

fn video_id(url: &Url) -> Option<String> {
    let id = match &url.segments()[..] {
        [watch] if watch == "watch" => url.query("v")?,
        [id] if url.host().contains("youtu.be") => id.clone(),
        [kind, id] if ["shorts", "embed", "live", "v"].contains(&kind.as_str()) => id.clone(),
        _ => return None,
    };
    let is_id = id.len() == 11 && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    // These two embeds are a playlist and a channel, and happen to be as long as an id.
    (is_id && id != "videoseries" && id != "live_stream").then_some(id)
}

fn description(video: &Video) -> String {
    let text = video.description().unwrap_or("This video has no description.");
    format!("## Description\n\n{}", lines(text, ""))
}

/// What else there is to read, and the URL of each part.
fn sections(video: &Video) -> String {
    let to = |label: &str, section| link(label, video.section_url(section).as_str());
    let transcript = match video.player.as_ref().map(transcript::languages) {
        Ok(Some(languages)) => format!(
            "{}: {}. Choose a language with `enri_language=CODE`.",
            to("Transcript", "transcript"),
            inline(&languages)
        ),
        Ok(None) => transcript::NO_CAPTIONS.into(),
        Err(error) => format!("No transcript: {}.", inline(&error.message)),
    };
    let comments = match video.page.as_ref().map(comments::first_token) {
        Ok(None) => comments::NOT_SHOWN.into(),
        _ => to("Comments", "comments"),
    };
    let (description, all) = (to("Description", "description"), to("All of these", "all"));
    format!("## Sections\n\n- {description}\n- {transcript}\n- {comments}\n- {all}")
}

export_site_adapter!(YouTube);
