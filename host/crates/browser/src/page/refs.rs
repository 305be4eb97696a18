//! Refs: the names by which a snapshot's elements are acted on. They are held here, where no page
//! can see or forge them, and a number never names a second element.

use std::collections::HashMap;
use std::sync::Arc;

use crate::error::{BrowserError, Result};
use crate::tab::Tab;
use crate::tab::element::{Element, Shown};
use crate::tab::world::World;

#[derive(Default)]
pub struct Refs {
    last: u32,
    entries: HashMap<u32, Entry>,
    /// The current ref of each element, by its world's address and its number there.
    current: HashMap<(usize, u32), u32>,
    /// The lines of the latest snapshot of each scope, for a diff.
    pub baselines: HashMap<Scope, Baseline>,
}

/// A tab's id, a selector, and whether context was left out.
pub type Scope = (String, Option<String>, bool);

pub struct Baseline {
    /// How many documents the tab had shown.
    pub documents: u64,
    /// Each line, without its indent, and its ref.
    pub lines: Vec<(Option<u32>, String)>,
}

struct Entry {
    tab: Tab,
    world: Arc<World>,
    id: u32,
    /// `None` once a later snapshot has shown the element as something else.
    shown: Option<Shown>,
}

/// The number of a ref, or `None` for what must be a selector, since none starts with `@`.
pub fn number_in(target: &str) -> Result<Option<u32>> {
    let Some(name) = target.trim().strip_prefix('@') else { return Ok(None) };
    let digits = name.strip_prefix('e').filter(|digits| !digits.starts_with(['0', '+']));
    let malformed = || {
        BrowserError::Invalid(format!(
            "`{target}` is not a ref; write one as in a snapshot, such as @e3"
        ))
    };
    digits.and_then(|digits| digits.parse().ok()).map(Some).ok_or_else(malformed)
}

impl Refs {
    /// Forgets the refs of documents that are gone.
    pub fn prune(&mut self) {
        self.entries
            .retain(|_, entry| entry.tab.state().gone.is_none() && entry.tab.shows(&entry.world));
        self.current.retain(|_, number| self.entries.contains_key(number));
    }

    /// The ref for an element as a snapshot now shows it.
    pub fn name(&mut self, tab: &Tab, world: &Arc<World>, id: u32, shown: Shown) -> u32 {
        let key = (Arc::as_ptr(world) as usize, id);
        if let Some(&number) = self.current.get(&key)
            && let Some(entry) = self.entries.get_mut(&number)
            && entry.shown.take_if(|before| *before != shown).is_none()
        {
            return number;
        }
        self.last += 1;
        let entry = Entry { tab: tab.clone(), world: world.clone(), id, shown: Some(shown) };
        self.entries.insert(self.last, entry);
        self.current.insert(key, self.last);
        self.last
    }

    pub fn element(&self, number: u32) -> Result<Element> {
        let target = format!("@e{number}");
        let reason = match self.entries.get(&number) {
            Some(Entry { tab, world, id, shown: shown @ Some(_) }) => {
                let (tab, world, shown) = (tab.clone(), world.clone(), shown.clone());
                return Ok(Element { tab, world, id: *id, shown, label: target.into() });
            }
            Some(_) => "its name, role or row had changed by the last snapshot",
            None if number <= self.last => "the page has navigated",
            None => {
                return Err(BrowserError::NotFound(match self.last {
                    0 => format!(
                        "{target} is unknown: no snapshot has given any refs; take a snapshot first"
                    ),
                    last => format!(
                        "{target} is unknown: snapshots have given {last} refs, @e1 to @e{last}; \
                         take a new snapshot and use its refs"
                    ),
                }));
            }
        };
        Err(BrowserError::Stale { target, reason: reason.into() })
    }
}
