//! The protocol's DOM snapshot, which is the one view that reaches into closed shadow roots.

use std::collections::HashSet;

use serde::Deserialize;

/// The parts of a DOM snapshot that place nodes in shadow roots. Texts are indexes into `strings`.
#[derive(Deserialize)]
pub struct DomSnapshot {
    documents: Vec<SnapshotDocument>,
    strings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SnapshotDocument {
    frame_id: usize,
    nodes: SnapshotNodes,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SnapshotNodes {
    parent_index: Vec<i64>,
    backend_node_id: Vec<i64>,
    shadow_root_type: Sparse,
    pseudo_type: Sparse,
}

#[derive(Deserialize)]
struct Sparse {
    index: Vec<usize>,
    value: Vec<usize>,
}

impl DomSnapshot {
    /// One node for each set of siblings in a closed root, which is at least one for each root.
    pub fn nodes_in_closed_roots(&self, frame_id: &str) -> Vec<i64> {
        let is = |index: usize, text: &str| self.strings.get(index).is_some_and(|s| s == text);
        let Some(document) = self.documents.iter().find(|d| is(d.frame_id, frame_id)) else {
            return Vec::new();
        };
        let nodes = &document.nodes;
        let pseudo: HashSet<_> = nodes.pseudo_type.index.iter().collect();
        let mut parents = HashSet::new();
        (nodes.shadow_root_type.index.iter().zip(&nodes.shadow_root_type.value))
            .filter(|&(node, &kind)| is(kind, "closed") && !pseudo.contains(node))
            .filter(|&(&node, _)| parents.insert(nodes.parent_index.get(node)))
            .filter_map(|(&node, _)| nodes.backend_node_id.get(node).copied())
            .collect()
    }
}
