//! Explaining a whole corpus in parallel, in flat memory.

use std::io::{self, BufWriter, Write};

use itertools::Itertools;

use super::Explainer;
use crate::classify::Predictor;
use crate::corpus::{Batch, Batches};
use crate::error::Result;
use crate::parallel;

/// The output of a job waits in memory for its turn, so a job is cut off at about this much.
const JOB_BYTES: usize = 2 << 20;

impl Predictor<'_> {
    /// Explains each document on the threads of the current rayon pool, and sends what `write` makes of its id and
    /// its explainer to `out`, in input order. `expansion` is about how many bytes `write` makes of a byte of text.
    ///
    /// Short documents are explained in parallel. A long one waits for its turn, and is then written as it is
    /// explained, so that its output is never held in memory.
    pub fn explain_corpus(
        &mut self,
        corpus: impl Batches,
        expansion: usize,
        write: impl Fn(&str, Explainer, &mut dyn Write) -> io::Result<()> + Sync,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        let file = self.classifier.file();
        let max_text = JOB_BYTES / expansion.max(1);
        let run = |predictor: &mut Predictor, job: &Job, out: &mut dyn Write| {
            job.documents.iter().try_for_each(|(id, text)| write(id, predictor.explainer(text), out))
        };
        let mut predictors = parallel::per_thread(|| self.for_another_thread());
        parallel::in_order(
            corpus.map_ok(|batch| Job::cut(&batch, max_text)).flatten_ok(),
            &mut predictors,
            |predictor, job| {
                if job.size > max_text {
                    return Ok(Done::Postponed(job));
                }
                let mut bytes = Vec::new();
                run(predictor, &job, &mut bytes)?;
                Ok(Done::Written(bytes))
            },
            |done| match done {
                Done::Written(bytes) => {
                    file.check()?;
                    Ok(out.write_all(&bytes)?)
                }
                Done::Postponed(job) => {
                    let mut out = BufWriter::with_capacity(1 << 16, &mut *out);
                    run(self, &job, &mut out)?;
                    file.check()?;
                    Ok(out.flush()?)
                }
            },
        )
    }
}

/// Some consecutive documents, each with its id.
#[derive(Default)]
struct Job {
    documents: Vec<(String, Vec<u8>)>,
    size: usize,
}

enum Done {
    Written(Vec<u8>),
    Postponed(Job),
}

impl Job {
    /// Jobs of at most this size, but for a larger document, which is a job by itself.
    fn cut(batch: &Batch, max_size: usize) -> Vec<Self> {
        // Even an empty document has a row or a heading.
        const OVERHEAD: usize = 8;
        let mut jobs: Vec<Self> = Vec::new();
        for document in batch.documents() {
            let size = document.text.len() + OVERHEAD;
            if jobs.last().is_none_or(|job| job.size + size > max_size) {
                jobs.push(Self::default());
            }
            let job = jobs.last_mut().expect("there is a job");
            job.documents.push((batch.id(&document).to_string(), document.text.into()));
            job.size += size;
        }
        jobs
    }
}
