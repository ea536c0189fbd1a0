//! Learners and k-means, beside scikit-learn; networks beside PyTorch.

use std::fs;

use anyhow::{Context, Result};

use crate::measure::{Bench, Measure, report};

/// Some machines pin an old BLAS kernel, which would be unfair to the peer.
const PYTHON: &str = concat!(
    "env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE ${PEER_PYTHON:-python3} ",
    env!("CARGO_MANIFEST_DIR"),
    "/benches/peers"
);

/// Trains and predicts on one thread, with the files that the classifiers' comparison prepared.
pub fn compare(
    bench: &Bench,
    name: &str,
    learners: &[String],
    accuracy: impl Fn(Vec<&str>) -> Result<f64>,
) -> Result<()> {
    for learner in learners {
        if let Some(network) = learner.strip_prefix("abi-") {
            compare_network(bench, name, network)?;
            continue;
        }
        let settings = match &**learner {
            "neighbours" => "k = 5",
            "forest" => "trees = 100",
            _ => "",
        };
        let (recipe, longest, rule) = if learner == "svm" { ("wugs-svm", 6, "scale") } else { ("r.toml", 4, "sum") };
        let features = format!(
            "[{{ ngrams = {{ view = 'char', orders = [3, {longest}], within-words = true, lowercase = true }} }}]"
        );
        fs::write(
            bench.path("r.toml"),
            format!(
                "combine = '{rule}'\n[[member]]\nvector = {{ learner.{learner} = {{ {settings} }}, features = {features} }}"
            ),
        )?;
        let [ours, theirs] = bench.time([
            &format!("gramlet train train.txt --recipe {recipe} -o ours.gram --threads 1\ngramlet classify ours.gram test.word --format lines --threads 1 >ours.tsv"),
            &format!("OMP_NUM_THREADS=1 {PYTHON}/scikit.py {learner} {longest} >theirs.txt"),
        ])?;
        let our_rows = fs::read_to_string(bench.path("ours.tsv"))?;
        let their_rows = fs::read_to_string(bench.path("theirs.txt"))?;
        let (our_labels, their_labels): (Vec<_>, Vec<_>) =
            our_rows.lines().skip(1).filter_map(|row| row.split('\t').nth(1)).zip(their_rows.lines()).unzip();
        let agreement = 100.0 * our_labels.iter().zip(&their_labels).filter(|(a, b)| a == b).count() as f64
            / our_labels.len() as f64;
        let check = format!(
            "accuracy {:.1} / {:.1}; {agreement:.1}% of labels agree",
            accuracy(our_labels)?,
            accuracy(their_labels)?
        );
        report(&format!("{learner}, {name}; scikit-learn"), ours, theirs, &check);
    }
    Ok(())
}

/// One epoch. Our time is that of the whole command, and the peer's that of its loop alone.
fn compare_network(bench: &Bench, name: &str, network: &str) -> Result<()> {
    let member = format!("neural = {{ network = '{network}', training.most-epochs = 1 }}");
    fs::write(bench.path("r.toml"), format!("combine = 'scale'\n[[member]]\n{member}"))?;
    let threads = rayon::current_num_threads();
    let [ours] = bench.time(["gramlet train train.txt --recipe r.toml -o ours.gram"])?;
    let peer =
        |table| anyhow::Ok(bench.run(&format!("{PYTHON}/networks.py {network} {threads} {table}"))?.trim().parse()?);
    let (dense, sparse): (f64, f64) = (peer("dense")?, peer("sparse")?);
    let check = format!("{dense:.1} s with a dense table, {sparse:.1} s with a sparse one");
    report(&format!("{network}, {name}; PyTorch"), ours, Measure::of_seconds(dense.min(sparse)), &check);
    Ok(())
}

/// Our time includes reading the vectors, and the peer's is that of `fit` alone.
pub fn compare_clustering(bench: &Bench) -> Result<()> {
    let printed = bench.run(&format!("{PYTHON}/scikit.py cluster 200000 300 2000"))?;
    let (seconds, inertia) = printed.trim().split_once(' ').context("the peer prints two numbers")?;
    let [ours] = bench.time(["gramlet cluster points.vec -k 2000 -o clusters.tsv 2>note"])?;
    let note = fs::read_to_string(bench.path("note"))?;
    let check =
        format!("inertia {} / {:.1}", note.trim().rsplit(' ').next().unwrap_or_default(), inertia.parse::<f64>()?);
    report(
        "200,000 vectors of 300 into 2,000 clusters; MiniBatchKMeans",
        ours,
        Measure::of_seconds(seconds.parse()?),
        &check,
    );
    Ok(())
}
