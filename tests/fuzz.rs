//! Seeded mutation of what we parse ourselves. `FUZZ_ROUNDS` multiplies the length.

use std::sync::{Arc, Mutex};

use fastrand::Rng;
use scrapehost_plugins::{Origin, Plugin, stamp};
use serde_json::json;

use crate::support::{Client, Response, Site, assert_not_contains, repository, text_of};

fn rounds(usual: usize) -> usize {
    usual * std::env::var("FUZZ_ROUNDS").map_or(1, |factor| factor.parse().unwrap())
}

/// `seed` with a few runs of it deleted, repeated or overwritten, and `pieces` put in.
fn mutate(random: &mut Rng, seed: &[u8], pieces: &[&str]) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..random.usize(1..seed.len() / 30 + 4) {
        let start = random.usize(..=bytes.len());
        let end = bytes.len().min(start + random.usize(..40));
        let (end, new) = match random.u8(..8) {
            0 => (end, Vec::new()),
            1 => (end, bytes[start..end].repeat(random.usize(2..20))),
            2 => (bytes.len().min(start + 1), vec![random.u8(..)]),
            _ => (start, random.choice(pieces).unwrap().as_bytes().to_vec()),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

#[test]
fn no_page_crashes_an_extractor() {
    let pieces: Vec<_> = "<table>|</table>|<tr>|<td colspan=99999 rowspan=0>|<caption>|<select><option>|<svg><foreignObject>|\
        <math><mi>|</math>|<template shadowrootmode=open><slot>|</template>|<a href=//[>|</a>|<b><i>|</b>|<pre><code>|</p>|\
        <li>|<ol start=-9223372036854775808>|<ol reversed start=9223372036854775807><li>|<dl><dd>|<noscript>|<!--|-->|<frameset>|\
        <img srcset=', 2x,'>|<style>.a{display:none}</style>|<p style='font-size:0;left:-1e99px'>|<base href=é:>|&#x110000;|\
        &not|<h7>|<h1 id=a>|<sup>|<br>|```|港|\u{202E}|\0|<script type=application/ld+json>[{\"@type\":1}]</script>"
        .split('|')
        .collect();
    let seed = std::fs::read(repository("examples/tides.html")).unwrap();
    let page = Arc::new(Mutex::new(Vec::new()));
    let served = page.clone();
    let site = Site::new(move |_| Response::html(served.lock().unwrap().clone()));
    let (mut client, mut random) = (Client::new(), Rng::with_seed(11));
    for round in 0..rounds(300) {
        *page.lock().unwrap() = mutate(&mut random, &seed, &pieces);
        let format = random.choice(["markdown", "text", "html"]);
        let (plugin, options) = match round % 3 {
            0 => (
                "markdown",
                json!({"format": format, "links": true, "main_content_only": random.bool()}),
            ),
            1 => ("selectors", json!({"format": format, "css": "td, li, a, pre, :has(> b)"})),
            _ => (
                "readable",
                json!({"format": format, "include_links": true, "include_metadata": true}),
            ),
        };
        let result = client.result(
            "get",
            json!({"url": site.url("/"), "plugin": plugin, "plugin_options": options}),
        );
        let page = page.lock().unwrap();
        assert_eq!(
            result["isError"],
            false,
            "{} on {:?}",
            text_of(&result),
            String::from_utf8_lossy(&page)
        );
    }
}

#[test]
fn no_url_control_crashes_the_host() {
    let seed = b"enri_find=tide&enri_parts=body,links&enri_body_offset=3&enri_body_limit=9&enri_section=todo";
    let pieces = [
        "&",
        "=",
        "%",
        "%FF",
        "enri_",
        "ENRI_é",
        "港",
        "-1",
        "99999999999999999999",
        "9223372036854775807",
        "\\",
        "(",
        "#",
    ];
    let site = Site::pages(&[("/", "<h1>Tide 港</h1><p>The tide turns.</p>")]);
    let (mut client, mut random) = (Client::new(), Rng::with_seed(12));
    for _ in 0..rounds(300) {
        let query = String::from_utf8_lossy(&mutate(&mut random, seed, &pieces)).into_owned();
        let result = client.result("web_fetch", json!({"url": site.url(&format!("/?{query}"))}));
        assert_not_contains(text_of(&result), "This is a bug");
    }
    assert!(
        site.requests()
            .iter()
            .all(|request| !request.query.split('&').any(|pair| pair.starts_with("enri_")))
    );
}

#[test]
fn a_mangled_component_or_manifest_loads_or_is_refused_by_name() {
    let manifest = std::fs::read(repository("plugins/youtube/plugin.toml")).unwrap();
    let pieces = [
        "[",
        "]",
        "\"",
        "=",
        "\n[options.x]\n",
        "\n[limits]\ntimeout_s = nan\n",
        "\0asm\x01\0\0\0",
        "\u{FEFF}",
    ];
    let (mut random, mut refused) = (Rng::with_seed(13), 0);
    for round in 0..rounds(4000) {
        let mut wasm = b"\0asm\x0d\0\x01\0".to_vec();
        if round % 2 == 0 {
            stamp(&mut wasm, &mutate(&mut random, &manifest, &pieces));
        } else {
            stamp(&mut wasm, b"name = 'a'\nversion = '1'\nkind = 'extractor'");
            wasm = mutate(&mut random, &wasm, &pieces);
        }
        if let Err(error) = Plugin::new("x.wasm", wasm.into(), Origin::File) {
            assert!(error.to_string().starts_with("plugin x.wasm "));
            refused += 1;
        }
    }
    assert!((1..rounds(4000)).contains(&refused));
}
