//! Reference manuals, labelled by a CSS selector for each one's content.

use std::path::{Path, PathBuf};

use scrapehost_content::kind::Kind;
use scrapehost_html::{Html, Selector};

use super::{Reference, Sample, read_file};
use crate::Result;

const PAGES_PER_MANUAL: usize = 30;
/// The pages of one manual are alike, so each counts for less than a page of another site.
const PAGE_WEIGHT: f32 = 0.4;

pub fn load_samples(root: &Path) -> Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for line in include_str!("../manuals.txt").lines().filter(|line| !line.starts_with('#')) {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let (package, selector) = (fields[0], Selector::parse(&fields[2..].join(" "))?);
        let mut paths = Vec::new();
        list_pages(&root.join(fields[1]), &mut paths).map_err(|error| {
            format!("cannot list the pages of {package} under {}: {error}", root.display())
        })?;
        paths.sort();
        for path in paths.iter().step_by(paths.len().div_ceil(PAGES_PER_MANUAL).max(1)) {
            let bytes = read_file(path)?;
            let source = String::from_utf8_lossy(&bytes);
            let html = Html::parse(&source);
            let content: Vec<_> =
                selector.find(html.root()).iter().map(|found| found.node().range()).collect();
            if content.is_empty() {
                continue;
            }
            let mut sample = Sample::new(package, Kind::Documentation, &html, Reference::Manual);
            for (target, block) in sample.targets.iter_mut().zip(&sample.page.blocks) {
                *target = content.iter().any(|nodes| nodes.contains(&block.nodes.start)).into();
            }
            sample.weight_by_size(|_| PAGE_WEIGHT);
            samples.push(sample);
        }
    }
    Ok(samples)
}

fn list_pages(directory: &Path, paths: &mut Vec<PathBuf>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(directory)? {
        let entry = entry?;
        let (path, file_type) = (entry.path(), entry.file_type()?);
        if file_type.is_dir() {
            list_pages(&path, paths)?;
        } else if file_type.is_file()
            && path.extension().is_some_and(|extension| extension == "html")
        {
            paths.push(path);
        }
    }
    Ok(())
}
