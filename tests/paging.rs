//! The reply budget, cursors and windows.

use serde_json::{Value, json};

use crate::support::{
    Client, Response, Site, assert_contains, assert_not_contains, text_of, wait_until,
};

fn serving(text: &str) -> Site {
    let text = text.to_owned();
    Site::new(move |_| Response::new("text/plain; charset=utf-8", text.as_str()))
}

fn chars(text: &Value) -> usize {
    text.as_str().unwrap().chars().count()
}

#[test]
fn the_default_budget_is_40000_characters_and_less_for_chinese() {
    let mut client = Client::new();
    for (unit, expected_chars) in [("a", 40_000..=40_000), ("港", 15_000..=16_000)] {
        let result = client.result("get", json!({"url": serving(&unit.repeat(50_000)).url("/")}));
        let page = &result["structuredContent"];
        let shown = chars(&page["content"][0]);
        assert!(expected_chars.contains(&shown), "{shown}");
        assert_eq!((&page["truncated"], &page["next_offset_chars"]), (&json!(true), &json!(shown)));
        assert_contains(
            text_of(&result),
            &format!("web_fetch(cursor={}, offset_chars={shown})", page["cursor"]),
        );
    }
}

#[test]
fn a_batch_shares_the_budget_fairly() {
    let site = Site::new(|request| {
        Response::new("text/plain", "x".repeat(request.query.parse().unwrap()))
    });
    let urls = ["/?5000", "/?100", "/?9000"].map(|path| site.url(path));
    let reply = Client::new().call("bulk_get", json!({"urls": urls, "max_chars": 1000}));
    let rows = reply["result"].as_array().unwrap();
    assert_eq!(
        rows.iter().map(|row| chars(&row["content"][0])).collect::<Vec<_>>(),
        [450, 100, 450]
    );
    assert_eq!(
        rows.iter().map(|row| row["cursor"].is_string()).collect::<Vec<_>>(),
        [true, false, true]
    );
}

#[test]
fn offsets_count_over_entries_joined_by_blank_lines() {
    let site = Site::pages(&[("/", "<p>één</p><p>twee</p><p>drie</p>")]);
    let mut client = Client::new();
    let page =
        client.call("get", json!({"url": site.url("/"), "css_selector": "p", "max_chars": 7}));
    assert_eq!(page["content"], json!(["één", "tw"]));
    let rest = client.call(
        "web_fetch",
        json!({"cursor": page["cursor"], "offset_chars": page["next_offset_chars"]}),
    );
    assert_eq!(rest["content"], "ee\n\ndrie");
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn windows_join_to_exactly_the_whole_in_any_script() {
    let mut random = fastrand::Rng::with_seed(7);
    let alphabet: Vec<_> = "ab \n\"\\éж港🧑\u{200D}✈\u{301}مी".chars().collect();
    let mut client = Client::new();
    for _ in 0..25 {
        let letters = &alphabet[..random.usize(2..=alphabet.len())];
        let whole: String =
            (0..random.usize(1..6000)).map(|_| random.choice(letters).unwrap()).collect();
        let mut part = client.call(
            "web_fetch",
            json!({"url": serving(&whole).url("/"), "max_chars": random.usize(1..2000)}),
        );
        let mut joined = part["content"].as_str().unwrap().to_owned();
        while part["has_more"] == true {
            let size = random.choice(["limit", "limitChars", "limit_chars", "maxChars"]).unwrap();
            let offset = random.choice(["offset", "offsetChars", "offset_chars"]).unwrap();
            part = client.call("web_fetch", json!({"cursor": part["cursor"], offset: part["next_offset_chars"], size: random.usize(1..2000)}));
            joined += part["content"].as_str().unwrap();
        }
        assert_eq!(joined, whole);
        assert!(part["cursor"].is_null());
    }
}

#[test]
fn a_capture_is_released_only_once_every_part_has_been_read() {
    let mut client = Client::new();
    let cursor = client.call("get", json!({"url": serving("0123456789").url("/"), "max_chars": 2}))
        ["cursor"]
        .take();
    let mut read = |offset: i32, limit: i32| {
        client.call("web_fetch", json!({"cursor": cursor, "offset": offset, "limit": limit}))
    };
    let end = read(8, 100);
    assert_eq!(
        (&end["content"], &end["has_more"], &end["cursor"]),
        (&json!("89"), &json!(false), &cursor)
    );
    let past = read(50, 5);
    assert_eq!((&past["content"], &past["cursor"]), (&json!(""), &cursor));
    assert_eq!(read(-3, 3)["content"], "012");
    let last = read(3, 5);
    assert!(last["cursor"].is_null() && last["released"] == true, "{last}");
    assert_contains(client.error("web_fetch", json!({"cursor": cursor})), "Repeat the get call");
}

#[test]
fn ranges_come_in_the_order_asked() {
    let site = serving("0123456789");
    let mut client = Client::new();
    let ranges = json!([{"offset": 6, "limit": 2}, {"offsetChars": 0, "limitChars": 1}, {"offset": 8, "limit": 5}, {"offset": 20}]);
    let reply = client.call("web_fetch", json!({"url": site.url("/"), "ranges": ranges}));
    assert_eq!(
        (&reply["range_applied"], &reply["range_count"], &reply["total_chars"]),
        (&json!(true), &json!(4), &json!(10))
    );
    assert!(reply["range_hint"].is_string() && reply["truncated"] == true);
    let rows = reply["ranges"].as_array().unwrap();
    let column = |name: &str| json!(rows.iter().map(|row| &row[name]).collect::<Vec<_>>());
    assert_eq!(column("index"), json!([1, 2, 3, 4]));
    assert_eq!(column("content"), json!(["67", "0", "89", ""]));
    assert_eq!(column("truncated"), json!([false, false, true, false]));
    assert_eq!(column("has_more"), json!([true, true, false, false]));
    assert_contains(&rows[3]["note"], "past the end");

    let starved = client.call("web_fetch", json!({"cursor": reply["cursor"], "ranges": [{"offset": 1}, {"offset": 2}], "max_chars": 1}));
    assert_contains(&starved["ranges"][1]["error"], "no room");
    assert_eq!(starved["ranges"][0]["content"], "1");

    let window = client.call(
        "web_fetch",
        json!({"url": site.url("/?enri_body_offset=4&enri_body_limit=2&keep=%7e")}),
    );
    assert_eq!(window["ranges"][0]["content"], "45");
    assert_eq!(site.requests().pop().unwrap().query, "keep=%7e");

    for bad in [json!(vec![json!({"offset": 1}); 11]), json!([{"offset": -1}]), json!([3])] {
        assert_contains(
            client.error("web_fetch", json!({"url": site.url("/"), "ranges": bad})),
            "`ranges",
        );
    }
}

#[test]
fn a_cursor_can_be_deleted_and_a_malformed_one_is_an_error() {
    let mut client = Client::new();
    let cursor = client.call("web_fetch", json!({"url": serving("0123").url("/"), "max_chars": 2}))
        ["cursor"]
        .take();
    for deleted in [true, false] {
        assert_eq!(
            client.call("web_fetch", json!({"cursor": cursor, "action": "delete"})),
            json!({"deleted": deleted, "cursor": cursor})
        );
    }
    assert_contains(client.error("web_fetch", json!({"cursor": "nonsense"})), "malformed");
    assert_contains(client.error("web_fetch", json!({"action": "delete"})), "needs `cursor`");
}

#[test]
fn only_web_fetchs_own_cursor_recovers_after_expiry() {
    let site = serving("0123456789");
    let mut client = Client::with_flags(&["--allow-private", "--capture-ttl", "0.2"]);
    let first = json!({"url": site.url("/"), "max_chars": 2});
    let (own, other) = (
        client.call("web_fetch", first.clone())["cursor"].take(),
        client.call("get", first)["cursor"].take(),
    );
    wait_until("the cursors expire", || {
        std::thread::sleep(std::time::Duration::from_millis(250));
        client.result("web_fetch", json!({"cursor": other, "limit": 1}))["isError"] == true
    });

    assert_contains(
        client.error("web_fetch", json!({"cursor": other, "url": site.url("/")})),
        "Repeat the get call",
    );
    assert_contains(client.error("web_fetch", json!({"cursor": own})), "Repeat the web_fetch call");
    let again = client
        .call("web_fetch", json!({"cursor": own, "url": site.url("/"), "offset": 2, "limit": 3}));
    assert_eq!(
        (&again["content"], &again["recovered_from_expired_cursor"]),
        (&json!("234"), &json!(true))
    );
    assert!(
        again["recovery_note"].is_string() && again["cursor"].is_string() && again["cursor"] != own
    );
}

#[test]
fn a_full_store_drops_the_capture_read_longest_ago() {
    let site = serving(&"x".repeat(400_000));
    let mut client = Client::with_flags(&["--allow-private", "--capture-mb", "1"]);
    let get = json!({"url": site.url("/"), "max_chars": 1});
    let (a, b) = (
        client.call("get", get.clone())["cursor"].take(),
        client.call("get", get.clone())["cursor"].take(),
    );
    client.call("web_fetch", json!({"cursor": a, "limit": 1}));
    client.call("get", get);
    assert_eq!(client.call("web_fetch", json!({"cursor": a, "limit": 1}))["content"], "x");
    assert_contains(client.error("web_fetch", json!({"cursor": b})), "expired");
}

#[test]
fn find_gives_offsets_that_read_back() {
    let filler = "港".repeat(500);
    let whole = format!(
        "{filler}\nThe TIDE\\_table is here\n{filler} tide_table {filler}\nno match\ntide_table"
    );
    let site = serving(&whole);
    let mut client = Client::new();
    let found = client.call("web_fetch", json!({"url": site.url("/?enri_find=tide_TABLE")}));
    assert_eq!(found["match_count"], 3);
    assert_not_contains(&found["content"], "no match");
    for line in found["content"].as_str().unwrap().lines() {
        let (offset, text) = line.split_once(": ").unwrap();
        let window =
            json!({"cursor": found["cursor"], "offset": offset, "limit": text.chars().count()});
        assert_eq!(client.call("web_fetch", window)["content"], text);
    }

    let first = client.call(
        "web_fetch",
        json!({"cursor": found["cursor"], "find": "tide_table", "max_chars": 40}),
    );
    assert_eq!((&first["match_offsets"], &first["truncated"]), (&json!([501]), &json!(true)));
    let rest = client.call("web_fetch", json!({"cursor": found["cursor"], "find": "tide_table", "offset": first["next_offset_chars"]}));
    assert_eq!(rest["match_count"], 2);
    assert_contains(
        &client.call("web_fetch", json!({"cursor": found["cursor"], "find": ".*"}))["note"],
        "No match",
    );
    assert_contains(
        client.error("web_fetch", json!({"cursor": found["cursor"], "find": "x".repeat(1001)})),
        "1 to 1000",
    );
}

#[test]
fn a_prompt_picks_the_excerpts_of_an_oversized_page() {
    let filler = "The harbour is calm and the boats are moored along the quay.\n\n".repeat(400);
    let site = serving(&format!(
        "{filler}Lighthouse keepers are paid monthly.\n\n{filler}灯台の高さは三十メートルです。\n\n{filler}"
    ));
    let mut client = Client::new();
    let mut ask = |prompt: &str, max_chars: usize| {
        client.call(
            "web_fetch",
            json!({"url": site.url("/"), "prompt": prompt, "max_chars": max_chars}),
        )
    };
    for (prompt, answer) in
        [("How is the lighthouse keeper paid?", "paid monthly"), ("灯台の高さ", "三十メートル")]
    {
        let reply = ask(prompt, 1500);
        assert!(
            reply["reduced"] == true
                && reply["cursor"].is_string()
                && chars(&reply["content"]) <= 1500,
            "{reply}"
        );
        assert_contains(&reply["content"], answer);
    }
    assert!(ask("lighthouse", 1_000_000)["reduced"].is_null());
    assert_contains(&ask("zebra", 1500)["warnings"], "No passage");
    assert!(site.requests().iter().all(|request| !format!("{request:?}").contains("zebra")));
}
