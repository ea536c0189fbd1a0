//! Adam (Kingma and Ba 2015), for any stretch of weights at a time.

use itertools::izip;

use super::Schedule;

const DECAYS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// Added to every gradient. Without it, idle moments decay into subnormal numbers, which are slow.
const FLOOR: f32 = 1e-15;

/// The running means of the gradient and of its square.
pub struct Moments {
    means: Vec<f32>,
    squares: Vec<f32>,
}

/// The constants of one step.
#[derive(Clone, Copy)]
pub struct Step {
    rate: f32,
    epsilon: f32,
    clip: f32,
}

impl Step {
    /// Steps count from 1.
    pub fn new(schedule: &Schedule, number: usize) -> Self {
        let [first, second] = DECAYS.map(|decay| 1.0 - decay.powi(number.min(1 << 20) as i32));
        Self {
            rate: schedule.learning_rate * second.sqrt() / first,
            epsilon: EPSILON * second.sqrt(),
            clip: schedule.clip,
        }
    }
}

impl Moments {
    pub fn new(length: usize) -> Self {
        Self { means: vec![0.0; length], squares: vec![0.0; length] }
    }

    /// Moves the weights from `start` on, as far as the gradient goes.
    pub fn update(&mut self, step: Step, weights: &mut [f32], start: usize, gradient: impl Iterator<Item = f32>) {
        let Self { means, squares } = self;
        crate::cpu::with_avx2(
            #[inline(always)]
            || {
                for (weight, mean, square, gradient) in
                    izip!(&mut weights[start..], &mut means[start..], &mut squares[start..], gradient)
                {
                    let gradient = gradient.clamp(-step.clip, step.clip) + FLOOR;
                    *mean += (1.0 - DECAYS[0]) * (gradient - *mean);
                    *square += (1.0 - DECAYS[1]) * (gradient * gradient - *square);
                    *weight -= step.rate * *mean / (square.sqrt() + step.epsilon);
                }
            },
        )
    }
}
