//! Launches `strided.cl`, which packs and unpacks an application's array on the device.

use isokern_core::{ElementType, Error, Result};

use crate::argument::Bytes;
use crate::defines::Defines;
use crate::driver::Block;
use crate::gpu::Gpu;

const GROUP_SIZE: usize = 256;

/// An array of any strides in the device's memory.
pub(crate) struct Strided {
    first: Block,
    bits: ElementType,
    /// The length and stride of each axis, innermost first, as few as can describe the array.
    axes: Vec<[i64; 2]>,
    len: usize,
}

impl Strided {
    pub(crate) fn new(
        first: usize,
        item_size: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let bits = match item_size {
            1 => Some(ElementType::U8),
            2 => Some(ElementType::U16),
            4 => Some(ElementType::U32),
            8 => Some(ElementType::U64),
            _ => None,
        };
        let bytes = (shape.iter()).try_fold(item_size, |bytes, &len| bytes.checked_mul(len));
        let bytes = bytes.filter(|&bytes| isize::try_from(bytes).is_ok());
        let (Some(bits), Some(bytes), true) = (bits, bytes, shape.len() == strides.len()) else {
            return Err(Error::Invalid(format!(
                "no array has shape {shape:?}, strides {strides:?} and elements of {item_size} bytes"
            )));
        };
        let mut axes: Vec<[i64; 2]> = vec![[1, 1]];
        for (&len, &stride) in shape.iter().zip(strides).rev() {
            let (len, stride) = (len as i64, stride as i64);
            match axes.last_mut() {
                _ if len == 1 || bytes == 0 => {}
                Some(inner @ [1, _]) => *inner = [len, stride],
                Some([inner, step]) if inner.checked_mul(*step) == Some(stride) => *inner *= len,
                _ => axes.push([len, stride]),
            }
        }
        Ok(Self {
            first: Block::new(first, ()),
            bits,
            axes,
            len: bytes / item_size,
        })
    }

    /// The size of the array once it is packed.
    pub(crate) fn bytes(&self) -> usize {
        self.len * self.bits.size()
    }

    /// Copies the array to `packed` if `packs`, and else from it.
    pub(crate) fn copy(gpu: &Gpu, (array, packed, packs): (&Self, &Block, bool)) -> Result<()> {
        let defines = Defines::new()
            .set("T", array.bits)
            .set("AXES", array.axes.len());
        let program = gpu.program(include_str!("strided.cl"), &defines, GROUP_SIZE)?;
        let layout = Bytes(bytemuck::cast_slice(&array.axes));
        program.launch(
            "copy_strided",
            array.len.div_ceil(program.group_size()),
            &[&array.first, &layout, packed, &array.len, &u32::from(packs)],
        )
    }
}
