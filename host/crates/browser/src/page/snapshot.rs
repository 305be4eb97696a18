//! Snapshots: what can be acted on in a page and its frames, one line each.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::Page;
use super::refs::{Baseline, Refs};
use crate::error::Result;
use crate::tab::Tab;
use crate::tab::content::FRAME_TIMEOUT;
use crate::tab::element::Shown;
use crate::tab::world::World;

const MAX_DEPTH: usize = 10;
const MAX_BASELINES: usize = 16;

/// What a snapshot covers.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SnapshotOptions {
    /// Leave out headings, landmarks and status messages.
    pub interactive_only: bool,
    /// The most lines, not counting the document's.
    pub max_nodes: usize,
    /// Lines to skip.
    pub offset: usize,
    /// Only what is within the element of this selector or ref.
    pub selector: Option<String>,
    /// Only what has changed since the last snapshot of the same scope.
    pub diff: bool,
}

impl Default for SnapshotOptions {
    fn default() -> Self {
        Self { interactive_only: true, max_nodes: 200, offset: 0, selector: None, diff: false }
    }
}

/// A snapshot, as results show it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// Tells it from others.
    pub snapshot_id: String,
    /// The page's address.
    pub url: String,
    /// The page's title.
    pub title: String,
    /// The lines.
    pub tree: String,
    /// How many of them have a ref.
    pub ref_count: usize,
    /// How many there are, besides the document's.
    pub node_count: usize,
    /// Whether more follow.
    pub truncated: bool,
    /// The `offset` that shows those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    /// As was asked for.
    pub interactive_only: bool,
    /// Whether the lines are changes only.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub diff: bool,
}

/// One item of the script's list: element number, depth, role, name, state, row text and frame.
type Listed = (u32, usize, String, String, String, String, Option<String>);

struct Node {
    /// The element, if it can be acted on.
    element: Option<(Arc<World>, u32)>,
    depth: usize,
    shown: Shown,
    state: String,
}

struct Line {
    number: Option<u32>,
    /// The indent, or a diff's mark.
    lead: &'static str,
    text: String,
}

impl Page {
    /// Takes a snapshot. `fit` gives the length in bytes of as much of a text as the reply can hold.
    pub async fn snapshot(
        &self,
        options: &SnapshotOptions,
        fit: &(dyn Fn(&str) -> usize + Sync),
        limit: Duration,
    ) -> Result<Snapshot> {
        let with_context = !options.interactive_only;
        let looking = self.look(limit, |tab| async move {
            let (frame_id, scope) = match &options.selector {
                Some(target) => {
                    let element = self.find_one(&tab, target).await?;
                    element.call::<bool>("isVisible", ()).await?;
                    (element.world.frame_id.clone(), Some(element.id))
                }
                None => (tab.id.clone(), None),
            };
            let title = async { tab.top_world().await?.call::<String>("title", ()).await };
            let (nodes, title) =
                tokio::try_join!(list(&tab, &frame_id, scope, with_context), title)?;
            Ok((tab, nodes, title))
        });
        let (tab, nodes, title) = looking.await?;

        let mut refs = self.refs.lock();
        refs.prune();
        let lines: Vec<_> = nodes.into_iter().map(|node| node.into_line(&tab, &mut refs)).collect();
        let scope = (tab.id.clone(), options.selector.clone(), options.interactive_only);
        let documents = tab.state().documents;
        let before =
            refs.baselines.get(&scope).filter(|it| options.diff && it.documents == documents);
        let changes = before.map(|before| changes(&before.lines, &lines));
        let now = lines.iter().map(|line| (line.number, line.text.clone())).collect();
        let is_diff = changes.is_some();
        let lines = changes.unwrap_or(lines);
        let (tree, shown) = write_tree(&title, &lines, options, is_diff, fit);
        // A diff that was cut keeps its baseline, so that the rest of it can be asked for.
        if !is_diff || shown.end == lines.len() {
            if refs.baselines.len() == MAX_BASELINES {
                refs.baselines.clear();
            }
            refs.baselines.insert(scope, Baseline { documents, lines: now });
        }
        Ok(Snapshot {
            snapshot_id: format!("{:08x}", fastrand::u32(..)),
            url: tab.url(),
            title,
            tree,
            ref_count: lines[shown.clone()].iter().filter(|line| line.number.is_some()).count(),
            node_count: shown.len(),
            truncated: shown.end < lines.len(),
            next_offset: Some(shown.end).filter(|end| *end < lines.len()),
            interactive_only: options.interactive_only,
            diff: is_diff,
        })
    }
}

/// The nodes of a frame, with those of its frames in place.
fn list<'a>(
    tab: &'a Tab,
    frame_id: &'a str,
    scope: Option<u32>,
    with_context: bool,
) -> BoxFuture<'a, Result<Vec<Node>>> {
    async move {
        let world = tab.world(frame_id).await?;
        let (world, ()) = tokio::try_join!(tab.surveyed_world(frame_id), world.find_listeners())?;
        let listed: Vec<Listed> = world.call("snapshot", (scope, with_context)).await?;
        let frames: Vec<_> = listed.iter().filter_map(|item| item.6.clone()).collect();
        let inner: Vec<_> =
            frames.iter().map(|frame| list_inner(tab, frame, with_context)).collect();
        let mut inner = join_all(inner).await.into_iter();

        let mut nodes = Vec::with_capacity(listed.len());
        for (id, depth, role, name, state, row, frame) in listed {
            let element = (id > 0).then(|| (world.clone(), id));
            let mut node = Node { element, depth, shown: Shown { role, name, row }, state };
            match frame.and_then(|_| inner.next()) {
                None => nodes.push(node),
                Some(Ok(within)) => {
                    // A frame's own line tells its controls from like ones outside it.
                    nodes.extend((with_context || !within.is_empty()).then_some(node));
                    nodes.extend(
                        within.into_iter().map(|it| Node { depth: it.depth + depth + 1, ..it }),
                    );
                }
                Some(Err(state)) => {
                    node.state = state.into();
                    nodes.push(node);
                }
            }
        }
        Ok(nodes)
    }
    .boxed()
}

/// The nodes of an inner frame, or the state that says why it has none.
async fn list_inner(
    tab: &Tab,
    frame_id: &str,
    with_context: bool,
) -> Result<Vec<Node>, &'static str> {
    if tab.state().frames.get(frame_id).is_none_or(|frame| frame.is_error) {
        return if with_context { Err(" failed") } else { Ok(Vec::new()) };
    }
    let listing = timeout(FRAME_TIMEOUT, list(tab, frame_id, None, with_context));
    listing.await.ok().and_then(Result::ok).ok_or(" busy")
}

impl Node {
    fn into_line(self, tab: &Tab, refs: &mut Refs) -> Line {
        const INDENT: &str = "                    ";
        let Shown { role, name, row } = &self.shown;
        let number = self.element.map(|(world, id)| refs.name(tab, &world, id, self.shown.clone()));
        let mut text = number.map(|number| format!("@e{number} ")).unwrap_or_default();
        let _ = write!(text, "[{role}]");
        if !name.is_empty() {
            let _ = write!(text, " \"{name}\"");
        }
        text += &self.state;
        if !row.is_empty() {
            let _ = write!(text, " in \"{row}\"");
        }
        Line { number, lead: &INDENT[..2 * (self.depth + 1).min(MAX_DEPTH)], text }
    }
}

/// `-` for each line that went, then `+` for each that came and `~` for each whose state changed.
fn changes(before: &[(Option<u32>, String)], now: &[Line]) -> Vec<Line> {
    let mut unmatched: HashMap<&str, usize> = HashMap::new();
    before.iter().for_each(|(_, text)| *unmatched.entry(text).or_default() += 1);
    let mut take = |text: &str| {
        unmatched.get_mut(text).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    };
    let old_refs: HashSet<_> = before.iter().filter_map(|(number, _)| *number).collect();
    let new_refs: HashSet<_> = now.iter().filter_map(|line| line.number).collect();
    let came: Vec<_> = (now.iter().filter(|line| !take(&line.text)))
        .map(|line| {
            let is_known = line.number.is_some_and(|number| old_refs.contains(&number));
            Line {
                number: line.number,
                lead: if is_known { "~ " } else { "+ " },
                text: line.text.clone(),
            }
        })
        .collect();
    let went = before
        .iter()
        .filter(|(number, text)| take(text) && !number.is_some_and(|n| new_refs.contains(&n)));
    went.map(|(_, text)| Line { number: None, lead: "- ", text: text.clone() })
        .chain(came)
        .collect()
}

/// The text of the lines that were asked for and that fit, and which those are.
fn write_tree(
    title: &str,
    lines: &[Line],
    options: &SnapshotOptions,
    is_diff: bool,
    fit: &(dyn Fn(&str) -> usize + Sync),
) -> (String, std::ops::Range<usize>) {
    let mut tree =
        if title.is_empty() { "[document]".into() } else { format!("[document] \"{title}\"") };
    let start = options.offset.min(lines.len());
    let mut ends = vec![tree.len()];
    for line in lines[start..].iter().take(options.max_nodes) {
        let _ = write!(tree, "\n{}{}", line.lead, line.text);
        ends.push(tree.len());
    }
    // One line is always shown, so that paging gets on.
    let room = fit(&tree);
    let count = ends[1..].partition_point(|end| *end <= room).max(1).min(ends.len() - 1);
    tree.truncate(ends[count]);
    let (end, total) = (start + count, lines.len());
    let note = match count {
        _ if end < total => format!(
            "{} more of {total} nodes: repeat with offset={end}, or narrow it with selector",
            total - end
        ),
        0 if start > 0 => format!("offset is past the last of {total} nodes"),
        0 if is_diff => "nothing has changed".into(),
        _ if options.diff && !is_diff => {
            "whole, as this page has no earlier snapshot of this scope".into()
        }
        _ => return (tree, start..end),
    };
    (format!("{tree}\n({note})"), start..end)
}
