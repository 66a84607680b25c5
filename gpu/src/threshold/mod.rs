//! The arguments of `pixel_test.cl`.

use bytemuck::bytes_of;
use isokern_core::threshold::PixelTest;
use isokern_core::{ElementType, Input};

use crate::Defines;

enum Rule {
    NotZero,
    Above,
    AboveEach,
    AboveEachF32,
}

/// A test of pixels, as a kernel takes it.
pub(crate) struct Test<'a> {
    pub defines: Defines,
    /// `Test` in the kernel.
    pub bytes: Vec<u8>,
    pub thresholds: Option<Input<'a>>,
}

impl<'a> Test<'a> {
    pub(crate) fn new(element: ElementType, test: PixelTest<'a>) -> Self {
        let mut defines = Defines::new().element("T", element);
        let rule = match test.thresholds().map(|each| each.element()) {
            None if test.threshold_bytes().is_none() => Rule::NotZero,
            None => Rule::Above,
            Some(same) if same == element => Rule::AboveEach,
            Some(ElementType::F32) => Rule::AboveEachF32,
            Some(wide) => {
                defines = defines.element("F64_THRESHOLDS", wide);
                Rule::AboveEach
            }
        };
        let (range, no_data) = (test.valid_bytes(), test.no_data_bytes());
        let flags = [
            rule as u32,
            range.is_some().into(),
            no_data.is_some().into(),
            0,
        ];
        let [least, most] = range.map_or([None; 2], |ends| ends.map(Some));
        let mut bytes = bytes_of(&flags).to_vec();
        for number in [test.threshold_bytes(), least, most, no_data] {
            bytes.extend(number.unwrap_or(&[0; 8][..element.size()]));
        }
        let thresholds = test.thresholds();
        Self {
            defines,
            bytes,
            thresholds,
        }
    }

    /// Passes every `f32` above zero.
    pub(crate) fn positive() -> Self {
        Self {
            defines: Defines::new().element("T", ElementType::F32),
            bytes: bytes_of(&[Rule::Above as u32, 0, 0, 0, 0, 0, 0, 0]).to_vec(),
            thresholds: None,
        }
    }

    /// After how many pixels the thresholds repeat.
    pub(crate) fn period(&self) -> usize {
        self.thresholds.map_or(usize::MAX, |each| each.len())
    }
}
