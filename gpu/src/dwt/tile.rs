//! The shape of a work-group's tile, as `tile.cl` sees it.

use isokern_core::dwt::{Direction, Line, Stencil, Sweep};

use crate::{Defines, Group};

/// The height of a tile: enough loads in flight to saturate memory, in few enough registers.
const ROWS: usize = 16;

/// The width of a window, at best. A wider one wastes less on its margins.
const GROUP_SIZE: usize = 256;

pub(super) struct Tile {
    /// How far the steps reach. It is even, so every window starts at an even coordinate.
    reach: usize,
    /// The rows in local memory. The inverse lifts rows first, so it needs its whole window's.
    lines: usize,
}

impl Tile {
    pub(super) fn new(stencil: &Stencil, direction: Direction) -> Self {
        let reach = stencil.reach();
        let lines = match direction {
            Direction::Forward => ROWS,
            Direction::Inverse => ROWS + 2 * reach,
        };
        Self { reach, lines }
    }

    /// Adds the macros that `tile.cl` needs.
    pub(super) fn define(&self, defines: Defines) -> Defines {
        defines
            .set("ROWS", ROWS)
            .set("REACH", self.reach)
            .set("LINES", self.lines)
    }

    /// The group to ask for: each of its work-items has a column in local memory.
    pub(super) fn group(&self, item_size: usize) -> Group {
        let column = self.lines * item_size;
        Group::from(GROUP_SIZE).local_bytes(column, column)
    }

    /// The kernel that runs a sweep, and its number of work-groups.
    pub(super) fn launch_of(&self, sweep: &Sweep, group_size: usize) -> (Kernel, usize) {
        // As `COLUMNS` in `tile.cl`.
        let runs = (group_size.saturating_sub(2 * self.reach) / self.lines).max(1);
        let columns = runs * self.lines;
        // The first tile starts at an even coordinate.
        let tiles = |line, len: usize, size| match line {
            Line::Lifted(extent) => (len + extent.parity(0) as usize).div_ceil(size),
            Line::Scaled(_) => len.div_ceil(size),
        };
        let [outer, inner, height, width, channels] = sweep.image.shape;
        let of_tiles = tiles(sweep.y, height, ROWS) * tiles(sweep.x, width, columns);
        let of_rows = height * tiles(sweep.x, width, self.lines * columns);
        let (kernel, groups) = match sweep.y {
            Line::Scaled(_) if of_rows <= of_tiles => (Kernel::Row, of_rows),
            _ => (Kernel::Tile, of_tiles),
        };
        (kernel, outer * inner * channels * groups)
    }
}

/// How a work-group's samples lie.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kernel {
    /// In a rectangle.
    Tile,
    /// In one row.
    Row,
}

impl Kernel {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Tile => "lift_tile",
            Self::Row => "lift_row",
        }
    }
}
