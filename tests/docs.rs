//! The reference pages are generated from the binary. `UPDATE_DOCS=1` rewrites them.

use serde_json::{Value, json};

use crate::support::{Client, Host, repository};

fn assert_current(page: &str, generated: &str) {
    let path = repository(page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == generated,
        "{page} is out of date: run the tests with UPDATE_DOCS=1"
    );
}

fn shape(schema: &Value) -> String {
    let join = |values: &Value, show: &dyn Fn(&Value) -> String, between| {
        values.as_array().unwrap().iter().map(show).collect::<Vec<_>>().join(between)
    };
    let fields = schema["properties"].as_object().filter(|fields| !fields.is_empty());
    match (schema["type"].as_str(), fields) {
        _ if schema["enum"].is_array() => join(
            &schema["enum"],
            &|value| format!("`{}`", value.as_str().map_or(value.to_string(), Into::into)),
            ", ",
        ),
        (None, _) => join(&schema["anyOf"], &shape, " or "),
        (Some("array"), _) => format!("list of {}", shape(&schema["items"])),
        (_, Some(fields)) => {
            format!("`{{{}}}`", fields.keys().cloned().collect::<Vec<_>>().join(", "))
        }
        (Some(name), None) => name.into(),
    }
}

#[test]
fn the_tool_reference_is_current() {
    let mut page = String::from(
        "# Tool reference\n\nGenerated from the server's own tool list. A parameter that tools share is described at the first.\n",
    );
    for tool in
        Client::new().request("tools/list", json!({}))["result"]["tools"].as_array().unwrap()
    {
        page += &format!(
            "\n## `{}`\n\n{}\n",
            tool["name"].as_str().unwrap(),
            tool["description"].as_str().unwrap()
        );
        let schema = &tool["inputSchema"];
        for (row, (name, property)) in schema["properties"].as_object().unwrap().iter().enumerate()
        {
            if row == 0 {
                page += "\n| Parameter | Type | Default | Notes |\n|---|---|---|---|\n";
            }
            let is_required =
                schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let default = if is_required {
                "required".into()
            } else {
                property.get("default").map(|value| format!("`{value}`")).unwrap_or_default()
            };
            let notes = property["description"]
                .as_str()
                .unwrap_or_default()
                .replace('|', "\\|")
                .replace('<', "\\<");
            page += &format!("| `{name}` | {} | {default} | {notes} |\n", shape(property));
        }
    }
    assert_current("docs/tool-reference.md", &page);
}

#[test]
fn the_command_reference_is_current() {
    let host = Host::new().env("SCRAPEHOST_CACHE_DIR", "").env("COLUMNS", "100");
    let mut page = String::from(
        "# Command reference\n\nGenerated from `host -h`. The settings under `host` apply to every command.\n",
    );
    let mut commands = vec![Vec::<String>::new()];
    while let Some(command) = commands.pop() {
        let words: Vec<_> = command.iter().map(String::as_str).collect();
        let mut help = host.run(&[&words[..], &["-h"]].concat()).ok();
        if let Some(start) = help.find("\nSettings:\n").filter(|_| !command.is_empty()) {
            let end = help[start + 1..].find("\n\n").map_or(help.len(), |end| start + end + 2);
            help.replace_range(start..end, "");
        }
        page += &format!(
            "\n## `{}`\n\n```text\n{}\n```\n",
            [&["host"], &words[..]].concat().join(" "),
            help.trim_end()
        );
        let listed = help
            .split("Commands:\n")
            .nth(1)
            .unwrap_or_default()
            .lines()
            .take_while(|line| !line.is_empty());
        let names: Vec<_> = listed
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|name| !["help", ""].contains(name))
            .collect();
        commands
            .extend(names.into_iter().rev().map(|name| [&command[..], &[name.into()]].concat()));
    }
    assert_current("docs/command-reference.md", &page);
}

#[test]
fn links_between_pages_lead_somewhere() {
    let pages = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    for page in pages.chain([repository("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
        for link in prose.flat_map(|part| part.split("](").skip(1)) {
            let target = link.split([')', '#']).next().unwrap();
            assert!(
                target.contains("://") || page.parent().unwrap().join(target).exists(),
                "{} links to {target}",
                page.display()
            );
        }
    }
}
