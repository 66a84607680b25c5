//! Changes the order or the type of an array's elements, on every core.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail};
use isokern::ndarray::{ArrayD, ArrayRefD};
use isokern::reduce::{Number, Numeric};
use isokern::{Element, Item};
use rayon::prelude::*;

/// The items of one task: enough to outweigh handing it to a thread.
const BLOCK: usize = 1 << 16;

/// Makes `len` items. `each` fills one block of them, given the index of its first.
pub fn fill<U: Item>(len: usize, each: &(dyn Fn(usize, &mut [U]) + Sync)) -> Result<Vec<U>> {
    let mut items = isokern::zeroed(len)?;
    let blocks = items.par_chunks_mut(BLOCK).enumerate();
    blocks.for_each(|(index, block)| each(index * BLOCK, block));
    Ok(items)
}

/// An array's elements in row-major order, copied only if they are not.
pub fn row_major<T: Element>(array: &ArrayRefD<T>) -> Result<Cow<'_, [T]>> {
    Ok(match array.as_slice() {
        Some(elements) => elements.into(),
        None => copy(array)?.into_raw_vec_and_offset().0.into(),
    })
}

/// A row-major copy.
pub fn copy<T: Element>(array: &ArrayRefD<T>) -> Result<ArrayD<T>> {
    Ok(isokern::cpu().upload(array)?.into_array()?)
}

/// Applies a function to each element.
pub fn map<T: Element, U: Item>(
    array: &ArrayRefD<T>,
    function: impl Fn(T) -> U + Sync,
) -> Result<ArrayD<U>> {
    let elements = row_major(array)?;
    let mapped = fill(elements.len(), &|start, block| {
        for (to, &from) in block.iter_mut().zip(&elements[start..]) {
            *to = function(from);
        }
    })?;
    Ok(ArrayD::from_shape_vec(array.shape(), mapped)?)
}

/// Rounds each element to the nearest value of the float type `U`.
pub fn rounded<T: Numeric, U: Numeric>(array: &ArrayRefD<T>) -> Result<ArrayD<U>> {
    map(array, |element| U::from_number(element.into()))
}

/// Converts to `U`, an integer type of up to 32 bits, if that changes no value. If it does, the
/// error gives the `rule` and the first element that breaks it.
pub fn exactly<T: Numeric, U: Numeric>(array: &ArrayRefD<T>, rule: &str) -> Result<ArrayD<U>> {
    let narrow = |element: T| U::from_number(element.into());
    let fits = |element: T| real(narrow(element)) == real(element);
    let (elements, first_misfit) = (row_major(array)?, AtomicUsize::new(usize::MAX));
    let narrowed = fill(elements.len(), &|start, block| {
        if start > first_misfit.load(Relaxed) {
            return;
        }
        let (from, mut all_fit) = (&elements[start..], true);
        for (to, &from) in block.iter_mut().zip(from) {
            *to = narrow(from);
            all_fit &= fits(from);
        }
        if !all_fit && let Some(index) = from.iter().position(|&element| !fits(element)) {
            first_misfit.fetch_min(start + index, Relaxed);
        }
    })?;
    let index = first_misfit.into_inner();
    if let Some(value) = elements.get(index) {
        let width = array.shape().last().unwrap_or(&1);
        let (y, x) = (index / width, index % width);
        bail!("{rule}, but row {y}, column {x} is {value}");
    }
    Ok(ArrayD::from_shape_vec(array.shape(), narrowed)?)
}

/// The nearest `f64`.
pub fn real(element: impl Into<Number>) -> f64 {
    element.into().to_f64()
}
