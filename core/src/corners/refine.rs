//! Sub-pixel refinement, as OpenCV's `cornerSubPix` defines it.

use isokern_host::in_standard_float_mode;
use ndarray::{ArrayView3, Axis};

use super::frames::{Channels, Color, FrameAxes};
use super::window::{RowReader, Window};
use crate::error::ensure;
use crate::{AnySource, AnyView, AsInput, Device, Element, ElementType, Result};

/// How [`Device::refine_corners`] searches.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct RefineOptions {
    /// How far the window extends from its centre, as `[x, y]`. The default is 5 each way, for
    /// 11 × 11 pixels.
    pub half_window: [usize; 2],
    /// Likewise for a part in its middle to leave out, which must be smaller. The default is none.
    pub zero_zone: Option<[usize; 2]>,
    /// The most steps for one point, from 1 to 100. The default is 40.
    pub max_iterations: usize,
    /// A step no longer than this many pixels is the last. The default is 0.001.
    pub epsilon: f64,
    /// The order of the channels along the last axis, or by default `None` for a grey image.
    pub color: Option<Color>,
}

/// OpenCV's limit. A point that has not settled by then is circling.
const MAX_ITERATIONS: usize = 100;

impl Default for RefineOptions {
    fn default() -> Self {
        Self {
            half_window: [5, 5],
            zero_zone: None,
            max_iterations: 40,
            epsilon: 0.001,
            color: None,
        }
    }
}

impl RefineOptions {
    /// Sets how far the window extends from its centre.
    pub fn half_window(self, x: usize, y: usize) -> Self {
        Self {
            half_window: [x, y],
            ..self
        }
    }

    /// Leaves out the pixels within this distance of the window's centre.
    pub fn zero_zone(self, x: usize, y: usize) -> Self {
        Self {
            zero_zone: Some([x, y]),
            ..self
        }
    }

    /// Sets the most steps for one point.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self {
            max_iterations,
            ..self
        }
    }

    /// Sets the length of step at which a point has settled.
    pub fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Takes the last axis for 3 or 4 channels in this order.
    pub fn color(self, color: impl Into<Option<Color>>) -> Self {
        Self {
            color: color.into(),
            ..self
        }
    }

    fn check(&self, height: usize, width: usize) -> Result<()> {
        let Self {
            half_window: [x, y],
            zero_zone,
            max_iterations,
            epsilon,
            ..
        } = *self;
        ensure!(
            x > 0 && y > 0,
            "the half window is {x} × {y}, but must be at least 1 × 1"
        );
        let [least_width, least_height] =
            [x, y].map(|half| half.saturating_mul(2).saturating_add(5));
        ensure!(
            width >= least_width && height >= least_height,
            "the image is {width} wide and {height} high, but a half window of {x} × {y} needs {least_width} and {least_height}"
        );
        let [zone_x, zone_y] = zero_zone.unwrap_or_default();
        ensure!(
            zone_x < x && zone_y < y,
            "the zero zone is {zone_x} × {zone_y}, but must be smaller than the half window, {x} × {y}"
        );
        ensure!(
            (1..=MAX_ITERATIONS).contains(&max_iterations),
            "the most iterations is {max_iterations}, but must be from 1 to {MAX_ITERATIONS}"
        );
        ensure!(
            epsilon >= 0.0,
            "epsilon is {epsilon}, but must be 0 or more"
        );
        Ok(())
    }
}

impl Device {
    /// Moves each `[x, y]` point to the corner near it in an image, to a fraction of a pixel, as
    /// OpenCV's `cornerSubPix` does. A point that would leave its window stays put.
    ///
    /// This runs on the host for every device, so a resident image is downloaded. The window's weights
    /// come from the platform's `exp`, so the last bits may differ between platforms.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::corners::RefineOptions;
    /// use isokern_core::ndarray::Array2;
    ///
    /// let board = Array2::from_shape_fn((20, 20), |(y, x)| 255 * u8::from((x < 10) == (y < 10)));
    /// let mut points = [[9.0, 10.0]];
    /// device.refine_corners(&board, &RefineOptions::default(), &mut points)?;
    /// assert!(points[0].iter().all(|at| (at - 9.5).abs() < 0.01));
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn refine_corners<A>(
        &self,
        image: &A,
        options: &RefineOptions,
        points: &mut [[f32; 2]],
    ) -> Result<()>
    where
        A: AsInput<Item: Element> + ?Sized,
    {
        self.refine_corners_any(image.source().into(), options, points)
    }

    /// [`refine_corners`](Self::refine_corners) in an image of any element type.
    pub fn refine_corners_any(
        &self,
        image: AnySource<'_>,
        options: &RefineOptions,
        points: &mut [[f32; 2]],
    ) -> Result<()> {
        let axes = FrameAxes::of_image(image.shape(), image.element(), options.color)?;
        ensure!(
            axes.batch_ndim == 0,
            "the image has shape {:?}, but points are refined in one frame at a time",
            image.shape()
        );
        let shape @ (height, width) = axes.frames.shape();
        in_standard_float_mode(|| {
            options.check(height, width)?;
            for (index, &point @ [x, y]) in points.iter().enumerate() {
                ensure!(
                    is_inside(point, shape),
                    "point {index} is ({x}, {y}), outside the image, which is {width} wide and {height} high"
                );
            }
            self.read_on_host(self.as_pixels(image)?.source(), |image| {
                let reader = reader(&image, axes.channels)?;
                let mut window = Window::new(options.half_window, options.zero_zone)?;
                for point in points {
                    *point = refine((&*reader, shape), &mut window, options, *point);
                }
                Ok(())
            })
        })
    }
}

/// Reads a `u8`, `u16` or `f32` image as grey.
fn reader<'a>(image: &AnyView<'a>, channels: Option<Channels>) -> Result<Box<RowReader<'a>>> {
    fn of<'a, T: Element>(
        image: &AnyView<'a>,
        grey: impl Fn(&dyn Fn(usize) -> T) -> f32 + 'a,
    ) -> Result<Box<RowReader<'a>>> {
        let mut image = image.typed::<T>()?;
        if image.ndim() == 2 {
            image.insert_axis_inplace(Axis(2));
        }
        let image: ArrayView3<'a, T> = image.into_dimensionality().expect("a frame has 3 axes now");
        Ok(Box::new(move |y, left, pixels| {
            for (x, pixel) in (left..).zip(pixels) {
                let x = (x.max(0) as usize).min(image.dim().1 - 1);
                *pixel = grey(&|channel| image[[y, x, channel]]);
            }
        }))
    }
    match (image.element(), channels) {
        (ElementType::U8, None) => of::<u8>(image, |sample| sample(0).into()),
        (ElementType::U16, None) => of::<u16>(image, |sample| sample(0).into()),
        (ElementType::U8, Some(colour)) => of::<u8>(image, move |sample| {
            colour.grey([0, 1, 2].map(|at| sample(at).into())).into()
        }),
        (_, Some(colour)) => of::<u16>(image, move |sample| {
            colour.grey([0, 1, 2].map(sample)).into()
        }),
        _ => of::<f32>(image, |sample| sample(0)),
    }
}

fn is_inside([x, y]: [f32; 2], (height, width): (usize, usize)) -> bool {
    (0.0..width as f32).contains(&x) && (0.0..height as f32).contains(&y)
}

fn refine(
    (image, shape): (&RowReader<'_>, (usize, usize)),
    window: &mut Window,
    options: &RefineOptions,
    start: [f32; 2],
) -> [f32; 2] {
    let mut point = start;
    for _ in 0..options.max_iterations {
        window.sample(image, shape.0, point);
        let next = window.step(point).filter(|&next| is_inside(next, shape));
        let Some(next) = next else { break };
        let [dx, dy] = [next[0] - point[0], next[1] - point[1]];
        point = next;
        if f64::from(dx * dx + dy * dy) <= options.epsilon * options.epsilon {
            break;
        }
    }
    let strayed =
        (0..2).any(|axis| (point[axis] - start[axis]).abs() > options.half_window[axis] as f32);
    if strayed { start } else { point }
}
