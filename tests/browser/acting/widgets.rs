//! Ordinary widgets: each action takes effect through trusted input, or says why not.

use serde_json::json;

use super::{Driver, click, fill};
use crate::browser::with;
use crate::support::{
    Client, Host, Response, Site, assert_contains, assert_not_contains, repository,
};

#[test]
fn a_click_reaches_its_element_past_sticky_bars_menus_and_motion() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"
        <style>#menu a { display: none } #menu:hover a { display: block } @keyframes in { from { margin-left: 600px } }</style>
        <header style="position: fixed; inset: 0 0 auto; height: 450px; background: white; z-index: 1" onclick="event.target === this && log('bar')">
          <div id=menu>Products <a href=# onclick="log('item'); return false">Ropes</a></div>
          <div id=card onclick="log('card')" style="cursor: pointer; display: grid; place-items: center; height: 80px; width: 300px">
            <button onclick="event.stopPropagation(); log('inner')">Delete</button></div>
          <button id=start onclick="slider.style.animation = 'in .6s'; setTimeout(() => late.disabled = false, 900)">Start</button>
          <p><button id=slider onclick="log(getComputedStyle(this).marginLeft)">Slides</button>
          <p><button id=late disabled ondblclick="log('double')" oncontextmenu="log('right'); return false">Late</button>
          <p><input id=field onblur="note.style.height = '60px'"><div id=note></div><button id=send onclick="log(event.isTrusted)">Send</button>
        </header>
        <button id=under style="margin: 1500px 0" onclick="log('under')">Under</button>"#,
    );
    page.act(json!([click("#under"), {"type": "hover", "selector": "#menu"}]));
    let item = page.find("Ropes");
    page.act(json!([click(&item), click("#card"), click("#start"), click("#slider")]));
    page.act(json!([
        with(click("#late"), json!({"clickCount": 2})),
        with(click("#late"), json!({"button": "right"}))
    ]));
    page.act(json!([fill("#field", "x"), click("#send")]));
    assert_eq!(page.log(), json!(["under", "item", "card", "0px", "double", "right", true]));
}

#[test]
fn an_action_that_cannot_be_done_says_what_is_in_the_way_and_touches_nothing() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"
        <button id=off disabled>Off</button><button id=gone hidden>Gone</button><p id=words>Words</p>
        <input id=fixed readonly value=kept><input id=short maxlength=3><input id=digits type=number>
        <input id=stuck type=checkbox onclick="return false"><select><option>One<option disabled>Two</select>
        <p style="position: relative"><button id=shy onmouseenter="this.nextSibling.hidden = false" onclick="log('shy')">Shy</button><span
          id=veil hidden onclick="log('veil')" style="position: absolute; inset: -5px">Subscribe</span>"#,
    );
    let cases = [
        (click("#off"), "it is disabled"),
        (click("#gone"), "it is not visible"),
        (click("#none"), "no element matches"),
        (click("#shy"), r#"covered by <span id="veil"> "Subscribe""#),
        (json!({"type": "hover", "selector": "#shy", "force": true}), "covered by"),
        (with(fill("#fixed", "x"), json!({"clear": true})), "read-only"),
        (fill("#words", "x"), "takes no text"),
        (fill("#short", "abcdef"), r#"now holds "abc""#),
        (fill("#digits", "many"), "now holds"),
        (json!({"type": "check", "selector": "#stuck"}), "did not change"),
        (json!({"type": "select", "selector": "select", "value": "Two"}), "is disabled"),
        (json!({"type": "select", "selector": "select", "value": "Six"}), r#"["One", "Two"]"#),
        (json!({"type": "wait", "text": "Never"}), "does not show it"),
        (json!({"type": "dialog"}), "no dialog"),
        (json!({"type": "back"}), "no earlier page"),
    ];
    for (action, cause) in cases {
        assert_contains(page.fails(action), cause);
    }
    assert_eq!(page.run("return [logged, fixed.value]"), json!([[], "kept"]));
}

#[test]
fn fields_and_editors_take_text_in_any_script() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"
        <input id=line value="Old " onkeydown="event.ctrlKey && event.key === 'k' && log('shortcut')"><textarea id=area></textarea>
        <input id=mail type=email value="a@b"><input id=secret type=password aria-label=Password>
        <div id=editor contenteditable aria-label=Message><p>Dear <b>Ann</b></p></div>
        <iframe srcdoc="<body contenteditable aria-label=Notes style=height:99px>"></iframe>
        <input id=day type=date onchange="log(this.value)">
        <input id=phone oninput="this.value = this.value.replace(/\D/g, '').replace(/(...)(?=.)/g, '$1-')">
        <input class=code maxlength=1 oninput="this.nextSibling.focus()"><input class=code maxlength=1>"#,
    );
    let text = "Grüße, Привет, 你好, مرحبا 😀!";
    let notes = page.find("Notes");
    let result = page.act(json!([
        fill("#line", text), fill("#area", "one\r\n\ttwo"), fill("#mail", ".test"), fill("#secret", "hunter2"),
        fill("#editor", ", hello"), fill(&notes, "Framed"), fill("#day", "2024-02-29"), fill("#phone", "5551234"), fill(".code", "42"),
        {"type": "press", "selector": "#line", "key": "k", "modifiers": ["Control"]},
    ]));
    let values = page.run("return [line.value, area.value, mail.value, secret.value, editor.innerText, frames[0].document.body.innerText, phone.value, logged]");
    assert_eq!(
        values,
        json!([
            format!("Old {text}"),
            "one\n\ttwo",
            "a@b.test",
            "hunter2",
            "Dear Ann, hello",
            "Framed",
            "555-123-4",
            ["2024-02-29", "shortcut"]
        ])
    );
    let html = page.call("read", json!({"formats": ["html", "text", "json"]}));
    assert_not_contains(format!("{result} {html} {}", page.tree(json!({}))), "hunter2");

    let clear = |target, text| with(fill(target, text), json!({"clear": true}));
    page.act(
        json!([clear("#editor", "New"), clear("#line", ""), {"type": "press", "key": "Shift+a"}]),
    );
    assert_eq!(page.run("return [editor.innerText, line.value]"), json!(["New", "A"]));
    assert_contains(page.fails(fill("#day", "29/02/2024")), "2024-12-31");
}

#[test]
fn boxes_behind_styled_labels_and_lists_are_set_with_one_trusted_change() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"
        <form onchange="log([event.target.name, event.target.value, event.isTrusted].join())">
        <input id=a name=a type=checkbox style="display: none"><label for=a>I accept <a href=/terms>the long terms of use</a></label>
        <label style="position: relative"><input name=b type=checkbox checked style="position: absolute; opacity: 0; z-index: -1"><span>News</span></label>
        <input type=radio name=size value=s><input type=radio name=size value='l "x"'>
        <select name=port><option>Oslo<option disabled>Kiel<option>Cork<option value=b>Bergen</select>
        <select id=many multiple><option>A<option>B<option>C</select></form>"#,
    );
    let (terms, news) = (page.find("[checkbox] \"I accept"), page.find("\"News\" checked"));
    page.act(json!([
        {"type": "check", "selector": terms}, {"type": "check", "selector": terms},
        {"type": "check", "selector": news, "checked": false},
        {"type": "check", "selector": "[name=size]", "value": "l \"x\""},
        {"type": "select", "selector": "[name=port]", "value": "bergen"},
        {"type": "select", "selector": "[name=port]", "value": "Oslo"},
    ]));
    assert_eq!(
        page.log(),
        json!(["a,on,true", "b,on,true", "size,l \"x\",true", "port,b,true", "port,Oslo,true"])
    );
    let result = page.act(json!([{"type": "select", "selector": "#many", "values": ["C", "A"]}]));
    assert_eq!(result["actionResults"][0]["result"]["selected"], json!(["A", "C"]));
}

#[test]
fn scrolling_loads_more_and_dragging_drops() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"
        <p draggable=true id=crate ondragstart="event.dataTransfer.setData('text', 'crate')" style="width: 80px">Crate</p>
        <p id=hold ondragover="return false" ondrop="log(event.dataTransfer.getData('text'))" style="margin-left: 400px">Hold</p>
        <input id=range type=range value=0 style="width: 200px">
        <div id=pane style="height: 80px; overflow: auto"><p style="height: 900px">Long</div>
        <div id=list></div><div id=end></div>
        <script>new IntersectionObserver(([it]) => it.isIntersecting && list.children.length < 3 &&
          list.insertAdjacentHTML('beforeend', `<p style="height: 1500px">Batch ${list.children.length + 1}`)).observe(end)</script>"#,
    );
    page.act(json!([{"type": "drag", "selector": "#crate", "to": "#hold"}, {"type": "drag", "selector": "#range", "by": {"x": 300}}]));
    page.act(json!([{"type": "scroll", "selector": "#pane", "distance": 200}]));
    assert_eq!(
        page.run("return [logged, range.value, pane.scrollTop, scrollY]"),
        json!([["crate"], "100", 200, 0])
    );
    let far = json!({"type": "scroll", "distance": 9000});
    let result = page.act(json!([far, {"type": "wait", "text": "Batch 2"}, {"type": "scroll", "toElement": "#end"}, {"type": "wait", "text": "Batch 3"}, far, far, {"type": "scroll", "y": 40}]));
    assert_contains(&result["actionResults"][5]["result"], "nothing moved");
    assert_eq!(result["actionResults"][6]["result"]["position"], json!({"x": 0, "y": 40}));
}

#[test]
fn uploads_come_only_from_the_upload_folder() {
    let html = r#"<input id=plain type=file onchange="this.files[0].text().then(log)">
        <input id=behind type=file multiple hidden onchange="log(this.files.length)"><button onclick="behind.click()">Attach</button>"#;
    let upload = |target, files| json!({"actions": [{"type": "upload", "selector": target, "files": files}]});
    let mut client = Client::new();
    assert_contains(
        Driver::on(&mut client, html).error("act", upload("#plain", json!("a.txt"))),
        "--upload-dir",
    );

    let host = Host::new();
    let (inside, outside) =
        (host.write("uploads/a.txt", "Manifest"), host.write("private.txt", "Secret"));
    let mut client = host.mcp(&["--allow-private", "--upload-dir", "uploads"]);
    let mut page = Driver::on(&mut client, html);
    page.act(upload("#plain", json!("a.txt"))["actions"].take());
    page.act(upload("button", json!(["a.txt", inside]))["actions"].take());
    assert_eq!(page.log(), json!(["Manifest", 2]));
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, host.home().join("uploads/link.txt")).unwrap();
    for name in [json!("../private.txt"), json!(outside), json!("link.txt"), json!(".")] {
        assert_contains(page.error("act", upload("#plain", name)), "inside --upload-dir");
    }
}

#[test]
fn a_react_form_keeps_its_state_with_plain_and_human_input() {
    let library = |name: &str| {
        let path =
            format!("host/crates/browser/scripts/node_modules/{name}/umd/{name}.production.min.js");
        std::fs::read_to_string(repository(&path)).expect("React is installed by scripts/test")
    };
    let scripts = library("react") + &library("react-dom");
    let site = Site::new(move |request| match request.path.as_str() {
        "/react.js" => Response::new("text/javascript", scripts.as_str()),
        _ => Response::html(
            r#"<div id=root></div><script src=/react.js></script><script>
            const h = React.createElement; moves = 0; onmousemove = () => moves++;
            function Form() {
              const [state, set] = React.useState({name: 'Old', port: 'Oslo', day: '', crew: false}), [sent, send] = React.useState();
              const bind = (key, as = 'value') => ({id: key, [as]: state[key], onChange: event => set({...state, [key]: event.target[as]})});
              return sent ? h('p', null, sent) : h('form', {onSubmit: event => { event.preventDefault(); send(Object.values(state).join()) }},
                h('input', bind('name')), h('select', bind('port'), ['Oslo', 'Cork'].map(it => h('option', {key: it}, it))),
                h('input', {type: 'date', ...bind('day')}), h('input', {type: 'checkbox', ...bind('crew', 'checked')}),
                h('button', {style: {marginLeft: 500}}, 'Send'));
            }
            ReactDOM.createRoot(root).render(h(Form))</script>"#,
        ),
    });
    let mut client = Client::new();
    let moves = [false, true].map(|stealth| {
        let mut page = Driver::open_with(&mut client, &site.url("/"), json!({ "stealth": stealth }));
        page.act(json!([
            with(fill("#name", "Åse"), json!({"clear": true})), {"type": "select", "selector": "#port", "value": "Cork"},
            fill("#day", "2025-06-01"), {"type": "check", "selector": "#crew"}, click("button"),
        ]));
        assert_eq!(page.read().trim(), "Åse,Cork,2025-06-01,true");
        page.run("return moves").as_u64().unwrap()
    });
    assert!(moves[1] > moves[0] + 5, "{moves:?}");
}

#[test]
fn a_click_counts_only_if_the_release_lands_too_and_never_twice() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"
        <button id=swapped onmousedown="this.replaceWith(this.cloneNode(true))" onclick="log('swapped')">Swapped</button>
        <div id=option role=option onmousedown="log('picked'); this.remove()">Option</div>
        <button id=guarded onclick="log('guarded')">Guarded</button><button id=stuck onclick="for (;;);">Stuck</button>
        <script>for (const type of ['pointerdown', 'mousedown'])
          addEventListener(type, event => event.target === guarded && event.stopImmediatePropagation(), true)</script>"#,
    );
    assert_contains(page.fails(click("#swapped")), "pressed but not clicked");
    page.act(json!([click("#option"), click("#guarded")]));
    assert_eq!(page.log(), json!(["picked", "guarded"]));
    assert_contains(page.fails(click("#stuck")), "too busy");
    page.act(json!([{"type": "navigate", "url": "/"}, click("#guarded")]));
}

#[test]
fn a_read_marks_the_option_that_is_selected_now() {
    let mut client = Client::new();
    let mut page = Driver::on(&mut client, "<select><option selected>One<option>Two</select>");
    page.act(json!([{"type": "select", "selector": "select", "value": "Two"}]));
    let result = page.call("read", json!({"formats": ["html"]}));
    let html = result["content"]["html"].as_str().unwrap();
    assert!(html.contains(r#"<option>One</option><option selected="">Two"#), "{html}");
}
