//! Seeded k-means on dense points: greedy k-means++ on a sample, a pass of mini-batches (Sculley
//! 2010), then as many of Lloyd's iterations as the size of the problem allows.

use rayon::prelude::*;

/// Points per task. Fixed, so that rounding does not depend on the number of threads.
const BLOCK: usize = 256;
const MINI_BATCH: usize = 16 * BLOCK;
/// k-means++ holds the distances between all points of its sample.
const MAX_SAMPLED: usize = 6000;
/// Lloyd's iterations beyond the first stop when they have taken this many multiplications.
const LLOYD_BUDGET: f64 = 1e11;
const MAX_ITERATIONS: usize = 50;

pub struct Clustering {
    /// By point.
    pub clusters: Vec<u32>,
    /// The sum of squared distances from the points to the means of their clusters.
    pub inertia: f64,
}

fn squared_length(point: &[f32]) -> f32 {
    point.iter().map(|value| value * value).sum()
}

/// Overwrites `products` with the dot product of each point of `a` and each of `b`.
fn dot_products(a: &[f32], b: &[f32], dimensions: usize, products: &mut [f32]) {
    let rows = a.len() / dimensions;
    let columns = b.len() / dimensions;
    let stride = dimensions as isize;
    assert!(products.len() >= rows * columns);
    // SAFETY: with these strides, the call stays within `rows` points of `a`, `columns` points of
    // `b`, and `rows * columns` products.
    unsafe {
        matrixmultiply::sgemm(
            rows,
            dimensions,
            columns,
            1.0,
            a.as_ptr(),
            stride,
            1,
            b.as_ptr(),
            1,
            stride,
            0.0,
            products.as_mut_ptr(),
            columns as isize,
            1,
        )
    }
}

fn nearest(points: &[f32], centres: &[f32], dimensions: usize) -> Vec<u32> {
    let half_lengths: Vec<_> = centres.chunks(dimensions).map(|centre| squared_length(centre) / 2.0).collect();
    let mut clusters = vec![0; points.len() / dimensions];
    clusters.par_chunks_mut(BLOCK).zip(points.par_chunks(BLOCK * dimensions)).for_each(|(clusters, points)| {
        let mut products = vec![0.0; clusters.len() * half_lengths.len()];
        dot_products(points, centres, dimensions, &mut products);
        for (cluster, products) in clusters.iter_mut().zip(products.chunks(half_lengths.len())) {
            let mut least = f32::INFINITY;
            for (centre, (half, product)) in (0..).zip(half_lengths.iter().zip(products)) {
                if half - product < least {
                    least = half - product;
                    *cluster = centre;
                }
            }
        }
    });
    clusters
}

/// The chosen points, end to end.
fn gather(points: &[f32], dimensions: usize, chosen: &[usize]) -> Vec<f32> {
    let mut gathered = Vec::with_capacity(chosen.len() * dimensions);
    for point in chosen {
        gathered.extend_from_slice(&points[point * dimensions..][..dimensions]);
    }
    gathered
}

/// Picks centres among `sample`, each the best of a few drawn by squared distance.
fn kmeans_plus_plus(sample: &[f32], dimensions: usize, k: usize, random: &mut fastrand::Rng) -> Vec<f32> {
    let lengths: Vec<_> = sample.chunks(dimensions).map(squared_length).collect();
    let count = lengths.len();
    let mut distances = vec![0.0; lengths.len().pow(2)];
    distances
        .par_chunks_mut(BLOCK * count)
        .zip(sample.par_chunks(BLOCK * dimensions))
        .for_each(|(products, points)| dot_products(points, sample, dimensions, products));
    for (row, own) in distances.chunks_mut(count).zip(&lengths) {
        for (product, other) in row.iter_mut().zip(&lengths) {
            *product = (own + other - 2.0 * *product).max(0.0);
        }
    }
    let row = |point: usize| &distances[point * count..][..count];
    let mut chosen = vec![0];
    let mut closest = row(0).to_vec();
    let mut cumulative = vec![0.0; count];
    while chosen.len() < k {
        let mut total = 0.0;
        for (sum, &distance) in cumulative.iter_mut().zip(&closest) {
            total += f64::from(distance);
            *sum = total;
        }
        let draws = (0..2 + k.ilog2()).map(|_| random.f64() * total);
        let candidates = draws.map(|target| cumulative.partition_point(|&sum| sum <= target).min(count - 1));
        let cost = |point: usize| (row(point).iter().zip(&closest).map(|(a, b)| a.min(*b)).sum::<f32>(), point);
        let (_, best) = candidates.map(cost).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are draws");
        for (closest, distance) in closest.iter_mut().zip(row(best)) {
            *closest = closest.min(*distance);
        }
        chosen.push(best);
    }
    gather(sample, dimensions, &chosen)
}

/// Moves each point's centre to the running mean of the `counts` points that it has had.
fn update_centres(points: &[f32], clusters: &[u32], dimensions: usize, centres: &mut [f32], counts: &mut [f32]) {
    for (point, &cluster) in points.chunks(dimensions).zip(clusters) {
        counts[cluster as usize] += 1.0;
        let rate = counts[cluster as usize].recip();
        for (centre, value) in centres[cluster as usize * dimensions..].iter_mut().zip(point) {
            *centre += rate * (value - *centre);
        }
    }
}

/// `k` must be from 1 to the number of points.
pub fn cluster(points: &[f32], dimensions: usize, k: usize, seed: u64) -> Clustering {
    let count = points.len() / dimensions;
    let mut random = fastrand::Rng::with_seed(seed);
    let mut order = Vec::from_iter(0..count);
    super::shuffle(&mut order, &mut random);
    let sampled = count.min(MAX_SAMPLED).min(20 * k);
    let mut centres = if 2 * k <= MAX_SAMPLED {
        kmeans_plus_plus(&gather(points, dimensions, &order[..sampled]), dimensions, k, &mut random)
    } else {
        gather(points, dimensions, &order[..k])
    };

    let mut counts = vec![1.0; k];
    for chosen in order.chunks(MINI_BATCH) {
        let batch = gather(points, dimensions, chosen);
        let clusters = nearest(&batch, &centres, dimensions);
        update_centres(&batch, &clusters, dimensions, &mut centres, &mut counts);
    }
    let affordable_iterations = (LLOYD_BUDGET / (points.len() as f64 * k as f64)) as usize;
    let mut clusters = Vec::new();
    for _ in 0..affordable_iterations.clamp(1, MAX_ITERATIONS) {
        let reassigned = nearest(points, &centres, dimensions);
        if reassigned == clusters {
            break;
        }
        clusters = reassigned;
        update_centres(points, &clusters, dimensions, &mut centres, &mut vec![0.0; k]);
    }
    let distance = |(point, &cluster): (&[f32], &u32)| {
        point.iter().zip(&centres[cluster as usize * dimensions..]).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>()
    };
    Clustering { inertia: points.chunks(dimensions).zip(&clusters).map(distance).sum(), clusters }
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_well_separated_groups() {
        let points: Vec<f32> =
            (0..600).flat_map(|point| [(point % 6) as f32 * 10.0, if point % 12 < 6 { -1.0 } else { 1.0 }]).collect();
        let found = super::cluster(&points, 2, 6, 1);
        assert!(found.clusters.iter().enumerate().all(|(point, &cluster)| cluster == found.clusters[point % 6]));
        assert!((found.inertia - 600.0).abs() < 1e-2, "{}", found.inertia);
    }
}
