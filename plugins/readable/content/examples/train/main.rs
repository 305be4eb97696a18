//! Fits `model.bin`, or cross-validates the method on sites that it was not fitted on.
//!
//! docs/main-content.md gives the usage and the layout of the data.

mod boost;
mod corpus;
mod linear;
mod report;

use std::collections::BTreeMap;
use std::path::Path;

use scrapehost_content::model::{Model, Prediction};
use scrapehost_content::select_blocks;

use crate::boost::Example;
use crate::corpus::Sample;
use crate::report::Report;

const FOLD_COUNT: usize = 5;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let usage = "usage: train fit|cross-validate DATA_DIRECTORY MANUAL_ROOT";
    let [command, data_directory, manual_root] = arguments.as_slice() else {
        return Err(usage.into());
    };
    let load_samples = || corpus::load_samples(Path::new(data_directory), Path::new(manual_root));
    match command.as_str() {
        "fit" => {
            let model = Trainer::new(&load_samples()?).fit_model(0);
            std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/model.bin"), model)?;
        }
        "cross-validate" => {
            let samples = load_samples()?;
            print!(
                "{}",
                score_predictions(
                    &samples,
                    &predict_out_of_fold(&samples, &fit_fold_models(&samples))
                )
            );
        }
        _ => return Err(usage.into()),
    }
    Ok(())
}

/// A bit set of folds that a model must not see.
type FoldMask = u8;

struct Trainer<'s> {
    samples: &'s [Sample],
    /// The weights of both linear models.
    linear_models: BTreeMap<FoldMask, Vec<u8>>,
}

impl<'s> Trainer<'s> {
    fn new(samples: &'s [Sample]) -> Self {
        Self { samples, linear_models: BTreeMap::new() }
    }

    fn list_samples(&self, excluded: FoldMask) -> Vec<&'s Sample> {
        self.samples.iter().filter(|sample| excluded >> sample.fold & 1 == 0).collect()
    }

    fn fit_linear_models(&mut self, excluded: FoldMask) -> &[u8] {
        let samples = self.list_samples(excluded);
        let fit =
            || [linear::fit_kind_weights(&samples), linear::fit_block_weights(&samples)].concat();
        self.linear_models.entry(excluded).or_insert_with(fit)
    }

    /// The trees learn from the linear models' output on sites that those have not seen, as in use.
    fn fit_model(&mut self, excluded: FoldMask) -> Vec<u8> {
        let mut examples = Vec::new();
        for sample in
            self.list_samples(excluded).into_iter().filter(|sample| !sample.page.blocks.is_empty())
        {
            let model = Model::from_bytes(self.fit_linear_models(excluded | 1 << sample.fold));
            let (_, rows) =
                model.compute_features(&sample.page, &model.classify_page(&sample.page));
            let labelled = rows.into_iter().zip(&sample.targets).zip(&sample.weights);
            examples.extend(
                labelled
                    .filter(|(_, weight)| **weight > 0.0)
                    .map(|((row, &target), &weight)| Example { row, target, weight }),
            );
        }
        [
            self.fit_linear_models(excluded),
            boost::fit_trees(&examples).as_flattened().as_flattened(),
        ]
        .concat()
    }
}

/// For each fold, a model of which no stage has seen that fold.
fn fit_fold_models(samples: &[Sample]) -> Vec<Vec<u8>> {
    let mut trainer = Trainer::new(samples);
    (0..FOLD_COUNT).map(|fold| trainer.fit_model(1 << fold)).collect()
}

fn predict_out_of_fold(samples: &[Sample], models: &[Vec<u8>]) -> Vec<Prediction> {
    samples
        .iter()
        .map(|sample| Model::from_bytes(&models[sample.fold]).predict(&sample.page))
        .collect()
}

fn select_or_keep_all(sample: &Sample, prediction: &Prediction) -> Vec<bool> {
    select_blocks(&sample.page, prediction).unwrap_or_else(|| vec![true; sample.page.blocks.len()])
}

fn score_predictions(samples: &[Sample], predictions: &[Prediction]) -> Report {
    let mut report = Report::default();
    for (sample, prediction) in samples.iter().zip(predictions) {
        report.add_sample(sample, &select_or_keep_all(sample, prediction));
    }
    report
}
