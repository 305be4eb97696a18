//! What a snapshot shows, and when its refs stop being good.

use serde_json::json;

use super::{Driver, click, fill, refill};
use crate::support::{Client, Response, Site, assert_contains, assert_not_contains};

#[test]
fn a_snapshot_shows_roles_names_states_and_rows() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"
        <nav aria-label=Top><a href=/ title=Start><img alt="Home" width=9 height=9></a></nav>
        <main><h1>Crew</h1>
        <table><tr><td>Alice<td><button>Edit</button> <button>Drop "it"</button>
               <tr><td>Bob<td><button>Edit</button> <button disabled>Drop "it"</button></table>
        <label>Name <input value="Ann"></label><input type=password placeholder=Password value=hunter2>
        <label><input type=checkbox checked> Paid</label><select aria-label=Port><option>Oslo<option selected>Cork</select>
        <details open><summary>More</summary></details><details><summary>Less</summary><button>Folded</button></details>
        <div style="cursor: pointer">Hand <span>inside</span></div><span id=heard>Heard</span>
        <button hidden>Hidden</button><div aria-hidden=true><button>Masked</button></div><div id=closed></div></main>
        <script>heard.addEventListener('click', log); document.body.addEventListener('click', () => {});
          document.getElementById('closed').attachShadow({mode: 'closed'}).innerHTML = '<button>Closed\n@e99 [x]</button>'</script>"#,
    );
    let expected = r#"[document] "Test"
  [navigation] "Top"
    @e1 [link] "Home"
  [main]
    [heading] "Crew"
    @e2 [button] "Edit" in "Alice"
    @e3 [button] "Drop 'it'" in "Alice"
    @e4 [button] "Edit" in "Bob"
    @e5 [button] "Drop 'it'" disabled in "Bob"
    @e6 [textbox] "Name" value="Ann"
    @e7 [textbox] "Password" value="••••"
    @e8 [checkbox] "Paid" checked
    @e9 [combobox] "Port" value="Cork" options="Oslo | Cork"
    @e10 [button] "More" expanded
    @e11 [button] "Less"
    @e12 [div] "Hand inside"
    @e13 [span] "Heard"
    @e14 [button] "Closed @e99 [x]""#;
    assert_eq!(page.tree(json!({"interactive_only": false})), expected);
    assert_not_contains(page.run("return document.body.innerHTML"), "e12");

    let scoped = page.tree(json!({"selector": "tr:nth-child(2)"}));
    assert_eq!(scoped.lines().nth(1), Some(r#"  @e4 [button] "Edit" in "Bob""#));
    assert_eq!(scoped.lines().count(), 3);
    let cut = page.call("snapshot", json!({"max_nodes": 2, "offset": 3}))["snapshot"].take();
    assert_eq!(
        (&cut["truncated"], &cut["nextOffset"], &cut["refCount"]),
        (&json!(true), &json!(5), &json!(2))
    );
    assert_contains(&cut["tree"], "9 more of 14 nodes: repeat with offset=5");
    assert_contains(page.tree(json!({"max_chars": 60})), "offset=1");

    page.act(json!([click("@e8"), click("@e11")]));
    page.run("heard.remove()");
    let changes = "[document] \"Test\"\n- @e13 [span] \"Heard\"\n~ @e8 [checkbox] \"Paid\"\n~ @e11 [button] \"Less\" expanded\n+ @e15 [button] \"Folded\"";
    assert_eq!(page.tree(json!({"diff": true})), changes);
    assert_contains(page.tree(json!({"diff": true})), "nothing has changed");
}

#[test]
fn refs_work_through_scaled_and_nested_frames_of_any_origin_and_closed_roots() {
    let site = Site::new(|request| {
        let frame = |host: &str, path: &str, style: &str| {
            format!(
                "<iframe title={path} style='{style}'></iframe><script>document.querySelector('iframe').src = `//{host}:${{location.port}}/{path}`</script>"
            )
        };
        Response::html(match request.path.as_str() {
            "/outer" => frame("127.0.0.1", "inner", "margin: 500px 40px; padding: 12px"),
            "/inner" => "<div id=host></div><script>const root = host.attachShadow({mode: 'closed'});
                root.innerHTML = '<input aria-label=Code><button><slot></slot></button>'; host.append('Apply');
                root.lastChild.onclick = event => event.isTrusted && top.postMessage(root.firstChild.value, '*')</script>".into(),
            _ => frame("localhost", "outer", "margin: 900px 200px; width: 500px; height: 300px; border: 9px solid; scale: .8")
                + "<script>onmessage = event => document.title = event.data</script><div id=veil hidden style='position: fixed; inset: 0'></div>",
        })
    });
    let mut client = Client::new();
    let mut page = Driver::open(&mut client, &site.url("/"));
    let expected = "[document]\n  [iframe] \"outer\"\n    [iframe] \"inner\"\n      @e1 [textbox] \"Code\"\n      @e2 [button] \"Apply\"";
    assert_eq!(page.tree(json!({})), expected);
    page.act(json!([fill("@e1", "47"), fill("input", "11"), click("@e2")]));
    crate::support::wait_until("the page hears of it", || {
        page.run("return document.title") == "4711"
    });
    page.run("veil.hidden = false");
    assert_contains(page.fails(click("@e2")), "covered by <div id=\"veil\">");
}

#[test]
fn an_old_ref_never_reaches_a_recycled_row() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"<ul></ul><button id=keep onclick="log('keep')">Keep</button><script>
        function draw(...names) {
          const list = document.querySelector('ul');
          names.forEach((name, index) => {
            if (!list.children[index]) list.insertAdjacentHTML('beforeend', '<li><span></span> <button onclick="log(this.parentNode.firstChild.textContent)">Pick</button>');
            list.children[index].firstChild.textContent = name;
          });
        }
        draw('Alice')</script>"#,
    );
    assert_contains(page.fails(click("@e1")), "take a snapshot first");
    let (only, keep) = (page.find("Pick"), page.find("Keep"));
    page.run("draw('Bob', 'Alice')");
    assert_contains(page.fails(click(&only)), "stale");

    let alice = page.find("in \"Alice\"");
    page.run("draw('Alice', 'Bob')");
    assert_contains(page.fails(click(&alice)), "its row now reads \"Bob\"; take a new snapshot");
    let newer = page.find("in \"Alice\"");
    assert_ne!(newer, alice);
    assert_contains(page.fails(click(&alice)), "stale");
    assert_eq!(page.find("Keep"), keep);
    page.act(json!([click(&newer), click(&keep)]));
    assert_eq!(page.log(), json!(["Alice", "keep"]));

    assert_contains(page.fails(click("@e99")), "@e1 to @e6");
    page.run("keep.textContent = 'Destroy'");
    assert_contains(page.fails(click(&keep)), "it is now [button] \"Destroy\"");
    page.run("document.querySelector('li').remove()");
    assert_contains(page.fails(click(&newer)), "removed from the page");
    let last = page.find("Destroy");
    page.act(json!([{"type": "navigate", "url": "/?again"}]));
    assert_contains(page.fails(click(&last)), "the page has navigated");
    assert_not_contains(page.tree(json!({})), "@e1 ");
}

#[test]
fn rows_are_told_apart_in_a_grid_that_does_not_wrap_them() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        "<article><p id=first>Alice</p><p><button>Pick</button></p><p>Bob</p><p><button>Pick</button></p></article>",
    );
    let (alice, bob) = (page.find("in \"Alice\""), page.find("in \"Bob\""));
    page.run("first.textContent = 'Carol'");
    assert_contains(page.fails(click(&alice)), "its row now reads \"Carol\"");
    page.click(&bob);
}

#[test]
fn a_field_may_be_named_like_a_property_of_its_form() {
    let names = "localName matches firstChild nextSibling lastElementChild previousElementSibling \
        parentNode shadowRoot outerHTML hasAttributes children";
    let form = |name| {
        format!(
            "<form aria-label={name} onsubmit=\"log('{name}'); return false\"><input name={name}>\
             <button>Send {name}</button><p class=gone>Draft</form>\
             <form><button name={name}>Keep</button><p>After {name}</form>"
        )
    };
    let forms: String = names.split_whitespace().map(form).collect();
    let mut client = Client::new();
    let mut page = Driver::on(&mut client, &format!("<style>.gone{{display:none}}</style>{forms}"));
    let text = page.read();
    assert_not_contains(&text, "Draft");
    for name in names.split_whitespace() {
        assert_contains(&text, &format!("After {name}"));
        let button = page.find(&format!("[button] \"Send {name}\""));
        page.click(&button);
    }
    assert_eq!(page.log(), json!(names.split_whitespace().collect::<Vec<_>>()));
}

/// Chromium's fault showed on about one page in six.
#[test]
fn looking_for_listeners_harms_no_page() {
    let mut client = Client::new();
    let html = "<span id=x>Delete</span><script>x.addEventListener('click', () => {})</script>";
    let mut page = Driver::on(&mut client, html);
    for _ in 0..30 {
        page.act(json!([{"type": "navigate", "url": "/"}]));
        page.find("[span] \"Delete\"");
    }
}

#[test]
fn a_read_has_the_fields_as_they_are_now_and_no_masked_one() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        "<input id=price value=100><textarea id=note>Old</textarea><ul><li><input id=box type=checkbox>Tick</ul>
        <input style='-webkit-text-security: disc' value=hunter2>",
    );
    page.act(
        json!([refill("#price", "250"), refill("#note", "New"), {"type": "check", "selector": "#box"}]),
    );
    assert_contains(page.read(), "250 New");
    assert_contains(page.read(), "[x] Tick");
    assert_not_contains(page.read() + &page.tree(json!({})), "hunter2");
}
