//! A recurrent layer as one operation. Built of burn's own, it spends most of its time between steps.

use std::ops::Range;

use itertools::izip;

use super::tensor::{Engine, Matrix, Plain, tanh};
use crate::cpu::with_avx2;
use crate::learn::add_scaled;

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Elman,
    /// Its gates are in the order input, forget, candidate, output.
    Lstm,
}

#[inline(always)]
fn sigmoid(value: f32) -> f32 {
    0.5 + 0.5 * tanh(0.5 * value)
}

fn quarters(gates: &mut [f32]) -> [&mut [f32]; 4] {
    let mut quarters = gates.chunks_mut(gates.len() / 4);
    std::array::from_fn(|_| quarters.next().expect("there are four gates"))
}

impl Cell {
    pub fn gates(self) -> usize {
        if self == Self::Lstm { 4 } else { 1 }
    }

    /// Activates `gates` in place, and moves `memory` on by one step.
    #[inline(always)]
    fn forward(self, gates: &mut [f32], memory: &mut [f32], state: &mut [f32]) {
        if self == Self::Elman {
            for gate in gates.iter_mut() {
                *gate = tanh(*gate);
            }
            state.copy_from_slice(gates);
            return;
        }
        let [input, forget, candidate, output] = quarters(gates);
        // The forget gate starts ajar, or the start of a text is gone before anything is learned from it.
        for (gates, bias) in [(&mut *input, 0.0), (&mut *forget, 1.0), (&mut *output, 0.0)] {
            for gate in gates.iter_mut() {
                *gate = sigmoid(*gate + bias);
            }
        }
        for gate in candidate.iter_mut() {
            *gate = tanh(*gate);
        }
        for (memory, state, input, forget, candidate, output) in izip!(memory, state, input, forget, candidate, output)
        {
            *memory = *forget * *memory + *input * *candidate;
            *state = *output * tanh(*memory);
        }
    }

    /// Turns the activated `gates` into their gradients, and moves `by_memory` back by one step.
    #[inline(always)]
    fn backward(self, gates: &mut [f32], memory_before: &[f32], by_state: &[f32], by_memory: &mut [f32]) {
        if self == Self::Elman {
            for (gate, by_state) in gates.iter_mut().zip(by_state) {
                *gate = by_state * (1.0 - *gate * *gate);
            }
            return;
        }
        let [inputs, forgets, candidates, outputs] = quarters(gates);
        for (by_input, by_forget, by_candidate, by_output, before, by_state, by_memory) in
            izip!(inputs, forgets, candidates, outputs, memory_before, by_state, by_memory)
        {
            let input = *by_input;
            let forget = *by_forget;
            let candidate = *by_candidate;
            let output = *by_output;
            let shown = tanh(forget * before + input * candidate);
            let slope = *by_memory + by_state * output * (1.0 - shown * shown);
            *by_input = slope * candidate * input * (1.0 - input);
            *by_forget = slope * before * forget * (1.0 - forget);
            *by_candidate = slope * input * (1.0 - candidate * candidate);
            *by_output = by_state * shown * output * (1.0 - output);
            *by_memory = slope * forget;
        }
    }

    /// The state at each position. `inputs` has the gates' input for each distinct symbol, and
    /// `symbols` its row for each position. The longest span comes first.
    pub fn run<E: Engine>(
        self,
        inputs: &Matrix<E>,
        weights: &Matrix<E>,
        symbols: &[usize],
        spans: &[Range<usize>],
        is_reversed: bool,
    ) -> Matrix<E> {
        let hidden = weights.rows();
        let width = weights.columns();
        let distinct = inputs.rows();
        // For each step, the position that each unfinished sequence is at.
        let step = |time: usize| -> Vec<usize> {
            let running = spans.iter().take_while(|span| time < span.len());
            running.map(|span| if is_reversed { span.end - 1 - time } else { span.start + time }).collect()
        };
        let steps = Vec::from_iter((0..spans[0].len()).map(step));
        let symbols = symbols.to_vec();
        let table = inputs.plain();
        let recurrent = weights.plain();
        let mut result = vec![0.0; symbols.len() * hidden];
        let mut memory = vec![0.0; spans.len() * hidden];
        let mut state = memory.clone();
        // Step after step: the gates, and what each step started from.
        let mut all_gates = Vec::with_capacity(symbols.len() * width);
        let mut memories = Vec::with_capacity(symbols.len() * hidden);
        let mut states = Vec::with_capacity(symbols.len() * hidden);
        let dot = if E::KEEPS_ROWS_APART { Plain::dot_in_blocks } else { Plain::dot_at_once };
        for positions in &steps {
            let running = ..positions.len() * hidden;
            memories.extend_from_slice(&memory[running]);
            states.extend_from_slice(&state[running]);
            let mut gates = if all_gates.is_empty() {
                Plain::new(vec![0.0; positions.len() * width], width)
            } else {
                dot(&Plain::new(state[running].to_vec(), hidden), &recurrent)
            };
            for (&position, gates, memory, state) in izip!(
                positions,
                gates.values_mut().chunks_mut(width),
                memory.chunks_mut(hidden),
                state.chunks_mut(hidden)
            ) {
                add_scaled(gates, 1.0, &table.values()[symbols[position] * width..]);
                with_avx2(
                    #[inline(always)]
                    || self.forward(gates, memory, state),
                );
                result[position * hidden..][..hidden].copy_from_slice(state);
            }
            all_gates.extend_from_slice(gates.values());
        }
        let states = Plain::new(states, hidden);

        Matrix::computed([inputs, weights], Plain::new(result, hidden), move |gradient| {
            // Laid out anew, because a product with few rows is five times as slow on a transposed view.
            let backwards = recurrent.transposed().plain();
            let mut by_gates = all_gates;
            let mut by_inputs = vec![0.0; distinct * width];
            let mut by_memory = vec![0.0; steps[0].len() * hidden];
            let mut by_state = by_memory.clone();
            let mut start = symbols.len();
            for positions in steps.iter().rev() {
                start -= positions.len();
                let by_gates = &mut by_gates[start * width..][..positions.len() * width];
                for (&position, gates, before, by_state, by_memory) in izip!(
                    positions,
                    by_gates.chunks_mut(width),
                    memories[start * hidden..].chunks(hidden),
                    by_state.chunks_mut(hidden),
                    by_memory.chunks_mut(hidden)
                ) {
                    add_scaled(by_state, 1.0, &gradient[position * hidden..]);
                    with_avx2(
                        #[inline(always)]
                        || self.backward(gates, before, by_state, by_memory),
                    );
                    add_scaled(&mut by_inputs[symbols[position] * width..], 1.0, gates);
                }
                if start > 0 {
                    let earlier = Plain::new(by_gates.to_vec(), width).dot_at_once(&backwards);
                    by_state[..earlier.values().len()].copy_from_slice(earlier.values());
                }
            }
            [Plain::new(by_inputs, width), states.transposed().dot_at_once(&Plain::new(by_gates, width))]
        })
    }
}
