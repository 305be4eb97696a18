//! `select`, `check` and `upload`.

use scrapehost_sdk::action_step::{Choice, Click, Element, Page, Patience, Selection, State};
use scrapehost_sdk::{Error, Result, Value, json};
use serde::Deserialize;

use crate::{briefly, failure, present, state_after};

const MAX_LISTED_OPTIONS: usize = 30;

#[derive(Deserialize)]
pub struct Select {
    selector: String,
    value: Option<String>,
    #[serde(default)]
    values: Vec<String>,
}

impl Select {
    pub fn check(&self) -> Result<()> {
        match self.value.is_none() && self.values.is_empty() {
            true => Err(Error::invalid_input("a select needs `value` or `values`")),
            false => Ok(()),
        }
    }

    pub fn run(self, page: &Page) -> Result<Value> {
        let requested =
            if self.values.is_empty() { Vec::from_iter(self.value) } else { self.values };
        let (element, _) = page.hover(&self.selector, None, Patience::Operable)?;
        let mut state = element.state()?;
        if state.tag != "select" {
            return Err(failure(format!("{} is not a <select>", state.description))
                .with_hint("click it, take a snapshot, and click the option"));
        }
        if requested.len() > 1 && !state.multiple {
            return Err(Error::invalid_input(format!(
                "{} takes one option only",
                state.description
            )));
        }
        // One list is often filled in answer to the choice in another.
        briefly(page, || {
            state = element.state()?;
            Ok(indexes(&state, &requested).is_ok())
        })?;
        let wanted = indexes(&state, &requested)?;
        let labels = |state: &State| -> Vec<String> {
            state.options.iter().filter(|it| it.selected).map(|it| it.label.clone()).collect()
        };
        let choices = || wanted.iter().map(|&index| &state.options[index as usize]);
        let expected: Vec<_> = choices().map(|choice| choice.label.clone()).collect();
        if chosen(&state) != wanted {
            choose(page, &element, &state, &wanted)?;
            page.settle()?;
        }
        if let Some(after) = state_after(page, &element)?.filter(|after| labels(after) != expected)
        {
            let message = format!(
                "the choice was made, but the page then set {} to {:?}",
                after.description,
                labels(&after)
            );
            return Err(
                failure(message).with_hint("take a snapshot to see whether it had an effect")
            );
        }
        let selected: Vec<_> = choices().map(|choice| &choice.value).collect();
        Ok(json!({"selector": self.selector, "requested": requested, "selected": selected}))
    }
}

fn chosen(state: &State) -> Vec<u32> {
    (0..).zip(&state.options).filter(|(_, it)| it.selected).map(|(index, _)| index).collect()
}

/// The options asked for, in the list's order: by value, else by label, else by label in any case.
fn indexes(state: &State, requested: &[String]) -> Result<Vec<u32>> {
    let options = &state.options;
    let index_of = |name: &String| {
        let found = (options.iter().position(|it| it.value == *name))
            .or_else(|| options.iter().position(|it| it.label == name.trim()))
            .or_else(|| {
                options.iter().position(|it| it.label.to_lowercase() == name.trim().to_lowercase())
            });
        match found {
            Some(index) if options[index].enabled => Ok(index as u32),
            Some(_) => Err(failure(format!("the option {name:?} is disabled"))),
            None => {
                let labels: Vec<_> =
                    options.iter().take(MAX_LISTED_OPTIONS).map(|it| &it.label).collect();
                let (count, list) = (options.len(), &state.description);
                Err(failure(format!(
                    "{list} has no option {name:?}; its {count} options start with {labels:?}"
                )))
            }
        }
    };
    let mut found = requested.iter().map(index_of).collect::<Result<Vec<_>>>()?;
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

/// Marks the option's neighbour without telling the page, and presses an arrow key. The page gets
/// one trusted `change`, and none for the options in between.
fn choose(page: &Page, element: &Element, state: &State, wanted: &[u32]) -> Result<()> {
    element.focus(Selection::Keep)?;
    let (index, is_usable) = (wanted[0] as usize, |it: &Choice| it.enabled);
    let above = state.options[..index].iter().rposition(is_usable).map(|at| (at, "ArrowDown"));
    let below = || {
        state.options[index + 1..].iter().position(is_usable).map(|at| (index + 1 + at, "ArrowUp"))
    };
    if let Some((neighbour, key)) = above.or_else(below).filter(|_| !state.multiple)
        && element.state()?.focused
    {
        element.mark_options(&[neighbour as u32], false)?;
        page.press_keys(key)?;
        if state_after(page, element)?.is_none_or(|after| chosen(&after) != [neighbour as u32]) {
            return Ok(());
        }
        // The key did nothing: the page took it, or it opened the list, as on macOS.
    }
    element.mark_options(wanted, true)
}

#[derive(Deserialize)]
pub struct Check {
    selector: String,
    checked: bool,
    value: Option<String>,
    retries: u32,
}

impl Check {
    pub fn run(self, page: &Page) -> Result<Value> {
        let target = self.target(page)?;
        let (_, state) = present(page, &target)?;
        let Some(was_checked) = state.checked else {
            return Err(failure(format!(
                "{} is not a checkbox, radio button or switch",
                state.description
            ))
            .with_hint("use `click`"));
        };
        if was_checked != self.checked {
            if state.input_type.as_deref() == Some("radio") && !self.checked {
                return Err(failure("a radio button cannot be unchecked".into())
                    .with_hint("check another in its group"));
            }
            let element =
                page.click(&target, Click { retries: self.retries, ..Click::default() })?;
            page.settle()?;
            let has_changed = || {
                Ok(state_after(page, &element)?.is_none_or(|it| it.checked == Some(self.checked)))
            };
            if !briefly(page, has_changed)? {
                return Err(failure(format!(
                    "{} was clicked, but did not change",
                    state.description
                )));
            }
        }
        Ok(
            json!({"selector": self.selector, "checked": self.checked, "changed": was_checked != self.checked}),
        )
    }

    /// The selector, narrowed to the match that has `value`.
    fn target(&self, page: &Page) -> Result<String> {
        let Some(value) = &self.value else { return Ok(self.selector.clone()) };
        present(page, &self.selector)?;
        if page.find_all(&self.selector, 2)?.len() == 1 {
            return Ok(self.selector.clone());
        }
        let escaped: String = value.chars().map(|c| format!("\\{:x} ", u32::from(c))).collect();
        let narrowed = format!(":is({})[value=\"{escaped}\"]", self.selector);
        let missing =
            || failure(format!("no match of `{}` has the value {value:?}", self.selector));
        page.find(&narrowed)?.map(|_| narrowed).ok_or_else(missing)
    }
}

#[derive(Deserialize)]
pub struct Upload {
    selector: String,
    files: Vec<String>,
    retries: u32,
}

impl Upload {
    pub fn run(self, page: &Page) -> Result<Value> {
        let (element, state) = present(page, &self.selector)?;
        let input = if state.input_type.as_deref() == Some("file") {
            if !state.enabled {
                return Err(failure(format!("{} is disabled", state.description)));
            }
            if self.files.len() > 1 && !state.multiple {
                return Err(Error::invalid_input(format!(
                    "{} takes one file only",
                    state.description
                )));
            }
            Some(&element)
        } else {
            page.click(&self.selector, Click { retries: self.retries, ..Click::default() })?;
            None
        };
        let names = page.set_files(input, &self.files)?;
        page.settle()?;
        Ok(json!({"selector": self.selector, "files": names}))
    }
}
