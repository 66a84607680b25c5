//! What a call produced, and the first place where two such results differ.

use std::fmt::Debug;

use bytemuck::pod_read_unaligned;
use isokern_core::{ElementType, Item, with_element};

use crate::Mismatch;

/// One named result of a call.
pub(super) struct Record {
    pub name: &'static str,
    pub content: Content,
}

pub(super) enum Content {
    Array(Bits),
    /// `Debug` text, which tells any two floats apart unless both are NaN.
    Value(String),
    List(Vec<String>),
}

/// An array without its Rust type, in row-major order.
pub(super) struct Bits {
    pub element: ElementType,
    pub item_size: usize,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Record {
    pub(super) fn first_difference(expected: &[Self], actual: &[Self]) -> Option<Box<Mismatch>> {
        let mut pairs = expected.iter().zip(actual);
        let differing = pairs.find_map(|(expected, actual)| expected.difference(actual));
        differing.or_else(|| unequal("number of results", &expected.len(), &actual.len()))
    }

    fn difference(&self, actual: &Self) -> Option<Box<Mismatch>> {
        let name = self.name;
        match (&self.content, &actual.content) {
            (Content::Array(expected), Content::Array(actual)) => expected.difference(name, actual),
            (Content::Value(expected), Content::Value(actual)) => {
                (expected != actual).then(|| Mismatch::new(name, expected, actual))
            }
            (Content::List(expected), Content::List(actual)) => {
                let index = (0..expected.len().max(actual.len()))
                    .find(|&index| expected.get(index) != actual.get(index))?;
                let [expected, actual] = [expected, actual].map(|list| {
                    list.get(index)
                        .map_or("the end of the list", String::as_str)
                });
                Some(Mismatch::new(name, expected, actual).at(vec![index]))
            }
            _ => Some(Mismatch::new("kind of result", name, actual.name)),
        }
    }
}

impl Bits {
    pub(super) fn of<T: Item>(shape: &[usize], bytes: Vec<u8>) -> Self {
        Self {
            element: T::TYPE,
            item_size: size_of::<T>(),
            shape: shape.to_vec(),
            bytes,
        }
    }

    /// The first element whose bits differ, where any NaN equals any other.
    pub(super) fn difference(&self, name: &str, actual: &Self) -> Option<Box<Mismatch>> {
        if self.shape != actual.shape {
            return unequal(&format!("shape of {name}"), &self.shape, &actual.shape);
        }
        if self.bytes == actual.bytes {
            return None;
        }
        let size = self.element.size();
        let pairs = self.bytes.chunks(size).zip(actual.bytes.chunks(size));
        let (index, (expected, actual)) = pairs.enumerate().find(|(_, (expected, actual))| {
            expected != actual && !(self.is_nan(expected) && self.is_nan(actual))
        })?;
        let mismatch = Mismatch::new(name, self.show(expected), self.show(actual));
        Some(mismatch.at(self.coordinate(index)))
    }

    fn is_nan(&self, bytes: &[u8]) -> bool {
        with_element!(self.element, T in [F16, F32, F64] => pod_read_unaligned::<T>(bytes).is_nan(), else false)
    }

    fn show(&self, bytes: &[u8]) -> String {
        let value =
            with_element!(self.element, T => format!("{:?}", pod_read_unaligned::<T>(bytes)));
        let hex: String = bytes
            .iter()
            .rev()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        format!("{value} (0x{hex})")
    }

    /// The place of the `index`th number. Items that are vectors add an axis.
    fn coordinate(&self, mut index: usize) -> Vec<usize> {
        let lanes = self.item_size / self.element.size();
        let mut coordinate = self.shape.clone();
        coordinate.extend((lanes > 1).then_some(lanes));
        for axis in coordinate.iter_mut().rev() {
            (index, *axis) = (index / *axis, index % *axis);
        }
        coordinate
    }
}

fn unequal<T: Debug + PartialEq>(subject: &str, expected: &T, actual: &T) -> Option<Box<Mismatch>> {
    (expected != actual)
        .then(|| Mismatch::new(subject, format!("{expected:?}"), format!("{actual:?}")))
}
