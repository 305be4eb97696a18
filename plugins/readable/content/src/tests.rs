//! Selection on synthetic pages. Each body is tried in several site layouts.

use scrapehost_html::{Format, Html, View};

const PROSE: [&str; 4] = [
    "The lock was rebuilt in stone after the flood, and its gates are still opened by hand. Boats wait at the lower landing until the keeper signals that the chamber is ready.",
    "In a dry summer the pound above it runs short of water, so passages are limited to four a day. Crews who arrive together are asked to share the chamber.",
    "The towpath changes sides at the next bridge, where the old stables have become a workshop. Most of the iron fittings on this stretch were cast there.",
    "Below the weir the river widens and slows, and weed can foul a propeller by July. The channel is cut twice a year, usually in the week after the regatta.",
];

/// Text that only the site's navigation and footer have.
const BOILERPLATE: [&str; 2] = ["Mooring permits", "All rights reserved"];

fn write_paragraphs() -> String {
    PROSE.map(|text| format!("<p>{text}</p>")).concat()
}

fn repeat_item(count: usize, write_item: impl Fn(usize) -> String) -> String {
    (0..count).map(write_item).collect()
}

/// The content in a plain layout with landmarks, one without, and that of a portal.
fn wrap_in_layouts(title: &str, content: &str) -> [String; 3] {
    let head = format!("<!doctype html><title>{title} | Canal Trust</title>");
    let links = "<ul><li><a href=/>Home</a><li><a href=/permits>Mooring permits</a><li><a href=/news>News</a></ul>";
    let notice = "<p>© Canal Trust. All rights reserved.</p>";
    let menus =
        repeat_item(60, |index| format!("<div><a href=/topics/{index}>Topic {index}</a></div>"));
    let scripts = repeat_item(20, |index| format!("<script src=/assets/{index}.js></script>"));
    [
        format!(
            "{head}<nav>{links}</nav><main><h1>{title}</h1>{content}</main><footer>{notice}</footer>"
        ),
        format!(
            "{head}<div id=menu>{links}</div><div id=content><h1>{title}</h1>{content}</div><div id=footer>{notice}</div>"
        ),
        format!(
            "{head}<meta property=og:type content=article>{scripts}<header><nav>{links}{menus}</nav></header>\
            <main><article><h1>{title}</h1>{content}</article></main><footer>{notice}</footer>"
        ),
    ]
}

fn read_main_content(source: &str) -> String {
    let html = Html::parse(source).with_url("https://canal.example/pages/locks");
    let mut view = View::visible(&html);
    assert!(crate::keep_main_content(&html, &mut view, Vec::new), "no main content was found");
    view.write(html.body(), Format::Text)
}

#[track_caller]
fn assert_selection(title: &str, content: &str, expected: &[&str], unexpected: &[&str]) {
    for (layout, source) in wrap_in_layouts(title, content).iter().enumerate() {
        let text = read_main_content(source);
        let excerpt = &text[..text.floor_char_boundary(3000)];
        for passage in expected.iter().chain([&title]) {
            assert!(text.contains(passage), "layout {layout} lost `{passage}`:\n{excerpt}");
        }
        for passage in unexpected.iter().chain(&BOILERPLATE) {
            assert!(!text.contains(passage), "layout {layout} kept `{passage}`:\n{excerpt}");
        }
    }
}

#[test]
fn keeps_closing_sections_of_an_article() {
    let verdict = "<section class=summary><h2>Our rating</h2><div class=stars>7 of 10</div>\
        <h3>For</h3><ul><li>Quiet<li>Deep water</ul><h3>Against</h3><ul><li>No fuel<li>Steep ladder</ul></section>";
    let address = "<div><h2>Write to the keeper</h2><p>Lock House<br>2 Weir Lane</p>\
        <p><a href=mailto:keeper@canal.example>keeper@canal.example</a></p></div>";
    let expected =
        ["7 of 10", "Deep water", "Against", "Steep ladder", "2 Weir Lane", "keeper@canal.example"];
    assert_selection(
        "Top Lock",
        &format!("<div>{}</div>{verdict}{address}", write_paragraphs()),
        &expected,
        &[],
    );
}

#[test]
fn keeps_an_aside_and_a_footer_inside_the_article() {
    let source = wrap_in_layouts(
        "Top Lock",
        &format!(
            "{}<aside><h2>Facts</h2><p>Rise: 3.1 m</p></aside><footer><p>Surveyed in 1998</p></footer>",
            write_paragraphs()
        ),
    );
    let text = read_main_content(&source[2]);
    assert!(text.contains("Rise: 3.1 m") && text.contains("Surveyed in 1998"), "{text}");
}

#[test]
fn keeps_facts_that_are_named_as_metadata_or_a_footer() {
    let content = format!(
        "<div class=tour-meta>Duration 40 min</div>{}\
        <footer class=article-footer><p>Correction: the lock has two chambers.</p></footer>",
        write_paragraphs()
    );
    let text = read_main_content(&wrap_in_layouts("Top Lock", &content)[2]);
    assert!(text.contains("40 min") && text.contains("two chambers"), "{text}");
}

#[test]
fn keeps_short_answers_to_a_long_question() {
    let answers = repeat_item(2, |index| {
        format!(
            "<div class=answer><div class=post-body><p>Try paddle {index} first.</p></div></div>"
        )
    });
    let content =
        format!("<div class=question>{}</div><h2>2 answers</h2>{answers}", write_paragraphs());
    assert_selection("Why will the gate not open?", &content, &["paddle 0", "paddle 1"], &[]);
}

#[test]
fn keeps_a_reference_list_whole() {
    let references = "<h2>Sources</h2><ol><li>Canal Trust, 1931, <i>Minutes</i>.\
        <li><a href=https://archive.example/survey>A survey of the upper locks</a>\
        <li><p><a href=https://journal.example/12>Water use in dry summers</a></p><li>Parish map, 1840.</ol>";
    let expected = ["1. Canal Trust", "2. A survey", "3. Water use", "4. Parish map"];
    assert_selection("Top Lock", &(write_paragraphs() + references), &expected, &[]);
}

#[test]
fn keeps_a_section_that_its_title_or_name_makes_a_part_of_the_subject() {
    let links = repeat_item(4, |index| format!("<li><a href=/archive/{index}>Minutes {index}</a>"));
    for section in [
        format!("<div><h2>Quellen</h2><ul>{links}</ul></div>"),
        format!("<div><div><h3>Works cited</h3></div><ul>{links}</ul></div>"),
        format!("<div class=footnotes><ol>{links}</ol></div>"),
    ] {
        assert_selection(
            "Top Lock",
            &(write_paragraphs() + &section),
            &["Minutes 0", "Minutes 3"],
            &[],
        );
    }
}

#[test]
fn keeps_every_sibling_of_a_long_structure() {
    type WriteItem = fn(usize) -> String;
    let structures: [(&str, WriteItem); 6] = [
        ("ul", |index| format!("<li>Boat #{index}# passed at {}:15</li>", index % 24)),
        ("div", |index| {
            format!("<p>Boat #{index}# passed the lock with {} tons of coal.</p>", index % 40)
        }),
        ("div", |index| format!("<div class=entry>Boat #{index}# passed</div>")),
        ("table", |index| {
            format!("<tr><td><a href=/boats/{index}>#{index}#</a><td>{}<td>up", index % 40)
        }),
        ("dl", |index| format!("<dt>#{index}#<dd>A narrow boat of {} tons", index % 40)),
        ("div", |index| {
            let text = if index % 3 == 0 { PROSE[index % 4] } else { "Agreed." };
            format!(
                "<div class=post><div class=username><a href=/users/{index}>user{index}</a></div>\
                <div class=message>#{index}# {text}</div><div class=actions><button>Reply</button></div></div>"
            )
        }),
    ];
    // The largest count overflows segmentation.
    for count in [12, 1000, 9000] {
        for (structure, (tag, write_item)) in structures.iter().enumerate() {
            let content =
                format!("<p>{}</p><{tag}>{}</{tag}>", PROSE[0], repeat_item(count, write_item));
            for (layout, source) in wrap_in_layouts("Passages", &content).iter().enumerate() {
                let text = read_main_content(source);
                let context = format!("structure {structure} of {count} items in layout {layout}");
                assert_eq!(text.matches('#').count() / 2, count, "{context}");
                assert!(!text.contains(BOILERPLATE[0]), "{context}");
            }
        }
    }
}

#[test]
fn keeps_tab_labels_and_accordion_questions() {
    let widgets = "<div class=tabs><div role=tablist><button role=tab aria-controls=up>Going up</button>\
        <button role=tab aria-controls=down>Going down</button></div>\
        <div role=tabpanel id=up><p>Close the lower gates, and then raise the upper paddles slowly.</p></div>\
        <div role=tabpanel id=down hidden><p>Keep the stern clear of the sill while the water falls.</p></div></div>\
        <div><button aria-controls=fee aria-expanded=false>Is there a fee?</button>\
        <div id=fee hidden><p>Passage is free for boats that hold a licence for the year.</p></div></div>";
    let expected =
        ["Going up", "Going down", "clear of the sill", "Is there a fee?", "Passage is free"];
    assert_selection("Top Lock", &(write_paragraphs() + widgets), &expected, &[]);
}

#[test]
fn keeps_the_price_and_stock_of_a_product() {
    let cards = repeat_item(6, |index| {
        format!(
            "<li class=card><a href=/products/{index}><img src=/{index}.jpg><h3>Fender size {index}</h3></a><div class=price>€1{index}.50</div></li>"
        )
    });
    let content = format!(
        "<div class=buy><div class=price><span>€84.90</span></div><div class=stock>Out of stock</div>\
        <form action=/cart><button>Add to cart</button></form></div><div class=description>{}</div>\
        <section class=related><h2>You may also like</h2><ul>{cards}</ul></section>",
        write_paragraphs()
    );
    assert_selection("Steel windlass", &content, &["€84.90", "Out of stock"], &["Fender size"]);
}

#[test]
fn keeps_the_name_and_price_of_each_card_in_a_listing() {
    let cards = repeat_item(24, |index| {
        format!(
            "<li class=product-card><a href=/products/{index}><img src=/{index}.jpg><h3>Rope no. {index}</h3></a><div class=price>£{index}.95</div></li>"
        )
    });
    let content = format!(
        "<ul class=product-grid>{cards}</ul><div class=description>{}</div>",
        write_paragraphs()
    );
    assert_selection(
        "Mooring ropes",
        &content,
        &["Rope no. 0", "£0.95", "Rope no. 23", "£23.95"],
        &[],
    );
}

#[test]
fn drops_teasers_archives_and_comments_after_a_short_article() {
    let teasers = repeat_item(5, |index| {
        format!(
            "<div class=teaser><h3><a href=/news/{index}>Bridge {index} to close</a></h3><p>Walkers face a long detour while…</p></div>"
        )
    });
    let months =
        repeat_item(12, |index| format!("<li><a href=/2026/{index}/>Month {index} 2026</a>"));
    let comments = repeat_item(3, |index| {
        format!(
            "<li class=comment><div class=comment-author>user{index} says:</div><p>Thanks for this, I was there last week.</p></li>"
        )
    });
    let content = format!(
        "<div class=entry-content><p>{}</p><p>{}</p></div><div class=related><h2>Related posts</h2>{teasers}</div>\
        <div class=archive><h2>Archives</h2><ul>{months}</ul></div><div id=comments><h2>3 comments</h2><ol>{comments}</ol></div>",
        PROSE[0], PROSE[1]
    );
    let unexpected = ["Related posts", "Bridge 0", "Month 3", "Thanks for this"];
    assert_selection("Lock reopens", &content, &[PROSE[0], PROSE[1]], &unexpected);
}

#[test]
fn prefers_the_headline_article_to_a_feed_behind_it() {
    let feed = repeat_item(20, |index| {
        format!(
            "<li><h3><a href=/news/{index}>Bridge {index} to close</a></h3><p>{}</p></li>",
            PROSE[3]
        )
    });
    let text = read_main_content(&format!(
        "<title>Lock reopens</title><main><ul>{feed}</ul></main>\
        <div class=modal><article><h1>Lock reopens</h1><p>{}</p><p>{}</p><p>{}</p></article></div>",
        PROSE[0], PROSE[1], PROSE[2]
    ));
    assert!(text.starts_with("Lock reopens") && text.contains(PROSE[2]), "{text}");
}

#[test]
fn keeps_every_entry_of_a_reference_page() {
    let entries = repeat_item(40, |index| {
        let name = ["share", "menu", "next", "comment", "footer"][index % 5];
        format!(
            "<section id=method.{name}{index}><h3><code>fn <a href=#{name}>{name}_{index}</a>() -> <a href=gate.html>Gate</a></code></h3>\
            <p>See <a href=paddle.html>the paddle module {index}</a>.</p><pre>lock.{name}();</pre></section>"
        )
    });
    let content = format!("<p>{}</p><h2>Methods</h2>{entries}", PROSE[0]);
    assert_selection(
        "Struct Lock",
        &content,
        &["share_0", "paddle module 21", "footer_39", "paddle module 39"],
        &[],
    );
}

#[test]
fn keeps_the_heading_of_a_table_behind_a_filter_form() {
    let rows = repeat_item(30, |index| {
        format!("<tr><td><a href=/boats/{index}>{index}</a><td>Boat {index}<td>21 m")
    });
    let content = format!(
        "<h3>30 rows where length = 21</h3><form><select><option>length<option>name</select><input value=21></form>\
        <table><tr><th>id<th>name<th>length{rows}</table>"
    );
    assert_selection("boats", &content, &["30 rows where length = 21", "Boat 0", "Boat 29"], &[]);
}

#[test]
fn keeps_a_known_price_wherever_it_is() {
    let [source, ..] = wrap_in_layouts("Steel windlass", &write_paragraphs());
    let source = source + "<nav><a href=/cart>Buy for <b>8490</b></a></nav>";
    let html = Html::parse(&source);
    let mut view = View::visible(&html);
    assert!(crate::keep_main_content(&html, &mut view, || html.select("nav b").unwrap()));
    assert!(view.write(html.body(), Format::Text).contains("Buy for 8490"));
}
