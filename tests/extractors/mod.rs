//! The built-in extractors, beyond the content that their own cases check.

use serde_json::{Value, json};

use crate::support::{Client, Host, Site, assert_contains, assert_not_contains, repository};

/// The JSON of `host run` on a page at `https://example.com/docs/`.
fn extract(plugin: &str, options: &[&str], page: &str) -> Value {
    let mut arguments = vec!["run", "--json", "--plugin", plugin, "--content-type", "text/html"];
    arguments.extend(["--base-url", "https://example.com/docs/", "-"]);
    arguments.extend(options.iter().flat_map(|option| ["--opt", option]));
    serde_json::from_str(&Host::new().run_with_input(&arguments, page).ok()).unwrap()
}

#[test]
fn a_page_without_text_says_why() {
    let pages = [
        ("<div id=root></div><script src=app.js></script>", "read it with a browser"),
        ("<meta http-equiv=refresh content='0; url=/new'>", "read https://example.com/new"),
        ("<frameset><frame src=main.html>", "read https://example.com/docs/main.html"),
        ("<p hidden>Draft", "hidden from a reader"),
        ("<title>Blank</title>", "the page has no text"),
    ];
    for (page, reason) in pages {
        assert_contains(&extract("markdown", &[], page)["warnings"], reason);
    }
}

#[test]
fn a_short_complete_page_is_not_a_shell() {
    let is_shell = |page| extract("readable", &[], page)["metadata"]["script_shell"].clone();
    assert_eq!(is_shell("<h1>Closed</h1><p>Back on Monday.<script src=stats.js></script>"), false);
    assert_eq!(
        is_shell("<nav>Shop</nav><div id=app>Loading…</div><script src=a.js></script>"),
        true
    );
}

#[test]
fn a_crawler_gets_every_link_once() {
    let page = "<link rel=canonical href=/docs><meta name=robots content=noindex>\
        <a href=a#top>A</a><a hidden href=a>A</a><a href=mailto:a@example.com>B</a><iframe src=/map>";
    let metadata = &extract("markdown", &["links=true"], page)["metadata"];
    assert_eq!(metadata["links"], json!(["https://example.com/docs/a", "https://example.com/map"]));
    assert_eq!(metadata["canonical"], "https://example.com/docs");
    assert_eq!(metadata["robots"], "noindex");
}

#[test]
fn selectors_give_an_entry_for_each_match_or_a_warning() {
    let site =
        Site::pages(&[("/", "<title>Tides</title><ul><li>ebb<li hidden>slack<li>flood</ul>")]);
    let mut client = Client::new();
    let mut get = |css| client.call("get", json!({"url": site.url("/"), "css_selector": css}));
    assert_eq!(get("li")["content"], json!(["ebb", "flood"]));
    assert_eq!(get("table")["content"], json!([]));
    assert_contains(&get("table")["warnings"], "nothing matches `table`");
    assert_contains(&get("title")["warnings"], "main_content_only");
}

#[test]
fn fields_keep_their_order_and_name_a_miss() {
    let result = extract("selectors", &[r#"fields={"z":"h1","a":"h2"}"#], "<h1>Tides</h1>");
    assert_contains(&result["content"], r#"{\"z\":\"Tides\",\"a\":null}"#);
    assert_contains(&result["warnings"], "field `a`");
}

#[test]
fn readable_names_the_page_and_a_missing_anchor() {
    let page = std::fs::read_to_string(repository("plugins/readable/cases/article.html")).unwrap();
    let result = extract("readable", &["anchor=moorings"], &page);
    assert_contains(&result["warnings"], "no id or heading matches the anchor `moorings`");
    assert_contains(&result["content"], "The rule of twelfths");
    assert_eq!(result["metadata"]["author"], "Harbour Office");
    assert_eq!(result["metadata"]["json_ld"][0]["@graph"][0]["@type"], "Article");
    assert_eq!(result["metadata"]["fell_back"], false);
    assert_contains(&extract("readable", &["content=full"], &page)["content"], "Privacy policy");
}

#[test]
fn readable_says_when_it_returns_the_whole_page() {
    let result = extract("readable", &[], "<img src=chart.png alt=Chart>");
    assert_contains(&result["content"], "![Chart]");
    assert_eq!(result["metadata"]["fell_back"], true);
}

#[test]
fn a_long_article_has_no_holes_in_any_script() {
    for sentence in
        ["is about the tides and the harbours", "讲的是潮汐和港口的故事", "о приливах и гаванях"]
    {
        let paragraphs: String = (0..1500).map(|it| format!("<p>№{it} {sentence}.</p>")).collect();
        let page =
            format!("<nav><a href=/>Menu</a></nav><article><h1>Tides</h1>{paragraphs}</article>");
        let content = extract("readable", &[], &page)["content"].to_string();
        assert_eq!(content.matches('№').count(), 1500, "{sentence}");
        assert_not_contains(content, "Menu");
    }
}

#[test]
fn a_hundred_thousand_nested_elements_lose_no_text() {
    let page = format!("<p>Surface</p>{}Seabed", "<div><b>".repeat(50_000));
    for (plugin, option) in
        [("markdown", "format=html"), ("selectors", "css=body:has(b)"), ("readable", "format=text")]
    {
        assert_contains(&extract(plugin, &[option], &page)["content"], "Seabed");
    }
}

/// Fuel counts instructions, so this needs no clock.
#[test]
fn four_times_the_page_costs_about_four_times_the_fuel() {
    // A plugin, its option, what the page starts with, and what it repeats.
    let shapes = [
        ("markdown", "format=markdown", "<pre>", "<span class=line-number>1"),
        (
            "markdown",
            "format=markdown",
            "<table><tr><th>a<th>b",
            "<tr><td colspan=999 rowspan=999>w",
        ),
        ("markdown", "format=markdown", "<picture>", "<source srcset='a 1x'><img>"),
        ("markdown", "format=markdown", "<style>h1 ~ p{display:none}</style>", "<p>w"),
        ("markdown", "format=text", "", "<style>p b{display:block}</style><p><b>1</b>2"),
        ("markdown", "format=text", "", "<p class=faq hidden>w"),
        ("markdown", "format=text", "", "<ul class=tabs><li>a<li>b</ul>"),
        ("markdown", "format=html", "<p", " a=b"),
        ("markdown", "format=html", "", "<b><i><p>w</b></i>"),
        ("selectors", "css=h1 ~ p", "", "<p>w"),
        ("selectors", "css=p:nth-last-child(2)", "", "<p>w"),
        ("readable", "anchor=none", "", "<h2><div>w"),
        ("readable", r#"parts=["sections","notes"]"#, "", "<h2><div class=note><li>w"),
    ];
    let host = Host::new();
    for (plugin, option, start, piece) in shapes {
        let [small, large] = [2000, 8000].map(|count| {
            let page = format!("{start}{}><p>End", piece.repeat(count));
            let arguments = ["run", "--stats", "--content-type", "text/html", "-"];
            let arguments = [&arguments[..], &["--plugin", plugin, "--opt", option]].concat();
            let stats = host.run_with_input(&arguments, &page).stderr;
            let fuel = stats.split_once("  fuel ").and_then(|it| it.1.split(' ').next());
            fuel.expect(&stats).parse::<u64>().unwrap()
        });
        assert!(large < small * 5, "{piece} took {small} and then {large}");
    }
}

#[test]
fn peak_memory_is_a_small_multiple_of_a_dense_page() {
    const PAGE_MB: usize = 4;
    let row = format!("<tr><td>row 1000</td>{}</tr>\n", "<td>42</td>".repeat(11));
    // What the page starts with, what it repeats, and the most memory for each of its bytes.
    let shapes = [
        ("<table>", row.as_str(), 7),
        ("<ul>", "<li>x", 14),
        ("", "<p>x", 17),
        ("<p><b><i><u><s><em><tt><big>", "<p>x", 32),
        ("", "<i a=1 b=2 c=3>x</i>", 8),
        ("", "word &amp; ", 5),
    ];
    let host = Host::new();
    for (start, piece, max_ratio) in shapes {
        let page = format!("{start}{}<p>End", piece.repeat((PAGE_MB << 20) / piece.len()));
        let arguments =
            ["run", "--stats", "--plugin", "markdown", "--content-type", "text/html", "-"];
        let stats = host.run_with_input(&arguments, &page).stderr;
        let memory = stats.split_once("  memory ").and_then(|(_, rest)| rest.split(' ').next());
        let memory_mb: f64 = memory.expect(&stats).parse().unwrap();
        assert!(memory_mb < (PAGE_MB * max_ratio) as f64, "{piece} took {memory_mb} MB");
    }
}

#[test]
fn readable_keeps_a_last_paragraph_that_is_unlike_the_rest() {
    let text = "The tide turns twice a day, and the harbour dries at low water on springs.";
    let sections: String = (0..40)
        .map(|it| format!("<section><h2>Berth {it}</h2><p>{it}. {text}</section>"))
        .collect();
    let last = "Skippers who are in any doubt should call the office before they cross the bar.";
    let page = format!("<main><h1>Tides</h1>{sections}<p>{last}</main>");
    assert_contains(&extract("readable", &[], &page)["content"], last);
}

#[test]
fn a_word_that_starts_as_a_month_does_is_no_date() {
    let date = |text| {
        let page = format!("<meta name=date content='{text}'><p>Tides");
        extract("readable", &[], &page)["metadata"]["date"].clone()
    };
    assert_eq!(date("Sept. 3, 2024"), "2024-09-03");
    assert_eq!(date("Marina 3, 2024"), Value::Null);
}

#[test]
fn a_short_reply_keeps_its_speaker() {
    let post = |name, text| {
        format!(
            "<div class=post><div class=author><a href=/u>{name}</a></div><div class=content><p>{text}</div></div>"
        )
    };
    let question = "The pump runs for a minute and then stops, though the tank is still full. ";
    let posts = [post("user1", question.repeat(6)), post("user2", "Clean the filter.".into())];
    let result = extract("readable", &["format=text"], &format!("<h1>Pump</h1>{}", posts.concat()));
    assert_contains(&result["content"], r"user2\n\nClean the filter.");
}

#[test]
fn a_passage_that_is_repeated_under_another_heading_is_kept() {
    let caution =
        "It fails if the caller does not own the file, and it cannot be undone afterwards.";
    let section = |name| {
        format!(
            "<section><h2>{name}</h2><p>Call {name} with the path of a file in the working folder.<p>{caution}</section>"
        )
    };
    let page = format!("<main><h1>Files</h1>{}{}</main>", section("remove"), section("truncate"));
    assert_eq!(extract("readable", &[], &page)["content"].to_string().matches(caution).count(), 2);
}

#[test]
fn an_anchor_outside_the_main_content_is_found_with_a_warning() {
    let article =
        std::fs::read_to_string(repository("plugins/readable/cases/article.html")).unwrap();
    let page = article + "<footer><h2 id=hours>Opening hours</h2><p>Monday to Friday</p></footer>";
    let main = extract("readable", &[], &page);
    assert_not_contains(&main["content"], "Monday to Friday");
    assert!(main["metadata"]["omitted_chars"].as_u64().unwrap() > 29);

    let outside = extract("readable", &["anchor=hours"], &page);
    assert_contains(&outside["content"], "Monday to Friday");
    assert_contains(&outside["warnings"], "the section comes from the whole page");
    let inside = extract("readable", &["anchor=an-example"], &page);
    assert_not_contains(&inside["warnings"], "whole page");
}
