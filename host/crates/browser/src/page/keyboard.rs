//! The keyboard: a US layout's key events, and plain text for what it has no key for.

use std::time::Duration;

use chromiumoxide::cdp::browser_protocol::input::{
    DispatchKeyEventParams, DispatchKeyEventType as KeyType, InsertTextParams,
};
use chromiumoxide::keys::{KeyDefinition, USKEYBOARD_LAYOUT};
use scrapehost_platform::USES_COMMAND_KEY;

use crate::error::{BrowserError, Result};
use crate::tab::Tab;

const ALT: i64 = 1;
const CONTROL: i64 = 2;
const META: i64 = 4;
const SHIFT: i64 = 8;
const MODIFIERS: [(&str, i64); 4] =
    [("Alt", ALT), ("Control", CONTROL), ("Meta", META), ("Shift", SHIFT)];
const ALIASES: [(&str, &str); 13] = [
    ("ctrl", "Control"),
    ("cmd", "Meta"),
    ("command", "Meta"),
    ("option", "Alt"),
    ("controlormeta", if USES_COMMAND_KEY { "Meta" } else { "Control" }),
    ("return", "Enter"),
    ("\n", "Enter"),
    ("esc", "Escape"),
    ("del", "Delete"),
    ("up", "ArrowUp"),
    ("down", "ArrowDown"),
    ("left", "ArrowLeft"),
    ("right", "ArrowRight"),
];
/// What each key gives without Shift, and with it.
const PLAIN: &str = "`1234567890-=[]\\;',./";
const SHIFTED: &str = "~!@#$%^&*()_+{}|:\"<>?";
/// On macOS the system's menus carry these out, and the browser must be told to.
const COMMANDS: [(&str, &str); 5] =
    [("a", "selectAll"), ("c", "copy"), ("v", "paste"), ("x", "cut"), ("z", "undo")];

#[derive(Clone)]
struct Key {
    name: String,
    definition: Option<&'static KeyDefinition>,
}

impl Key {
    fn named(name: &str) -> Result<Self> {
        let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name));
        let name = alias.map_or(name, |(_, name)| name);
        let is_character = name.chars().count() == 1;
        let has_name = |key: &&KeyDefinition| match is_character {
            true => key.key == name,
            false => key.key.eq_ignore_ascii_case(name),
        };
        let mut main_keys = USKEYBOARD_LAYOUT.iter().filter(|key| !key.code.starts_with("Numpad"));
        let by_code = || USKEYBOARD_LAYOUT.iter().find(|key| key.code.eq_ignore_ascii_case(name));
        match main_keys.find(has_name).or_else(by_code) {
            Some(definition) => {
                Ok(Self { name: definition.key.into(), definition: Some(definition) })
            }
            None if is_character => Ok(Self { name: name.into(), definition: None }),
            None => Err(BrowserError::Invalid(format!(
                "`{name}` is not a key; name one such as Enter, Tab, Escape, ArrowDown, a or \
                 Control+a, and use `type` for text"
            ))),
        }
    }

    fn modifier_bit(&self) -> i64 {
        MODIFIERS.iter().find(|(name, _)| *name == self.name).map_or(0, |(_, bit)| *bit)
    }

    fn event(&self, kind: KeyType, mut modifiers: i64) -> DispatchKeyEventParams {
        let mut name = self.name.clone();
        let is_character = name.chars().count() == 1;
        if is_character && modifiers & SHIFT != 0 {
            name =
                PLAIN.find(&name).map_or(name.to_ascii_uppercase(), |at| SHIFTED[at..=at].into());
        } else if is_character
            && modifiers == 0
            && (SHIFTED.contains(&name) || name != name.to_ascii_lowercase())
        {
            modifiers = SHIFT;
        }
        let is_down = kind == KeyType::KeyDown;
        let text = self.definition.and_then(|key| key.text).or(is_character.then_some(&name));
        let text = text.filter(|_| is_down && modifiers & !SHIFT == 0).map(String::from);
        let command = COMMANDS.iter().find(|(key, _)| key.eq_ignore_ascii_case(&name));
        let command = command.filter(|_| USES_COMMAND_KEY && is_down && modifiers == META);
        let kind = if is_down && text.is_none() { KeyType::RawKeyDown } else { kind };
        DispatchKeyEventParams {
            modifiers: Some(modifiers),
            code: self.definition.map(|key| key.code.into()),
            windows_virtual_key_code: self.definition.map(|key| key.key_code),
            commands: command.map(|(_, command)| vec![(*command).into()]),
            unmodified_text: text.clone(),
            text,
            key: Some(name),
            ..DispatchKeyEventParams::new(kind)
        }
    }
}

fn parse(keys: &str) -> Result<Vec<Key>> {
    // The last key may itself be `+` or a space.
    let last = keys.char_indices().last().map_or(0, |(at, _)| at);
    let (held, key) =
        keys[..last].rfind('+').map_or(("", keys), |at| (&keys[..at], &keys[at + 1..]));
    let key = if key.trim().is_empty() { key } else { key.trim() };
    held.split_terminator('+').map(str::trim).chain([key]).map(Key::named).collect()
}

/// Fails unless `keys` names keys that can be pressed together.
pub fn check_keys(keys: &str) -> Result<(), BrowserError> {
    parse(keys).map(drop)
}

pub async fn press(tab: &Tab, keys: &str) -> Result<()> {
    strike(tab, &parse(keys)?).await
}

async fn strike(tab: &Tab, keys: &[Key]) -> Result<()> {
    let mut modifiers = 0;
    for key in keys {
        modifiers |= key.modifier_bit();
        let event = key.event(KeyType::KeyDown, modifiers);
        match &event.text {
            Some(text) => tab.scope.input_history.lock().record_text(text),
            None if key.name == "Backspace" => tab.scope.input_history.lock().record_backspace(),
            None => {}
        }
        tab.dispatch(event).await?;
    }
    for key in keys.iter().rev() {
        modifiers &= !key.modifier_bit();
        // The key may have opened a dialog or closed the tab, and then nothing awaits its release.
        tab.session.send(key.event(KeyType::KeyUp, modifiers));
    }
    Ok(())
}

/// Types one character, then waits `pause`.
pub async fn type_character(tab: &Tab, character: char, pause: Duration) -> Result<()> {
    // A key event holds one UTF-16 unit, and Tab would move the focus.
    if character == '\t' || character.len_utf16() > 1 {
        tab.scope.input_history.lock().record_text(character.encode_utf8(&mut [0; 4]));
        tab.dispatch(InsertTextParams::new(character)).await?;
    } else {
        strike(tab, &[Key::named(character.encode_utf8(&mut [0; 4]))?]).await?;
    }
    if !pause.is_zero() {
        tokio::time::sleep(pause).await;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_as_people_write_them() {
        let names = |keys| parse(keys).unwrap().into_iter().map(|key| key.name).collect::<Vec<_>>();
        assert_eq!(names("ctrl + shift+K"), ["Control", "Shift", "K"]);
        assert_eq!(names("Control++"), ["Control", "+"]);
        assert_eq!(
            [names("+"), names("space"), names("ENTER"), names("é")].concat(),
            ["+", " ", "Enter", "é"]
        );
        assert_eq!(parse("down").unwrap()[0].definition.unwrap().code, "ArrowDown");
        assert!(parse("hello").is_err() && parse("").is_err());
    }
}
