//! Limited-memory BFGS with a backtracking line search (Nocedal and Wright, chapter 7).

use std::collections::VecDeque;

use super::add_scaled;

const MEMORY: usize = 8;
/// The share of the predicted decrease that a step must achieve.
const SUFFICIENT_DECREASE: f64 = 1e-4;
const MAX_HALVINGS: usize = 40;

/// When to stop.
#[derive(Clone, Copy)]
pub struct Stop {
    pub iterations: usize,
    /// The relative decrease below which a step is the last.
    pub tolerance: f64,
}

/// A past step, with what it showed of the curvature.
struct Update {
    step: Vec<f64>,
    /// The change in the gradient over the step.
    change: Vec<f64>,
    /// The dot product of the two.
    curvature: f64,
}

fn difference(new: &[f64], old: &[f64]) -> Vec<f64> {
    new.iter().zip(old).map(|(new, old)| new - old).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Minimises `objective`, which returns its value at a point and overwrites the gradient.
pub fn minimise(mut point: Vec<f64>, stop: Stop, mut objective: impl FnMut(&[f64], &mut [f64]) -> f64) -> Vec<f64> {
    let mut gradient = vec![0.0; point.len()];
    let mut value = objective(&point, &mut gradient);
    let mut history = VecDeque::new();
    for _ in 0..stop.iterations {
        let direction = descent_direction(&gradient, &history);
        let slope = dot(&direction, &gradient);
        if slope.is_nan() || slope >= 0.0 {
            break;
        }
        let mut next = point.clone();
        let mut next_gradient = gradient.clone();
        let mut next_value;
        let mut length = 1.0;
        let mut halvings = 0;
        loop {
            next.copy_from_slice(&point);
            add_scaled(&mut next, length, &direction);
            next_value = objective(&next, &mut next_gradient);
            if next_value <= value + SUFFICIENT_DECREASE * length * slope {
                break;
            }
            length /= 2.0;
            halvings += 1;
            if halvings == MAX_HALVINGS {
                return point;
            }
        }
        let step = difference(&next, &point);
        let change = difference(&next_gradient, &gradient);
        let curvature = dot(&step, &change);
        if curvature > 0.0 {
            history.truncate(MEMORY - 1);
            history.push_front(Update { step, change, curvature });
        }
        let converged = value - next_value <= stop.tolerance * value.abs();
        point = next;
        gradient = next_gradient;
        value = next_value;
        if converged {
            break;
        }
    }
    point
}

/// The two-loop recursion, over a history with the newest step first.
fn descent_direction(gradient: &[f64], history: &VecDeque<Update>) -> Vec<f64> {
    let mut direction: Vec<_> = gradient.iter().map(|slope| -slope).collect();
    let mut shares = Vec::new();
    for Update { step, change, curvature } in history {
        let share = dot(step, &direction) / curvature;
        add_scaled(&mut direction, -share, change);
        shares.push(share);
    }
    let scale = match history.front() {
        Some(newest) => newest.curvature / dot(&newest.change, &newest.change),
        None => 1.0 / dot(gradient, gradient).sqrt(),
    };
    for component in direction.iter_mut() {
        *component *= scale;
    }
    for (Update { step, change, curvature }, share) in history.iter().zip(shares).rev() {
        let correction = share - dot(change, &direction) / curvature;
        add_scaled(&mut direction, correction, step);
    }
    direction
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_bottom_of_a_narrow_valley() {
        let found = minimise(vec![0.0, 0.0], Stop { iterations: 200, tolerance: 1e-14 }, |point, gradient| {
            let across = point[0] - point[1] - 1.0;
            let along = point[0] + point[1] - 5.0;
            gradient.copy_from_slice(&[200.0 * across + 2.0 * along, -200.0 * across + 2.0 * along]);
            100.0 * across * across + along * along
        });
        assert!((found[0] - 3.0).abs() < 1e-5 && (found[1] - 2.0).abs() < 1e-5, "{found:?}");
    }
}
