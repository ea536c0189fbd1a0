//! Matrices on burn's CPU backend, with or without its automatic differentiation.

use std::sync::{Arc, Mutex};

use burn_autodiff::Autodiff;
use burn_autodiff::checkpoint::base::Checkpointer;
use burn_autodiff::checkpoint::strategy::NoCheckpointing;
use burn_autodiff::grads::Gradients;
use burn_autodiff::ops::{Backward, Ops, OpsKind};
use burn_backend::ops::FloatTensorOps;
use burn_backend::tensor::FloatTensor;
use burn_backend::{AutodiffBackend, Backend, TensorData, TensorMetadata};
use burn_flex::{Flex, FlexTensor};

/// Products in scoring always have so many rows, which is two of the kernel's tiles.
const BLOCK_ROWS: usize = 12;

/// The backend that records what it does, for the gradient.
pub type Tracing = Autodiff<Flex>;
/// A matrix outside any graph.
pub type Plain = Matrix<Flex>;
/// From the gradient of an operation's result to those of its inputs.
type Derivative<const N: usize> = Box<dyn FnOnce(&[f32]) -> [Plain; N] + Send>;

/// A backend that takes operations of our own.
pub trait Engine: Backend {
    /// Whether a row of a product must not depend on the other rows, down to its rounding.
    const KEEPS_ROWS_APART: bool;

    fn lift(plain: FlexTensor) -> FloatTensor<Self>;
    fn lower(tensor: &FloatTensor<Self>) -> &FlexTensor;
    fn record<const N: usize>(inputs: [&Matrix<Self>; N], result: Plain, derivative: Derivative<N>) -> Matrix<Self>;
}

impl Engine for Flex {
    const KEEPS_ROWS_APART: bool = true;

    fn lift(plain: FlexTensor) -> FlexTensor {
        plain
    }

    fn lower(tensor: &FlexTensor) -> &FlexTensor {
        tensor
    }

    fn record<const N: usize>(_: [&Plain; N], result: Plain, _: Derivative<N>) -> Plain {
        result
    }
}

#[derive(Debug)]
struct CustomOp;

/// burn wants a state that can be cloned, though it runs each step once.
#[derive(Clone)]
struct Saved<const N: usize>(Arc<Mutex<Option<Derivative<N>>>>);

impl<const N: usize> std::fmt::Debug for Saved<N> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("a derivative")
    }
}

impl<const N: usize> Backward<Flex, N> for CustomOp {
    type State = Saved<N>;

    fn backward(self, step: Ops<Saved<N>, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let result = Matrix::<Flex>(gradients.consume::<Flex>(&step.node)).plain();
        let derivative = crate::parallel::lock(&step.state.0).take().expect("a step runs once");
        for (parent, gradient) in step.parents.into_iter().zip(derivative(result.values())) {
            if let Some(parent) = parent {
                gradients.register::<Flex>(parent.id, gradient.0);
            }
        }
    }
}

impl Engine for Tracing {
    const KEEPS_ROWS_APART: bool = false;

    fn lift(plain: FlexTensor) -> FloatTensor<Self> {
        Self::from_inner(plain)
    }

    fn lower(tensor: &FloatTensor<Self>) -> &FlexTensor {
        tensor.primitive()
    }

    fn record<const N: usize>(inputs: [&Matrix<Self>; N], result: Plain, derivative: Derivative<N>) -> Matrix<Self> {
        Matrix(
            match CustomOp.prepare::<NoCheckpointing>(inputs.map(|input| input.0.node())).compute_bound().stateful() {
                OpsKind::Tracked(step) => step.finish(Saved(Arc::new(Some(derivative).into())), result.0),
                OpsKind::UnTracked(step) => step.finish(result.0),
            },
        )
    }
}

/// Clones share their values.
#[derive(Clone)]
pub struct Matrix<E: Engine>(FloatTensor<E>);

impl<E: Engine> Matrix<E> {
    /// From its rows, end to end.
    pub fn new(values: Vec<f32>, columns: usize) -> Self {
        let shape = [values.len() / columns, columns];
        Self(E::lift(FlexTensor::from_data(TensorData::new(values, shape))))
    }

    pub fn rows(&self) -> usize {
        self.0.shape()[0]
    }

    pub fn columns(&self) -> usize {
        self.0.shape()[1]
    }

    /// The same values outside the graph, laid out row by row.
    pub fn plain(&self) -> Plain {
        Matrix(E::lower(&self.0).to_contiguous())
    }

    /// The result of an operation on `inputs` that burn lacks, or is slow at.
    pub fn computed<const N: usize>(
        inputs: [&Self; N],
        result: Plain,
        derivative: impl FnOnce(&[f32]) -> [Plain; N] + Send + 'static,
    ) -> Self {
        E::record(inputs, result, Box::new(derivative))
    }

    /// The matrix product.
    pub fn dot(&self, other: &Self) -> Self {
        if E::KEEPS_ROWS_APART {
            Self(E::lift(self.plain().dot_in_blocks(&other.plain()).0))
        } else {
            Self(E::float_matmul(self.0.clone(), other.0.clone()))
        }
    }

    /// `other` has the same shape, or a single row.
    pub fn plus(self, other: &Self) -> Self {
        Self(E::float_add(self.0, other.0.clone()))
    }

    /// Element by element.
    pub fn times(self, other: &Self) -> Self {
        Self(E::float_mul(self.0, other.0.clone()))
    }

    pub fn row_sums(self) -> Self {
        self.dot(&Self::new(vec![1.0; self.columns()], 1))
    }

    pub fn relu(self) -> Self {
        Self(E::relu(self.0))
    }

    /// The same values in rows of another length.
    pub fn reshaped(self, columns: usize) -> Self {
        let shape = [self.rows() * self.columns() / columns, columns];
        Self(E::float_reshape(self.0, shape.into()))
    }

    pub fn side_by_side(parts: impl IntoIterator<Item = Self>) -> Self {
        Self(E::float_cat(parts.into_iter().map(|part| part.0).collect(), 1))
    }
}

impl Plain {
    /// Only for what [`new`](Self::new), [`plain`](Self::plain) and the products return.
    pub fn values(&self) -> &[f32] {
        self.0.as_slice().expect("the matrix is laid out row by row")
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        self.0.storage_mut()
    }

    pub fn dot_at_once(&self, other: &Self) -> Self {
        Self(Flex::float_matmul(self.0.clone(), other.0.clone()))
    }

    /// The shape of a product decides how it is rounded, so this one always has the same.
    pub fn dot_in_blocks(&self, other: &Self) -> Self {
        let columns = self.columns();
        let mut products = Vec::with_capacity((self.rows() + BLOCK_ROWS) * other.columns());
        for rows in self.values().chunks(BLOCK_ROWS * columns) {
            let mut block = vec![0.0; BLOCK_ROWS * columns];
            block[..rows.len()].copy_from_slice(rows);
            products.extend_from_slice(Self::new(block, columns).dot_at_once(other).values());
        }
        products.truncate(self.rows() * other.columns());
        Self::new(products, other.columns())
    }

    pub fn transposed(&self) -> Self {
        Self(Flex::float_transpose(self.0.clone()))
    }

    pub fn constant(&self) -> Matrix<Tracing> {
        Matrix(Tracing::lift(self.0.clone()))
    }

    /// The start of a graph, whose gradient is wanted.
    pub fn variable(&self) -> Matrix<Tracing> {
        Matrix(self.constant().0.require_grad())
    }
}

impl Matrix<Tracing> {
    /// The gradient of the sum of all elements, for each variable.
    pub fn gradients<'a>(self, variables: impl IntoIterator<Item = &'a Self>) -> Vec<Plain> {
        let mut all = Tracing::backward(self.0);
        let gradient = |variable: &Self| variable.0.grad_remove(&mut all).expect("every variable is used");
        variables.into_iter().map(gradient).map(|gradient| Matrix::<Flex>(gradient).plain()).collect()
    }
}

/// The seventh convergent of Lambert's continued fraction. It is within 1e-4, and vectorises.
#[inline(always)]
pub fn tanh(value: f32) -> f32 {
    let value = value.clamp(-4.97, 4.97);
    let square = value * value;
    value * (135135.0 + square * (17325.0 + square * (378.0 + square)))
        / (135135.0 + square * (62370.0 + square * (3150.0 + square * 28.0)))
}
