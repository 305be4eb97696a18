//! A Hacker News thread, with replies as nested quotes.

use scrapehost_html::Html;
use scrapehost_sdk::markdown::{inline, link};
use scrapehost_sdk::{Answer, Extraction, Result, SiteAdapter, Url, export_site_adapter, http};

#[derive(serde::Deserialize)]
struct Options {
    depth: usize,
}

struct HackerNews;

impl SiteAdapter for HackerNews {
    type Options = Options;

    fn adapt(url: Url, options: Options) -> Result<Answer> {
        let text = http::get(&url).text()?;
        let html = Html::parse(&text).with_url(url.as_str());
        let Some(story) = html.select(".titleline > a")?.pop() else { return Ok(Answer::NotMine) };
        let mut page = format!("# {}", link(&story.text(), &story.url("href").unwrap_or_default()));
        for row in html.select("tr.comtr")? {
            // A deleted comment lacks the last two.
            let [indent, user, body] = row.select(".ind, .hnuser, .commtext")?[..] else {
                continue;
            };
            let depth: usize = indent.attr("indent").unwrap_or("0").parse()?;
            if depth <= options.depth {
                let (user, body) = (inline(&user.text()), inline(&body.text()));
                page += &format!("\n\n{}**{user}**: {body}", "> ".repeat(depth));
            }
        }
        Ok(Extraction::markdown(page).into())
    }
}

export_site_adapter!(HackerNews);
