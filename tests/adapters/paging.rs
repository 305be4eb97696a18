//! Following the links with which `youtube` and `drive` page.

use super::replay;
use crate::support::assert_contains;

/// The pages from `url` on, by their "Next" links.
fn pages(case: &str, url: &str) -> Vec<String> {
    let next = |page: &String| Some(page.split_once("[Next](")?.1.split_once(')')?.0.to_owned());
    let read = |url: &str| replay(case, url).ok();
    std::iter::successors(Some(read(url)), |page| Some(read(&next(page)?))).take(50).collect()
}

#[test]
fn transcript_windows_join_to_the_whole() {
    let url =
        "https://www.youtube.com/shorts/TideTable01?enri_section=transcripcion&enri_language=ja";
    let window = |page: &String| {
        let text = page.splitn(3, "\n\n").nth(2).unwrap();
        text.rsplit_once("\n\nCharacters ").map_or(text.trim_end(), |(text, _)| text).to_owned()
    };
    let whole = pages("youtube/language", url);
    assert_contains(&whole[0], "潮");
    let parts = pages("youtube/language", &format!("{url}&enri_transcript_limit=7"));
    assert_eq!((whole.len(), parts.len() > 3), (1, true));
    assert_eq!(parts.iter().map(window).collect::<String>(), window(&whole[0]));
}

#[test]
fn comments_come_once_each_across_youtubes_own_pages() {
    let url = "https://www.youtube-nocookie.com/embed/TideTable01?enri_section=comments&enri_comments_limit=1";
    let all = pages("youtube/comments", url);
    assert_eq!(all.len(), 3);
    for (number, page) in (1..).zip(&all) {
        assert_contains(page, &format!("**{number}.** @user{number}"));
    }
    assert_contains(&all[2], "This is the end.");
}

#[test]
fn a_folders_items_come_once_each() {
    for (case, url, count) in [
        ("drive/google-view", "https://drive.google.com/drive/folders/Folder1?resourcekey=0-k", 3),
        ("drive/onedrive", "https://1drv.ms/f/c/abc/Share?e=1", 3),
    ] {
        let rows = |page: &String| {
            page.lines().filter(|line| line.ends_with(") |")).map(String::from).collect::<Vec<_>>()
        };
        let parts = pages(case, &format!("{url}&enri_files_limit=1"));
        assert_eq!(parts.len(), count);
        assert_eq!(parts.iter().flat_map(rows).collect::<Vec<_>>(), rows(&pages(case, url)[0]));
    }
}
