//! The writers, on the cases in `cases/` and on seeded tag soup.

use std::fs;

use pulldown_cmark::{Options, Parser};
use scrapehost_html::{Format, Html, Tag, View};

fn convert(source: &str, format: Format) -> String {
    let html = Html::parse(source).with_url("https://example.com/docs/page");
    View::visible(&html).write(html.body(), format)
}

/// A case is a line `=== name`, its HTML, a line `--- format`, and the output.
#[test]
fn cases_give_their_output() {
    let mut failures = Vec::new();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for case in format!("\n{text}").split("\n=== ").skip(1) {
            let (name, rest) = case.split_once('\n').unwrap();
            let (source, rest) = rest.split_once("\n--- ").unwrap();
            let (format, expected) = rest.split_once('\n').unwrap();
            // Editors strip the two spaces of a hard break, so cases show them as a sign.
            let found = convert(source, serde_json::from_value(format.into()).unwrap())
                .replace("  \n", "⏎\n");
            if found != expected.trim_end() {
                failures.push(format!("=== {name}\n{found}"));
            }
        }
    }
    assert!(failures.is_empty(), "these came out otherwise:\n{}", failures.join("\n"));
}

fn soup(random: &mut fastrand::Rng, tags: &str, texts: &[&str]) -> String {
    let tags: Vec<&str> = tags.split(',').collect();
    let piece = |random: &mut fastrand::Rng| {
        let tag = random.choice(&tags).unwrap();
        match random.u8(..8) {
            0..3 => format!("<{tag}>"),
            3 => format!("</{}>", tag.split(' ').next().unwrap()),
            _ => random.choice(texts).unwrap().to_string(),
        }
    };
    (0..random.usize(1..14)).map(|_| piece(random)).collect()
}

fn letters(source: &str) -> String {
    Html::parse(source).body().text().split_whitespace().collect()
}

#[test]
fn markdown_renders_to_the_text_of_the_page() {
    let tags = "b,b,i,i,s,code,a href=/x(,p,br,h2,blockquote,pre,sup,span";
    let texts = [
        "a", "b c", " ", "日", "（", "*", "**", "_", "`", "~", "[", "]", "(", ")", ":", "!", "#",
        "-", "+", "1", ".", "=", "|", "\\", "&lt;", ">", "&amp;", "amp;", "\n",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..10_000 {
        // A list's markers are text inside a table's cell, so each page has only one of the two.
        let blocks = if round % 2 == 0 { "ul,ol,li" } else { "table,td,th" };
        let source = soup(&mut random, &format!("{tags},{blocks}"), &texts);
        let markdown = convert(&source, Format::Markdown);
        let mut rendered = String::new();
        let parser =
            Parser::new_ext(&markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
        pulldown_cmark::html::push_html(&mut rendered, parser);
        assert_eq!(letters(&rendered), letters(&source), "{source:?} gave {markdown:?}");
    }
}

#[test]
fn sanitised_html_runs_nothing_and_keeps_the_text() {
    let tags = "p onclick=run(),a href=' Java&#9;Script:run()',a href='java&#x200b;script:run()',img src=x onerror=run(),\
        svg,math,mtext,mglyph,style,script,xmp,noscript,textarea,form action=javascript:run(),object data=run,\
        iframe src=javascript:run(),table,td,b title='</textarea><script>'";
    let texts = ["a", "&lt;script>", "&lt;/style>", "\"", "&amp;lt;"];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..4000 {
        let source = soup(&mut random, tags, &texts);
        let sanitised = convert(&source, Format::Html);
        let html = Html::parse(&sanitised);
        for node in html.root().subtree() {
            assert!(
                !matches!(node.tag(), Tag::Script | Tag::Style | Tag::Iframe | Tag::Object),
                "{sanitised}"
            );
            assert!(node.attrs().all(|(_, value)| !value.contains("run")), "{sanitised}");
        }
        let original = Html::parse(&source);
        let seen: String =
            View::visible(&original).text(original.body()).split_whitespace().collect();
        assert_eq!(letters(&sanitised), seen, "{source:?} gave {sanitised:?}");
    }
}

#[test]
fn extreme_shapes_keep_their_text_and_stay_small() {
    let shapes = [
        "<div>",
        "<ul><li>w",
        "<blockquote>w",
        "<table><td>w",
        "<b><i><p>w</b>",
        "<a href=x>w<div>",
        "<sup>w",
        "<tr><td colspan=1000 rowspan=65534>w",
        "<svg><g>",
        "<code>w</code>",
        "<h1><span>w",
    ];
    for shape in shapes {
        let source = format!("<table><th>first{}last", shape.repeat(5000));
        for source in [&source, &source["<table><th>".len()..]] {
            for format in [Format::Markdown, Format::Text, Format::Html] {
                let output = convert(source, format);
                assert!(
                    output.contains("first") && (output.contains("last") || shape.contains("svg")),
                    "{shape}"
                );
                assert!(output.len() < source.len() * 20, "{shape} gave {} bytes", output.len());
            }
        }
    }
}

#[test]
fn content_that_is_hidden_while_the_page_loads_is_kept() {
    let links = "<a href=/>Menu</a>".repeat(200);
    let rows = "<p>Row</p>".repeat(60);
    let pages = [
        (format!("{links}<div style=display:none><h1>Title</h1>{rows}</div>"), true),
        (format!("{links}<main><h1>Title</h1><div style=opacity:0>{rows}</div></main>"), true),
        (format!("{links}<h1>Title</h1><div style=display:none><h1>Other</h1>{rows}</div>"), false),
        (format!("{links}<div style=display:none>{rows}</div>"), false),
    ];
    for (index, (page, is_kept)) in pages.iter().enumerate() {
        assert_eq!(convert(page, Format::Text).contains("Row"), *is_kept, "page {index}");
    }
}
