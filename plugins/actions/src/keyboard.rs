//! `type` and `press`.

use scrapehost_sdk::action_step::{Click, Element, Page, Patience, Selection, State};
use scrapehost_sdk::{Result, Value, json};
use serde::Deserialize;

use crate::{failure, present, state_after};

/// Inputs that are set and not typed into, each with an example of its value.
const PICKERS: [(&str, &str); 7] = [
    ("date", "2024-12-31"),
    ("time", "23:59"),
    ("datetime-local", "2024-12-31T23:59"),
    ("month", "2024-12"),
    ("week", "2024-W52"),
    ("color", "#336699"),
    ("range", "a number that is one of its steps"),
];
const MAX_ECHOED_CHARS: usize = 200;

#[derive(Deserialize)]
pub struct Type {
    selector: String,
    text: String,
    clear: bool,
    delay: u32,
    retries: u32,
}

impl Type {
    pub fn run(self, page: &Page) -> Result<Value> {
        let (element, _) = page.hover(&self.selector, None, Patience::Operable)?;
        let before = element.state()?;
        let picker = PICKERS.iter().find(|(kind, _)| before.input_type.as_deref() == Some(kind));
        if before.read_only {
            return Err(failure(format!("{} is read-only", before.description)));
        }
        let element = match picker {
            Some((_, example)) => self.set(element, &before, example)?,
            None if before.takes_text => self.type_into(page, element, &before)?,
            None => {
                let hint = "use `select` for a list, `check` for a box, or click it and then type into what opens";
                return Err(
                    failure(format!("{} takes no text", before.description)).with_hint(hint)
                );
            }
        };
        page.settle()?;

        let mut result =
            json!({"selector": self.selector, "characters": self.text.chars().count()});
        if !before.secret {
            result["text"] = shorten(&self.text).into();
        }
        if let Some(after) = state_after(page, &element)? {
            self.verify(&before, &after, picker.is_some())?;
            if !after.secret && after.value.as_ref() != Some(&self.text) {
                result["value"] = after.value.as_deref().map(shorten).into();
            }
        }
        Ok(result)
    }

    fn set(&self, element: Element, state: &State, example: &str) -> Result<Element> {
        element.focus(Selection::Keep)?;
        match element.set_value(self.text.trim())? {
            true => Ok(element),
            false => Err(failure(format!(
                "{} does not take {:?}",
                state.description,
                shorten(&self.text)
            ))
            .with_hint(format!("write it as {example}"))),
        }
    }

    fn type_into(&self, page: &Page, mut element: Element, state: &State) -> Result<Element> {
        // Editors and search boxes wake on a click, and not on the focus alone.
        if !state.focused {
            element =
                page.click(&self.selector, Click { retries: self.retries, ..Click::default() })?;
        }
        element.focus(if self.clear { Selection::All } else { Selection::End })?;
        let focused = element.state()?;
        if !focused.focused {
            return Err(failure(format!(
                "{} does not keep the focus, so nothing was typed",
                state.description
            ))
            .with_hint("a click on it may have opened another field: take a new snapshot"));
        }
        if self.clear && focused.value.is_some_and(|value| !value.is_empty()) {
            page.press_keys("Backspace")?;
        }
        page.type_text(&self.text, self.delay)?;
        Ok(element)
    }

    /// Fails unless the field took the text. It may have formatted it, as a phone number's does.
    fn verify(&self, before: &State, after: &State, is_picker: bool) -> Result<()> {
        let (old, new) =
            (before.value.as_deref().unwrap_or(""), after.value.as_deref().unwrap_or(""));
        let kept = if self.clear || is_picker { "" } else { old };
        let (typed, held) = (essence(&self.text), essence(new));
        let length = |text: &str| text.chars().count();
        let took = match (after.secret, self.text.is_empty()) {
            // Enter sends a line on its way, and the field may then be emptied.
            _ if self.text.contains('\n') && held.is_empty() => true,
            (_, true) => length(new.trim()) <= length(kept) || held.is_empty(),
            (true, _) => {
                length(new) == length(kept) + length(self.text.trim_end_matches(['\r', '\n']))
            }
            _ => {
                held.contains(&typed)
                    && new != kept
                    && !is_other_number(self.text.trim(), new)
                    && held.len() >= essence(kept).len() + typed.len()
            }
        };
        // The boxes of a one-time code each take a character, and pass the focus on.
        let passed_on =
            !after.focused && !new.is_empty() && (after.secret || typed.starts_with(&held));
        if took || (passed_on && length(new) <= 6) {
            return Ok(());
        }
        let holds = match after.secret {
            true => format!("{} characters", length(new)),
            false => format!("{:?}", shorten(new)),
        };
        Err(failure(format!("the text was typed, but {} now holds {holds}", after.description))
            .with_hint("the page limits or filters what this field takes"))
    }
}

/// Whether a field dropped the sign or the decimal mark of a number, as in `1,5` to `15`.
fn is_other_number(typed: &str, held: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = typed.strip_prefix('-').unwrap_or(typed);
    let (whole, fraction) = unsigned.split_once(['.', ',']).unwrap_or((unsigned, ""));
    // Three digits after a mark may be thousands.
    let lost_mark = (1..=2).contains(&fraction.len()) && !held.contains(['.', ',']);
    let lost_sign = unsigned != typed && !held.contains(['-', '−', '(']);
    is_digits(whole) && is_digits(fraction) && (lost_mark || lost_sign)
}

/// The letters and digits of a text, in lower case.
fn essence(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn shorten(text: &str) -> String {
    match text.char_indices().nth(MAX_ECHOED_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

#[derive(Deserialize)]
pub struct Press {
    key: String,
    #[serde(default)]
    modifiers: Vec<String>,
    selector: Option<String>,
}

impl Press {
    pub fn run(self, page: &Page) -> Result<Value> {
        if let Some(selector) = &self.selector {
            // The body stands for the page as a whole, and takes no focus.
            if present(page, selector)?.1.tag != "body" {
                page.wait_on(selector, "focused", |element| {
                    element.focus(Selection::Keep)?;
                    Ok(match element.state()? {
                        State { focused: true, .. } => Ok(()),
                        State { visible: false, .. } => Err("it is not visible".into()),
                        State { enabled: false, .. } => Err("it is disabled".into()),
                        _ => Err("it does not take the focus".into()),
                    })
                })?;
            }
        }
        page.press_keys(
            &[&self.modifiers[..], std::slice::from_ref(&self.key)].concat().join("+"),
        )?;
        page.settle()?;
        Ok(json!({"key": self.key, "modifiers": self.modifiers}))
    }
}
