//! The shape of a work-group's tile, as `tile.cl` sees it.

use isokern_core::dwt::{Direction, Extent, Level, Lifting, Pass};

use crate::{Defines, Group};

/// The height of a tile: enough loads in flight to saturate memory, in few enough registers.
const ROWS: usize = 16;

/// The width of a window, at best. A wider one wastes less on its margins.
const GROUP_SIZE: usize = 256;

pub(super) struct Tile {
    /// How far the steps reach, rounded up so that every window starts at an even coordinate.
    reach: usize,
    /// The rows in local memory. The inverse lifts rows first, so it needs its whole window's.
    lines: usize,
}

impl Tile {
    pub(super) fn new(lifting: &Lifting, direction: Direction) -> Self {
        let reach = match lifting {
            Lifting::Integer { steps } => steps.len().next_multiple_of(2),
            Lifting::Float { steps, .. } => steps.len().next_multiple_of(2),
        };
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

    /// The kernel that runs a pass, and its number of work-groups.
    pub(super) fn launch_of(&self, pass: Pass, group_size: usize) -> (&'static str, usize) {
        let Level { x, y } = pass.level;
        // As `COLUMNS` in `tile.cl`.
        let runs = (group_size.saturating_sub(2 * self.reach) / self.lines).max(1);
        let columns = runs * self.lines;
        // The first tile starts at an even coordinate.
        let tiles = |extent: Extent, size| (extent.len + extent.parity(0) as usize).div_ceil(size);
        match pass.direction {
            None => ("copy", x.len.div_ceil(self.lines * columns) * y.len),
            _ if y.len == 1 => ("lift_row", tiles(x, self.lines * columns)),
            _ => ("lift_tile", tiles(x, columns) * tiles(y, ROWS)),
        }
    }
}
