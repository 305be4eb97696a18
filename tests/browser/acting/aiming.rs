//! Presses on what has no box of its own, or lies under something else.

use serde_json::json;

use super::{Driver, click, refill};
use crate::browser::with;
use crate::support::{Client, Response, Site, assert_contains, assert_not_contains};

#[test]
fn force_clicks_the_element_and_never_its_cover() {
    let site = Site::new(|request| match request.path.as_str() {
        "/banner" => Response::html(
            "<body style='height: 99vh' onclick=\"parent.postMessage('banner', '*')\">",
        ),
        _ => Response::html(
            r#"<!doctype html><script>logged = []; log = it => void logged.push(it); onmessage = it => log(it.data)</script>
            <style>.cover, main::after { content: ''; position: fixed; inset: 0; width: 100%; height: 100% }</style>
            <main><button id=buy onclick="log(event.isTrusted)">Buy</button><button id=off disabled>Off</button>
            <iframe srcdoc="<button id=pay onclick=parent.log('pay')>Pay</button>"></iframe></main>
            <iframe id=banner class=cover></iframe><div id=veil class=cover onclick="log('veil')">Cookies</div>
            <dialog id=modal>Sure?</dialog><script>banner.src = `http://localhost:${location.port}/banner`</script>"#,
        ),
    });
    let mut client = Client::new();
    let mut page = Driver::open(&mut client, &site.url("/"));
    let forced = |target| with(click(target), json!({"force": true}));
    let result = page.act(json!([forced("#buy"), forced("#pay")]));
    assert_eq!(
        result["actionResults"][0]["events"],
        json!([{"type": "forced", "cover": "<div id=\"veil\"> \"Cookies\""}])
    );
    assert_contains(page.fails(forced("#off")), "disabled");
    assert_contains(page.fails(click("#buy")), "covered by <div id=\"veil\">");
    page.run("modal.showModal()");
    assert_contains(page.fails(forced("#buy")), "covered by <dialog");
    assert_eq!(page.log(), json!([true, "pay"]));
}

#[test]
fn each_area_of_an_image_map_has_a_ref_and_takes_its_own_click() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r##"
        <img usemap=#chart width=300 height=200 style="margin-top: 2000px; border: 30px solid"
          src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
        <map name=chart onclick="log(event.target.alt); return false">
          <area href=/a alt=Quay coords="0,0,20,20"><area href=/b alt=Buoy shape=circle coords="250, 150, 10">
          <area href=/c alt=Mole shape=poly coords="50,50,150,50,150,56,56,56,56,150,50,150">
          <area href=/d alt=Sea shape=default></map>
        <map name=unused><area href=/e alt=Nowhere coords="0,0,20,20"></map>"##,
    );
    assert_not_contains(page.tree(json!({})), "Nowhere");
    let names = ["Quay", "Buoy", "Mole", "Sea"];
    for name in names {
        let area = page.find(&format!("[link] \"{name}\""));
        page.click(&area);
    }
    assert_eq!(page.log(), json!(names));
}

#[test]
fn a_click_finds_its_own_part_of_an_awkward_shape() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r##"<style>.card::after { content: ''; position: absolute; inset: 0; pointer-events: auto }</style>
        <div onclick="log('row')" style="position: relative; width: 300px">Row<span id=bin style="position: absolute; left: 130px; width: 40px">Bin</span></div>
        <script>bin.addEventListener('click', event => { log('bin'); event.stopPropagation() })</script>
        <div style="position: relative"><a class=card href=#card>Card</a><button id=go onclick="log('go')">Go</button></div>
        <svg><line id=line x1=9 y1=9 x2=99 y2=9 stroke=red stroke-width=8 onclick="log('line')"/>
        <circle id=ring cx=150 cy=70 r=50 fill=none stroke=red stroke-width=4 onclick="log('ring')"/></svg><br>
        <img usemap=#map width=400 height=8000 style="zoom: 0.5" src="data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>">
        <map name=map><area id=far href=/a coords="300,7000,320,7020" onclick="log('far'); return false"></map>"##,
    );
    let row = page.find("[div] \"Row");
    page.act(json!([click(&row), with(click("#go"), json!({"force": true}))]));
    page.act(json!([click("#line"), click("#ring"), click("#far")]));
    assert_eq!(page.log(), json!(["row", "go", "line", "ring", "far"]));
}

#[test]
fn a_drag_needs_no_data_and_a_scroll_counts_only_what_moved() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"<div id=from draggable=true>A</div><div id=to ondragover="event.preventDefault()" ondrop="log('drop')">B</div>
        <div id=box style="height: 100px; overflow: auto"><div style="height: 1000px"></div></div>
        <div style="height: 3000px"></div><script>box.scrollTop = 900</script>"#,
    );
    let result = page.act(json!([
        {"type": "drag", "selector": "#from", "to": "#to"},
        {"type": "scroll", "selector": "#box", "distance": 300},
        {"type": "scroll", "y": 9000},
    ]));
    assert_eq!(page.log(), json!(["drop"]));
    assert_eq!(result["actionResults"][1]["result"]["scrolled"], 300);
    assert_contains(&result["actionResults"][2]["result"]["note"], "does not reach that far");
}

#[test]
fn no_step_succeeds_on_another_number_or_on_unseen_text() {
    let mut client = Client::new();
    let mut page = Driver::on(
        &mut client,
        r#"<input id=count oninput="value = value.replace(/\D/g, '')"><p style="opacity: 0">Saved</p>
        <div style="height: 0; overflow: hidden">Saved</div><details><summary>More</summary>Saved</details>"#,
    );
    assert_contains(page.fails(refill("#count", "1,5")), r#"now holds "15""#);
    assert_contains(page.fails(refill("#count", "-12")), r#"now holds "12""#);
    page.act(json!([refill("#count", "1,500"), {"type": "wait", "text": "More"}]));
    assert_contains(page.fails(json!({"type": "wait", "text": "Saved"})), "timed out");
}
