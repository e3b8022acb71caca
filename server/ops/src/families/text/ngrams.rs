//! TfIdfVectorizer.

use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Tensor};

use crate::families::keys::{Key, keys, listed};
use crate::{At, Call, Computed, Cx, Inferred, Refusal, Run, code};

fn pool(call: &Call) -> Option<Tensor> {
    ["pool_strings", "pool_int64s"].into_iter().filter_map(|name| listed(call, name)).find(|pool| !pool.is_empty())
}

/// The stretch of the pool that holds the 1-grams, that for the 2-grams, and so on. `None` if they do not fit it.
fn stretches(call: &Call, pool: usize) -> Option<Vec<std::ops::Range<usize>>> {
    let starts = call.ints("ngram_counts")?.iter().map(|&start| usize::try_from(start).ok());
    let bounds: Vec<usize> = starts.chain([Some(pool)]).collect::<Option<_>>()?;
    let stretch =
        |(at, ends): (usize, &[usize])| (ends[1].checked_sub(ends[0])? % (at + 1) == 0).then(|| ends[0]..ends[1]);
    bounds.windows(2).enumerate().map(stretch).collect()
}

/// `[C] -> [features]` or `[N, C] -> [N, features]`
pub(super) fn vectorizer(cx: &mut Cx) -> Inferred {
    let indexes = cx.ints("ngram_indexes")?;
    let features = indexes.iter().max().map_or(Dim::ZERO, |&last| &Dim::from(last) + &Dim::ONE);
    match cx.shape(0) {
        Some([] | [_]) => cx.set_shape(0, vec![features]),
        Some([rows, _]) => cx.set_shape(0, vec![rows.clone(), features]),
        Some(_) => return cx.wrong_rank(0, "1 or 2"),
        None => None,
    };
    let (shortest, longest, skips) =
        (cx.int("min_gram_length")?, cx.int("max_gram_length")?, cx.int("max_skip_count")?);
    if shortest < 1 || longest < shortest || skips < 0 {
        let what = format!("cannot count n-grams of {shortest} to {longest} tokens with up to {skips} skipped");
        return cx.bad_attribute(if skips < 0 { "max_skip_count" } else { "min_gram_length" }, what);
    }
    let Some(pool) = pool(cx) else {
        return cx.fail(code::MISSING_ATTRIBUTE, At::Op, "needs its n-grams in `pool_strings` or `pool_int64s`");
    };
    let Some(stretches) = stretches(cx, pool.len()) else {
        let what = format!("needs `ngram_counts` to cut its pool of {} tokens into whole n-grams", pool.len());
        return cx.bad_attribute("ngram_counts", what);
    };
    let counted = stretches.iter().enumerate().take(longest as usize).filter(|(at, _)| *at as i64 + 1 >= shortest);
    let needed: usize = counted.map(|(at, stretch)| stretch.len() / (at + 1)).sum();
    if indexes.len() < needed || indexes.iter().any(|&index| index < 0) {
        let what = format!("needs a position of 0 or more in `ngram_indexes` for each of its {needed} n-grams");
        return cx.bad_attribute("ngram_indexes", what);
    }
    Some(())
}

pub(super) fn vectorizer_kernel(run: &mut Run) -> Computed {
    let malformed = || Refusal::unsupported("its attributes do not agree");
    let (x, shape, pool) = (run.input(0)?, run.shape(0)?, pool(run).ok_or_else(malformed)?);
    let (tokens, pool) = (keys(x), keys(&pool));
    let stretches = stretches(run, pool.len()).ok_or_else(malformed)?;
    let ngrams = stretches.iter().enumerate().flat_map(|(at, stretch)| pool[stretch.clone()].chunks(at + 1));
    let numbers: FxHashMap<&[Key], usize> = ngrams.zip(0..).collect();
    let size = |name| run.int(name).unwrap_or(0) as usize;
    let lengths = size("min_gram_length")..=size("max_gram_length").min(stretches.len());
    let (indexes, weights) = (run.ints("ngram_indexes").unwrap_or_default(), run.floats("weights").unwrap_or_default());
    let mode = run.string("mode").unwrap_or_default();

    let mut result = vec![0f32; run.allow(&shape)?];
    let (width, features) = (x.shape().last().map_or(1, |&width| width.max(1)), shape[shape.len() - 1].max(1));
    run.allow(&[tokens.len(), size("max_skip_count").min(width) + 1, lengths.clone().count()])?;
    let mut ngram = Vec::new();
    for (row, scores) in tokens.chunks(width).zip(result.chunks_mut(features)) {
        for length in lengths.clone() {
            // Skipping makes no difference to a single token, which counts once.
            let widest = if length == 1 { 1 } else { size("max_skip_count").min(width) + 1 };
            for (step, start) in (1..=widest).flat_map(|step| (0..row.len()).map(move |start| (step, start))) {
                ngram.clear();
                ngram.extend(row[start..].iter().step_by(step).take(length).copied());
                let Some(&number) = numbers.get(&ngram[..]).filter(|_| ngram.len() == length) else { continue };
                let score =
                    indexes.get(number).and_then(|&index| scores.get_mut(index as usize)).ok_or_else(malformed)?;
                let weight = if mode == "TF" { 1.0 } else { weights.get(number).copied().unwrap_or(1.0) };
                *score = if mode == "IDF" { weight } else { *score + weight };
            }
        }
    }
    Ok(vec![Tensor::from_f32(DType::Float, &shape, result)])
}
