//! The captions, as timed paragraphs in a window of characters.

use scrapehost_sdk::markdown::{inline, link};
use scrapehost_sdk::{Error, ErrorKind, Result, Url, Value, http};

use crate::Options;
use crate::api::{self, items, text};
use crate::video::{Video, clock};

pub const NO_CAPTIONS: &str = "This video has no captions, so there is no transcript.";

/// A time on every cue would take a fifth of the transcript's room.
const PARAGRAPH_MS: u64 = 20_000;

struct Track<'a> {
    code: &'a str,
    name: String,
    is_automatic: bool,
    is_translatable: bool,
    url: Url,
}

fn track_list(player: &Value) -> &Value {
    &player["captions"]["playerCaptionsTracklistRenderer"]
}

/// Those that people wrote come first.
fn tracks(player: &Value) -> Vec<Track<'_>> {
    let tracks = items(&track_list(player)["captionTracks"]).filter_map(|track| {
        let code = track["languageCode"].as_str()?;
        Some(Track {
            code,
            name: text(&track["name"]).unwrap_or_else(|| code.into()),
            is_automatic: track["kind"] == "asr",
            is_translatable: track["isTranslatable"] == true,
            url: track["baseUrl"].as_str()?.into(),
        })
    });
    let mut tracks: Vec<_> = tracks.collect();
    tracks.sort_by_key(|track| track.is_automatic);
    tracks
}

/// The tracks' codes and names, if there are any.
pub fn languages(player: &Value) -> Option<String> {
    let names: Vec<_> =
        tracks(player).iter().map(|track| format!("{} ({})", track.code, track.name)).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// The first of `choices` with this code, or else with another variety of its language.
fn closest<T>(
    mut choices: impl Iterator<Item = T> + Clone,
    code: &str,
    code_of: impl Fn(&T) -> &str,
) -> Option<T> {
    let language = |code: &str| code.split('-').next().unwrap_or_default().to_lowercase();
    let exact = choices.clone().find(|choice| code_of(choice).eq_ignore_ascii_case(code));
    exact.or_else(|| choices.find(|choice| language(code_of(choice)) == language(code)))
}

/// The name and URL of the track to read. `tracks` is not empty.
fn choose(player: &Value, tracks: &[Track], wanted: Option<&str>) -> Result<(String, Url)> {
    let in_language = |code: &str| closest(tracks.iter(), code, |track| track.code);
    // Speech recognition runs in the spoken language.
    let spoken = tracks.iter().find(|track| track.is_automatic).map_or("en", |track| track.code);
    let written =
        closest(tracks.iter().filter(|track| !track.is_automatic), spoken, |track| track.code);
    let original = written.or(in_language(spoken)).unwrap_or(&tracks[0]);
    let Some(wanted) = wanted.map(|code| code.trim().replace('_', "-")) else {
        return Ok((original.name.clone(), original.url.clone()));
    };
    if let Some(track) = in_language(&wanted) {
        return Ok((track.name.clone(), track.url.clone()));
    }
    let targets = items(&track_list(player)["translationLanguages"])
        .filter_map(|language| language["languageCode"].as_str());
    match closest(targets, &wanted, |code| code).filter(|_| original.is_translatable) {
        Some(code) => Ok((
            format!("{}, translated by machine to {code}", original.name),
            original.url.with_query("tlang", code),
        )),
        None => {
            Err(Error::new(ErrorKind::NotFound, format!("the video has no captions in {wanted:?}"))
                .with_hint(format!("choose from {}", languages(player).unwrap_or_default())))
        }
    }
}

pub fn write(video: &Video, options: &Options) -> Result<String> {
    let player = video.player.as_ref().map_err(Clone::clone)?;
    let tracks = tracks(player);
    if tracks.is_empty() {
        return Ok(format!("## Transcript\n\n{NO_CAPTIONS}"));
    }
    let (name, url) = choose(player, &tracks, options.language.as_deref())?;
    let reply = api::checked(api::plain(http::get(url).query("fmt", "srv3")).send()?)?;
    if reply.text()?.trim().is_empty() {
        let message = "YouTube withheld the captions: it wants a proof-of-origin token";
        return Err(Error::new(ErrorKind::Blocked, message)
            .with_hint("set a newer android_version in [plugins.youtube]"));
    }
    let whole = paragraphs(reply.text()?)?;

    let (start, total) = (options.transcript_offset, whole.chars().count());
    let end = start.saturating_add(options.transcript_limit).min(total);
    let heading = format!("## Transcript: {}", inline(&name));
    if start >= total {
        return Ok(format!("{heading}\n\nNothing at offset {start}: it has {total} characters."));
    }
    let mut blocks = vec![heading, whole.chars().take(end).skip(start).collect()];
    if end < total {
        let mut next = (video.section_url("transcript").with_query("enri_transcript_offset", end))
            .with_query("enri_transcript_limit", options.transcript_limit);
        if let Some(language) = &options.language {
            next = next.with_query("enri_language", language);
        }
        blocks.push(format!(
            "Characters {start} to {end} of {total}. {}",
            link("Next", next.as_str())
        ));
    } else if start > 0 {
        blocks.push(format!("Characters {start} to {end} of {total}. This is the end."));
    }
    Ok(blocks.join("\n\n"))
}

/// Reads the srv3 format: a `<p>` for each cue, with its start in milliseconds.
fn paragraphs(xml: &str) -> Result<String> {
    let unreadable = |cause: String| {
        Error::new(ErrorKind::Unavailable, format!("the captions cannot be read ({cause})"))
    };
    let document =
        roxmltree::Document::parse(xml).map_err(|cause| unreadable(cause.to_string()))?;
    let mut paragraphs: Vec<(u64, String)> = Vec::new();
    for cue in document.descendants().filter(|node| node.has_tag_name("p")) {
        let start = cue.attribute("t").and_then(|time| time.parse().ok()).unwrap_or(0);
        let words: String = cue
            .descendants()
            .filter(|node| node.is_text())
            .filter_map(|node| node.text())
            .collect();
        match paragraphs.last_mut() {
            _ if words.trim().is_empty() => {}
            Some((began, text)) if start < began.saturating_add(PARAGRAPH_MS) => {
                text.extend([" ", &words])
            }
            _ => paragraphs.push((start, words)),
        }
    }
    if paragraphs.is_empty() {
        return Err(unreadable("they hold no cues".into()));
    }
    let timed = paragraphs
        .iter()
        .map(|(start, text)| format!("[{}] {}", clock(start / 1000), inline(text)));
    Ok(timed.collect::<Vec<_>>().join("\n\n"))
}
