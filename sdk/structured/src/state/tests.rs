use serde_json::{Value, json};

use super::*;

fn read_source(source: &str) -> (Vec<(String, Value)>, Vec<String>) {
    let state = read_state(&Html::parse(source));
    let entries = state
        .entries
        .into_iter()
        .map(|entry| (entry.name, serde_json::from_str(&entry.json).unwrap()));
    (entries.collect(), state.warnings)
}

#[track_caller]
fn assert_state(source: &str, name: &str, expected: Value) {
    assert_eq!(read_source(source), (vec![(name.to_owned(), expected)], Vec::new()));
}

#[track_caller]
fn assert_skipped(source: &str, reason: &str) {
    let (entries, warnings) = read_source(source);
    assert_eq!(entries, []);
    assert!(warnings[0].contains(reason), "{warnings:?}");
}

fn wrap_script(code: &str) -> String {
    format!("<script>{code}</script>")
}

fn wrap_nuxt_data(data: &str) -> String {
    format!("<script type=application/json id=__NUXT_DATA__>{data}</script>")
}

#[test]
fn json_scripts_keep_their_key_order_and_digits() {
    let html = Html::parse(
        r#"<script id=__NEXT_DATA__ type=application/json>{ "z": 12345678901234567890123, "a": "x \" y" }</script>"#,
    );
    assert_eq!(read_state(&html).entries[0].json, r#"{"z":12345678901234567890123,"a":"x \" y"}"#);
}

#[test]
fn decodes_javascript_literals() {
    let code = r#"if (a == b) f(); window["__INITIAL_STATE__"] = {a: 'it\'s', /* note */ b: [!0, void 0, .5, -1e3,], "c": `\u{1F30A}\ud83c\udf0a\x41`, d: new Date("2024-03-09"), e: new Map([["k", 0x10]])};"#;
    let expected = json!({"a": "it's", "b": [true, null, 0.5, -1e3], "c": "🌊🌊A", "d": "2024-03-09", "e": {"k": 16}});
    assert_state(&wrap_script(code), "__INITIAL_STATE__", expected);
}

#[test]
fn decodes_json_in_strings() {
    for value in [
        r#"JSON.parse("{\"a\":1}")"#,
        r#"JSON.parse(decodeURIComponent('%7B%22a%22:1%7D'))"#,
        r#""{\"a\":1}""#,
    ] {
        assert_state(&wrap_script(&format!("window.store = {value};")), "store", json!({"a": 1}));
    }
}

#[test]
fn names_an_entry_of_a_store_by_its_subscript() {
    assert_state(
        &wrap_script("window.__APOLLO_STATE__['a:1'] = {id: 1}"),
        "__APOLLO_STATE__['a:1']",
        json!({"id": 1}),
    );
}

#[test]
fn decodes_wrapped_and_escaped_json_scripts() {
    for content in
        [r#"<![CDATA[{"a":1}]]>"#, r#"<!--{"a":1}-->"#, "{&q;a&q;:1}", r"{\u0022a\u0022:1}"]
    {
        assert_state(
            &format!("<script type=application/json id=data>{content}</script>"),
            "data",
            json!({"a": 1}),
        );
    }
}

#[test]
fn ignores_code() {
    let code =
        "var state = {run: function () { return 1 }}; window.dataLayer = []; let size = [1, 2]";
    assert_eq!(read_source(&wrap_script(code)), (Vec::new(), Vec::new()));
}

#[test]
fn decodes_nuxt_2() {
    let code = r#"window.__NUXT__=(function(a,b,c,d){b.name=a;c[1]=b;return {data:[b,c],missing:d}}("rope",{},Array(2)));"#;
    assert_state(
        &wrap_script(code),
        "__NUXT__",
        json!({"data": [{"name": "rope"}, [null, {"name": "rope"}]], "missing": null}),
    );
}

#[test]
fn decodes_nuxt_3() {
    let data = r#"[["ShallowReactive",1],{"a":2,"b":4,"c":5,"d":-1,"e":7},[3,3],"rope",["Date","2024-03-09"],["EmptyRef",6],"false",["Map",3,8],7]"#;
    let expected =
        json!({"a": ["rope", "rope"], "b": "2024-03-09", "c": false, "d": null, "e": {"rope": 7}});
    assert_state(&wrap_nuxt_data(data), "__NUXT_DATA__", expected);
}

#[test]
fn decodes_flight_rows_split_over_scripts() {
    let stream = "1:I[7,[],\"\"]\n:HL[\"/a.css\"]\n2:T4,$é\n0:[\"$\",\"$L1\",null,{\"text\":\"$2\",\"item\":\"$La\",\"copy\":\"$0:props:item:price\"}]\na:{\"price\":\"$$5\",\"note\":\"$undefined\"}\n";
    let source: String = [&stream[..50], &stream[50..]]
        .iter()
        .map(|chunk| wrap_script(&format!("self.__next_f.push([1,{}])", json!(chunk))))
        .collect();
    let props = json!({"text": "$é\n", "item": {"price": "$5", "note": null}, "copy": "$5"});
    assert_state(&source, "__next_f", json!({"0": ["$", "$L1", null, props]}));
}

#[test]
fn decodes_turbo_stream_with_a_promise() {
    let source: String =
        ["[{\"_1\":2,\"_3\":4},\"name\",\"rope\",\"stock\",[\"P\",4]]\n", "P4:[[6,2],12]\n"]
            .iter()
            .map(|chunk| {
                wrap_script(&format!(
                    "window.__remixContext.streamController.enqueue({});",
                    json!(chunk)
                ))
            })
            .collect();
    assert_state(&source, "loader_stream", json!({"name": "rope", "stock": [12, "rope"]}));
}

#[test]
fn decodes_sveltekit() {
    let code = r#"kit.start(app, element, { node_ids: [0, 2], data: [null,{type:"data",data:{id:7,late:__sveltekit_x1.defer(1)}}], form: null });"#;
    assert_state(
        &wrap_script(code),
        "sveltekit",
        json!([null, {"type": "data", "data": {"id": 7, "late": null}}]),
    );
    let fetched = r#"<script type=application/json data-sveltekit-fetched data-url=/api>{"status":200,"body":"[1]"}</script>"#;
    assert_state(fetched, "/api", json!([1]));
}

#[test]
fn a_cycle_becomes_null_with_a_warning() {
    let (entries, warnings) = read_source(&wrap_nuxt_data(r#"[{"self":0,"loop":1},["Ref",1]]"#));
    assert_eq!(entries[0].1, json!({"self": null, "loop": null}));
    assert!(warnings[0].contains("cyclic"), "{warnings:?}");
}

#[test]
fn exponential_references_are_written_once() {
    let levels: Vec<String> = (1..=60).map(|next| format!("[{next},{next}]")).collect();
    let (entries, warnings) =
        read_source(&wrap_nuxt_data(&format!("[{},\"leaf\"]", levels.join(","))));
    assert_eq!(entries[0].1.to_string().matches("leaf").count(), 2);
    assert!(warnings[0].contains("null for 59 references"), "{warnings:?}");
}

#[test]
fn a_repeated_string_past_the_expansion_limit_is_refused() {
    let data = format!("[[{}1],\"{}\"]", "1,".repeat(1000), "x".repeat(1000));
    assert_skipped(&wrap_nuxt_data(&data), "expand to more than");
}

#[test]
fn deep_nesting_is_refused() {
    let nested = "[".repeat(100_000) + &"]".repeat(100_000);
    assert_skipped(&wrap_script(&format!("state = {nested}")), "nests deeper");
    assert_skipped(&wrap_script(&format!("state = {{a: {nested}}}")), "nests deeper");
}

#[test]
fn a_sparse_array_past_the_value_limit_is_refused() {
    assert_skipped(
        &wrap_script("__NUXT__=(function(a){a[4000000000]=1;return a}([]))"),
        "more than 4000000 values",
    );
}

#[test]
fn entries_past_the_limit_are_reported() {
    let (entries, warnings) = read_source(&wrap_script(&"state=[1];".repeat(MAX_ENTRY_COUNT + 1)));
    assert_eq!((entries.len(), warnings.len()), (MAX_ENTRY_COUNT, 1));
}
