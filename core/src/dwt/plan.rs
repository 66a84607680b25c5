//! Orders the levels of a transform into passes that never write what they read.
//!
//! Each coefficient is written once, straight to its place. Only the LL bands between levels need
//! a home, and those homes add up to at most half the image.

use std::iter::successors;

use super::layout::Level;
use super::lifting::Direction;

/// The passes that transform one image, for backends that run a level at a time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plan {
    /// How many coefficients of scratch memory the passes need. This may be 0.
    pub scratch: usize,
    /// The passes, in order. None is empty.
    pub passes: Vec<Pass>,
}

/// One pass over memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pass {
    /// The image that the pass splits, merges or copies.
    pub level: Level,
    /// Where it reads: the image, or for an inverse pass its LL band.
    pub from: Place,
    /// Where it writes: the image, or for a forward pass its LL band.
    pub to: Place,
    /// The direction, or `None` for a copy. A forward pass writes its other three bands to the
    /// job's output, and an inverse pass reads them from the job's input.
    pub direction: Option<Direction>,
}

/// Where an image or an LL band lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// At the top left of the job's input.
    Input,
    /// At the top left of the job's output.
    Output,
    /// In the scratch memory from this element on, with no gap between rows.
    Scratch(usize),
}

impl Plan {
    /// Plans `count` levels of an image that is not empty.
    pub(super) fn new(image: Level, count: usize, direction: Direction) -> Self {
        let levels: Vec<_> = successors(Some(image), |level| Some(level.next()))
            .take(count)
            .take_while(|level| level.area() > 0)
            .collect();
        match direction {
            _ if levels.is_empty() => Self {
                scratch: 0,
                passes: vec![Pass::copy(image, Place::Input, Place::Output)],
            },
            Direction::Forward => Self::forward(&levels),
            Direction::Inverse => Self::inverse(&levels),
        }
    }

    /// LL bands go to either end of the scratch in turn. A very thin image shrinks too slowly for
    /// two of them to fit at once, so the second waits in the output until the first has been read.
    fn forward(levels: &[Level]) -> Self {
        let area = |index: usize| levels.get(index).map_or(0, |level| level.area());
        let scratch = (area(1) + area(2)).min(area(0) / 2).max(area(1));
        let mut passes = Vec::with_capacity(levels.len() + 1);
        let mut from = Place::Input;
        for (index, &level) in levels.iter().enumerate() {
            let low = area(index + 1);
            let home = match index % 2 {
                _ if low == 0 => Place::Output,
                0 => Place::Scratch(0),
                _ => Place::Scratch(scratch - low),
            };
            let crowded = from != Place::Input && level.area() + low > scratch;
            passes.push(Pass {
                level,
                from,
                to: if crowded { Place::Output } else { home },
                direction: Some(Direction::Forward),
            });
            if crowded {
                passes.push(Pass::copy(level.next(), Place::Output, home));
            }
            from = home;
        }
        Self { scratch, passes }
    }

    /// The output is free until the last pass, so it takes turns with the scratch.
    fn inverse(levels: &[Level]) -> Self {
        let home = |index: usize| match index % 2 {
            _ if index == levels.len() => Place::Input,
            0 => Place::Output,
            _ => Place::Scratch(0),
        };
        let passes = levels.iter().enumerate().map(|(index, &level)| Pass {
            level,
            from: home(index + 1),
            to: home(index),
            direction: Some(Direction::Inverse),
        });
        Self {
            scratch: levels.get(1).map_or(0, |level| level.area()),
            passes: passes.rev().collect(),
        }
    }
}

impl Pass {
    fn copy(level: Level, from: Place, to: Place) -> Self {
        Self {
            level,
            from,
            to,
            direction: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dwt::Extent;

    #[test]
    fn scratch_is_at_most_half_the_image() {
        for shape in [[1, 4096], [1000, 1], [2, 777], [3, 3], [5, 64], [511, 513]] {
            let [y, x] = shape.map(|len| Extent { origin: 0, len });
            let image = Level { x, y };
            for direction in [Direction::Forward, Direction::Inverse] {
                let plan = Plan::new(image, 7, direction);
                assert!(plan.scratch <= image.area().div_ceil(2), "{plan:?}");
            }
        }
    }
}
