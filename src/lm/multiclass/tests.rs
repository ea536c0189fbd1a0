//! Each class of a multiclass model scores as its own model does.

use super::*;
use crate::corpus::Batch;
use crate::lm::estimate::{BaseKind, Tag, Tokens};
use crate::lm::test_text::sentences;
use crate::lm::{Builder, Loader, Settings};
use crate::store::{Limits, ModelWriter, Scratch};
use crate::text::{Preprocessing, Unit};

/// Line `n` is in class `n % classes`.
fn estimate(lines: &[String], classes: usize, builder: &Builder, base: BaseKind) -> MulticlassModel {
    let scratch = Scratch::new(&Limits::default()).unwrap();
    let tag = |line: u64| Tag { class: ((line - 1) % classes as u64) as u16, fold: 0 };
    let tokens = Tokens::read(Batch::from_texts(lines), &builder.preprocessing, tag, &scratch).unwrap();
    let estimator = MulticlassEstimator::new(tokens, &builder.preprocessing, &builder.settings, base).unwrap();
    let file = ModelWriter::new(None, &scratch).unwrap();
    let saved = estimator.write(&file, None).unwrap();
    MulticlassModel::open(&file.finish("test", &()).unwrap(), saved, classes).unwrap()
}

fn builder(unit: Unit) -> Builder {
    Builder {
        preprocessing: Preprocessing { unit, ..Preprocessing::default() },
        settings: Settings { order: 3, ..Settings::default() },
        ..Builder::default()
    }
}

#[test]
fn separate_classes_score_as_models_built_alone_and_come_out_as_those() {
    let lines = sentences(1, 600, 60);
    let test = sentences(2, 20, 70);
    let builder = builder(Unit::Word);
    // Dense rows only, and sparse ones too.
    for classes in [3, 30] {
        let model = estimate(&lines, classes, &builder, BaseKind::PerClass);
        let totals = model.scorer().score_all(&test, true).clone();
        for class in [0, classes - 1] {
            let alone = builder.build(Batch::from_texts(lines.iter().skip(class).step_by(classes)), None).unwrap();
            let extracted = Loader::default().import_listing(model.extract(class).unwrap(), None).unwrap();
            assert_eq!(extracted.ngrams(), alone.ngrams());
            for (document, line) in test.iter().enumerate() {
                let expected = alone.scorer().score(line).log10;
                let together = totals.log10[document * classes + class] + totals.shared[document];
                assert!((together - expected).abs() < 1e-3, "{line}: {together} is not {expected}");
                assert!((extracted.scorer().score(line).log10 - expected).abs() < 1e-3, "{line}");
            }
        }
    }
}

#[test]
fn remembered_trigrams_give_the_totals_of_the_table() {
    let model = estimate(&sentences(1, 300, 60), 3, &builder(Unit::Char), BaseKind::Pooled);
    let test = sentences(2, 1000, 200);
    let remembered = model.scorer().score_all(&test, false).clone();
    let looked_up = model.scorer().score_all(&test, true).clone();
    assert_eq!(remembered.log10, looked_up.log10);
    assert_eq!(remembered.tokens, looked_up.tokens);
}
