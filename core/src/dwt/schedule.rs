//! Lists the sweeps that transform one group of frames.

use std::iter::{once, successors};

use super::frames::{FRAME_AXES, Group, Shape, strides};
use super::layout::{Extent, Level, Parity};
use super::lifting::Direction;
use super::plan::{Pass, Place, Plan};
use super::shrink::Thresholds;
use super::sweep::{Array, Span, Sweep};

/// The sweeps that transform one [`Group`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Schedule {
    /// How many coefficients of scratch memory they need: at most as many as the group has, with
    /// any padding.
    pub scratch: usize,
    /// The sweeps, in order. None is empty, and none writes what it reads.
    pub sweeps: Vec<Sweep>,
}

/// A job, without its arrays and its steps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outline<'a> {
    pub(super) input: Shape,
    pub(super) output: Shape,
    pub(super) extents: [Extent; 3],
    /// See [`DwtJob::corner`](super::DwtJob::corner).
    pub(super) corner: [usize; 3],
    pub(super) levels: usize,
    pub(super) direction: Direction,
    pub(super) periodic: bool,
    pub(super) thresholds: Option<&'a Thresholds>,
}

impl Schedule {
    pub(super) fn new(mut job: Outline<'_>, group: &Group) -> Self {
        if job.levels > 0 && job.corner != [0; 3] {
            // The levels split the padded frame.
            for (extent, axis) in job.extents.iter_mut().zip(FRAME_AXES) {
                extent.len = job.input[axis].max(job.output[axis]);
            }
        }
        let mut builder = Builder {
            job,
            group,
            sweeps: Vec::new(),
        };
        let scratch = match job.extents {
            _ if job.levels == 0 => builder.copy(),
            [Extent::NONE, y, x] => builder.images(Level { x, y }),
            _ => builder.volumes(),
        };
        Self {
            scratch: scratch * builder.frames(),
            sweeps: builder.sweeps,
        }
    }
}

/// Each method that adds a whole transform returns the scratch memory that one frame needs.
struct Builder<'a> {
    job: Outline<'a>,
    group: &'a Group,
    sweeps: Vec<Sweep>,
}

/// The arrays of one pass over a level.
#[derive(Clone, Copy)]
struct Arrays {
    image: Array,
    /// Holds the band that is low along every axis.
    low: Array,
    details: Array,
    /// The level's number, if its details are the caller's, and so may have thresholds.
    level: Option<usize>,
}

impl Builder<'_> {
    /// A job of no levels: forward it may pad each frame, and back it may take a part of each.
    fn copy(&mut self) -> usize {
        let spans = [0, 1, 2].map(|axis| {
            let (len, corner) = (self.job.extents[axis].len, self.job.corner[axis]);
            match self.job.direction {
                Direction::Forward => Span::padding(self.job.input[FRAME_AXES[axis]], corner, len),
                Direction::Inverse => {
                    vec![Span::scaled(1.0, 0..len, corner..corner + len, Parity::Odd)]
                }
            }
        });
        let [input, output] = [Place::Input, Place::Output].map(|place| self.array(place, [0; 3]));
        self.add(spans, self.copying(input, output, Some(1)));
        0
    }

    /// Follows the [`Plan`] of one image with every frame at once.
    fn images(&mut self, image: Level) -> usize {
        let plan = Plan::new(image, self.job.levels, self.job.direction);
        let count = plan.passes.len();
        let lens = |level: Level| [1, level.y.len, level.x.len];
        for (
            done,
            Pass {
                level,
                from,
                to,
                direction,
            },
        ) in plan.passes.into_iter().enumerate()
        {
            let (image, low, details) = match direction {
                Some(Direction::Forward) => (from, to, Place::Output),
                Some(Direction::Inverse) => (to, from, Place::Input),
                None => {
                    let [from, to] = [from, to].map(|place| self.array(place, lens(level)));
                    self.add(lens(level).map(kept), self.copying(from, to, None));
                    continue;
                }
            };
            let arrays = Arrays {
                image: self.array(image, lens(level)),
                low: self.array(low, lens(level.next())),
                details: self.array(details, lens(level)),
                level: Some(count - done),
            };
            self.add(
                [kept(1), self.spans(1, level.y), self.spans(2, level.x)],
                arrays,
            );
        }
        plan.scratch
    }

    /// A level goes along z between the image and the scratch, and along y and x between the scratch
    /// and the bands.
    ///
    /// A low band waits for its turn in the scratch, where it has no gaps, over the planes that are
    /// high along z at the first level. If it does not fit there, it waits in the output.
    fn volumes(&mut self) -> usize {
        let levels: Vec<_> = successors(Some(self.job.extents), |level| {
            Some(level.map(Extent::next))
        })
        .take(self.job.levels)
        .take_while(|level| level.iter().all(|extent| extent.len > 0))
        .collect();
        let shape = |&[z, y, x]: &[Extent; 3]| {
            let len = |axis, extent: Extent| self.unpadded_len(axis, extent).unwrap_or(extent.len);
            [z.len, len(1, y), len(2, x)]
        };
        let shapes: Vec<_> = levels.iter().map(shape).collect();
        let len = |shape: &[usize; 3]| shape.iter().product::<usize>();
        let [planes, rows, columns] = shapes[0];
        let [home, room] = [planes.div_ceil(2), planes / 2].map(|planes| planes * rows * columns);
        // Only a single frame's high planes lie in one piece.
        let has_room =
            self.group.shape()[0] == 1 && shapes.get(1).is_some_and(|low| len(low) <= room);

        let [input, output] = [Place::Input, Place::Output].map(|place| self.array(place, [0; 3]));
        let is_forward = self.job.direction == Direction::Forward;
        let (image, bands) = if is_forward {
            (input, output)
        } else {
            (output, input)
        };
        let waiting = |&shape| match has_room {
            true => self.array(Place::Scratch(home), shape),
            false => output,
        };
        // The image of each level, and then the last low band.
        let images: Vec<_> = (once(image)
            .chain(shapes[1..].iter().map(waiting))
            .chain([bands]))
        .collect();

        let mut passes = Vec::new();
        for (index, (&[z, y, x], &[_, rows, columns])) in levels.iter().zip(&shapes).enumerate() {
            let scratch = |planes| self.array(Place::Scratch(0), [planes, rows, columns]);
            let along_z = Arrays {
                image: images[index],
                low: scratch(z.len),
                details: scratch(z.len),
                level: None,
            };
            passes.push(([self.spans(0, z), kept(rows), kept(columns)], along_z));
            for half in [Parity::Odd, Parity::Even] {
                let planes = z.band(half);
                let of_planes = Arrays {
                    image: scratch(if has_room { planes.end } else { z.len }),
                    low: images[index + 1],
                    details: bands,
                    level: Some(index + 1),
                };
                let planes = vec![Span::scaled(1.0, planes.clone(), planes, half)];
                passes.push(([planes, self.spans(1, y), self.spans(2, x)], of_planes));
            }
        }
        if !is_forward {
            passes.reverse();
        }
        passes
            .into_iter()
            .for_each(|(spans, arrays)| self.add(spans, arrays));
        shapes.iter().map(len).max().unwrap_or(0)
    }

    /// Adds a sweep for each way to pick a span along `[z, y, x]`.
    fn add(&mut self, [along_z, along_y, along_x]: [Vec<Span>; 3], arrays: Arrays) {
        let (first_threshold, threshold_strides) = self.group.within(self.threshold_strides());
        let band = |parities: [Parity; 3]| {
            if parities == [Parity::Even; 3] {
                return (arrays.low, None);
            }
            let shrunk = self.job.thresholds.zip(arrays.level);
            let start = shrunk.map(|(thresholds, level)| thresholds.start(level, parities));
            (arrays.details, start.map(|start| start + first_threshold))
        };
        let [frames, .., channels] = self.group.shape().map(|len| Span::kept(0..len));
        for z in &along_z {
            for y in &along_y {
                for x in &along_x {
                    let spans = [&frames, z, y, x, &channels].map(Span::clone);
                    if !spans.iter().any(Span::is_empty) {
                        self.sweeps
                            .push(Sweep::new(spans, arrays.image, band, threshold_strides));
                    }
                }
            }
        }
    }

    /// The arrays of a pass that lifts nothing.
    fn copying(&self, from: Array, to: Array, level: Option<usize>) -> Arrays {
        let (image, band) = match self.job.direction {
            Direction::Forward => (from, to),
            Direction::Inverse => (to, from),
        };
        Arrays {
            image,
            low: band,
            details: band,
            level,
        }
    }

    /// The spans of a level along one of `[z, y, x]`.
    fn spans(&self, axis: usize, extent: Extent) -> Vec<Span> {
        match self.unpadded_len(axis, extent) {
            Some(len) => vec![Span::padded(extent, self.job.corner[axis], len)],
            None => Span::of_line(extent, self.job.periodic, self.job.direction),
        }
    }

    /// The image's length along one of `[z, y, x]`, if this is the first level's line and is padded.
    fn unpadded_len(&self, axis: usize, extent: Extent) -> Option<usize> {
        let [input, output] =
            [self.job.input, self.job.output].map(|shape| shape[FRAME_AXES[axis]]);
        (self.job.corner[axis] > 0 && extent == self.job.extents[axis]).then(|| input.min(output))
    }

    /// The group's array at a place. In the scratch, its frames have the shape `[z, y, x]`.
    fn array(&self, place: Place, [z, y, x]: [usize; 3]) -> Array {
        let [frames, .., channels] = self.group.shape();
        let whole = match place {
            Place::Input => self.job.input,
            Place::Output => self.job.output,
            Place::Scratch(start) => {
                let (shape, start) = ([frames, z, y, x, channels], start * self.frames());
                return Array {
                    place: Place::Scratch(start),
                    shape,
                    start,
                    strides: strides(shape),
                };
            }
        };
        let [z, y, x] = FRAME_AXES.map(|axis| whole[axis]);
        let (start, strides) = self.group.within(strides(whole));
        Array {
            place,
            shape: [frames, z, y, x, channels],
            start,
            strides,
        }
    }

    /// How far apart a band's thresholds lie along each axis of the job.
    fn threshold_strides(&self) -> Shape {
        if self
            .job
            .thresholds
            .is_none_or(|thresholds| thresholds.frames == 1)
        {
            return [0; 7];
        }
        let mut batch = self.job.output;
        FRAME_AXES.into_iter().for_each(|axis| batch[axis] = 1);
        let mut strides = strides(batch);
        FRAME_AXES.into_iter().for_each(|axis| strides[axis] = 0);
        strides
    }

    fn frames(&self) -> usize {
        let [frames, .., channels] = self.group.shape();
        frames * channels
    }
}

fn kept(len: usize) -> Vec<Span> {
    vec![Span::kept(0..len)]
}
