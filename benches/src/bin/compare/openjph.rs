//! Drives OpenJPH's wavelet kernels as its codec does, a line at a time, into Mallat's layout.

use isokern::ndarray::{Array2, ArrayView2, s};
use openjph_core::mem::{LFT_32BIT, LFT_INTEGER, LineBuf, LineBufData};
use openjph_core::transform::{ParamAtk, WaveletTransformFns, wavelet_fns};

/// More rows than the steps of 9/7 reach over.
const RING: usize = 8;

/// The kernels write a sample past each end of a line. A whole vector keeps the lines aligned alike.
const MARGIN: usize = 16;

/// The forward 5/3 transform of `i32`, or the 9/7 one of the bits of `f32`.
pub struct Transform {
    kernels: &'static WaveletTransformFns,
    wavelet: ParamAtk,
    is_float: bool,
    /// The ring, and then the low and the high half of a finished row.
    lines: Array2<i32>,
}

impl Transform {
    pub fn new(is_float: bool, width: usize) -> Self {
        let mut wavelet = ParamAtk::default();
        match is_float {
            true => wavelet.init_irv97(),
            false => wavelet.init_rev53(),
        }
        let lines = Array2::zeros((RING + 2, width + 2 * MARGIN));
        Self {
            kernels: wavelet_fns(),
            wavelet,
            is_float,
            lines,
        }
    }

    /// Each level must have at least two rows and columns. `lows` are two arrays of half the size.
    pub fn run(
        &mut self,
        image: ArrayView2<'_, i32>,
        levels: usize,
        lows: &mut [Array2<i32>; 2],
        to: &mut Array2<i32>,
    ) {
        let (mut height, mut width) = image.dim();
        for level in 0..levels {
            lows.swap(0, 1);
            let [last, low] = lows;
            let from = if level == 0 {
                image.view()
            } else {
                last.slice(s![..height, ..width])
            };
            self.split(from, low, to);
            (height, width) = (height.div_ceil(2), width.div_ceil(2));
        }
        let corner = s![..height, ..width];
        to.slice_mut(corner).assign(&lows[1].slice(corner));
    }

    fn split(&mut self, image: ArrayView2<'_, i32>, low: &mut Array2<i32>, to: &mut Array2<i32>) {
        let ((height, width), steps) = (image.dim(), self.wavelet.get_num_steps() as usize);
        let (kernels, len, half) = (self.kernels, width as u32, width.div_ceil(2));
        let (lift, analyse) = match self.is_float {
            true => (kernels.irv_vert_step, kernels.irv_horz_ana),
            false => (kernels.rev_vert_step, kernels.rev_horz_ana),
        };
        for even in (0..=height + steps).step_by(2) {
            for y in even.saturating_sub(1)..height.min(even + 1) {
                self.samples(y % RING, width)
                    .copy_from_slice(image.row(y).to_slice().expect(PACKED));
            }
            let behind = |rows: usize| even.checked_sub(rows).filter(|&y| y < height);
            for step in 0..steps {
                let Some(y) = behind(step + 1) else { continue };
                let below = if y + 1 < height { y + 1 } else { y - 1 };
                let [above, below, mut row] =
                    [y.abs_diff(1), below, y].map(|y| self.line(y % RING));
                let step = self.wavelet.get_step((steps - 1 - step) as u32);
                lift(step, &above, &below, &mut row, len, false);
            }
            for y in [steps + 1, steps].into_iter().filter_map(behind) {
                let [mut row, mut left, mut right] =
                    [y % RING, RING, RING + 1].map(|line| self.line(line));
                if self.is_float {
                    let gain = self.wavelet.get_k();
                    (kernels.irv_vert_times_k)([1.0 / gain, gain][y % 2], &mut row, len);
                }
                analyse(&self.wavelet, &mut left, &mut right, &row, len, true);
                let y_to = y / 2 + y % 2 * height.div_ceil(2);
                let first = if y % 2 == 0 { &mut *low } else { &mut *to };
                first.row_mut(y_to).into_slice().expect(PACKED)[..half]
                    .copy_from_slice(self.samples(RING, half));
                to.row_mut(y_to).into_slice().expect(PACKED)[half..width]
                    .copy_from_slice(self.samples(RING + 1, width - half));
            }
        }
    }

    fn samples(&mut self, line: usize, len: usize) -> &mut [i32] {
        &mut self.lines.row_mut(line).into_slice().expect(PACKED)[MARGIN..][..len]
    }

    fn line(&mut self, line: usize) -> LineBuf {
        let pitch = self.lines.ncols();
        let first = self.lines.as_mut_ptr().wrapping_add(line * pitch + MARGIN);
        let (flags, data) = match self.is_float {
            true => (LFT_32BIT, LineBufData::F32(first.cast())),
            false => (LFT_32BIT | LFT_INTEGER, LineBufData::I32(first)),
        };
        LineBuf {
            size: pitch - 2 * MARGIN,
            pre_size: 1,
            flags,
            data,
        }
    }
}

const PACKED: &str = "rows have no gaps";
