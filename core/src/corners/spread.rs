//! Step 6 for one frame: which of its sorted candidates keep their distance and fit their cell.

use isokern_host::Pool;

use super::cells::{CellTable, Cells};
use super::options::CornerOptions;
use super::peak::{Candidate, retain, try_extend};
use super::spacing::{BlockedPixels, Disc};
use crate::Result;

/// No candidate is greater than this.
const FULL: Candidate = Candidate(u64::MAX);

/// What the frames of a call share.
pub(super) struct SpreadRules {
    shape: (usize, usize),
    disc: Disc,
    pub cells: Cells,
    /// How many corners each cell may take, once the existing points are counted.
    pub quotas: Vec<usize>,
    /// `None` if there is only one cell.
    table: Option<CellTable>,
}

impl SpreadRules {
    /// `None` if every peak is accepted.
    pub(super) fn new(
        options: &CornerOptions<'_>,
        cells: Cells,
        shape: (usize, usize),
    ) -> Result<Option<Self>> {
        if options.min_distance <= 1.0 && options.per_cell == 0 && cells.count() == 1 {
            return Ok(None);
        }
        let mut quotas = Vec::new();
        let quota = if options.per_cell == 0 {
            usize::MAX
        } else {
            options.per_cell
        };
        try_extend(&mut quotas, std::iter::repeat_n(quota, cells.count()))?;
        for cell in options
            .existing
            .iter()
            .filter_map(|&point| cells.of_point(point))
        {
            quotas[cell] = quotas[cell].saturating_sub(1);
        }
        Ok(Some(Self {
            shape,
            disc: Disc::new(options.min_distance, shape)?,
            cells,
            quotas,
            table: (cells.count() > 1).then(|| cells.table()).transpose()?,
        }))
    }

    /// How many corners all the cells may take.
    pub(super) fn total_quota(&self) -> usize {
        self.quotas
            .iter()
            .fold(0, |sum, &quota| sum.saturating_add(quota))
    }
}

/// The state of one frame.
pub(super) struct Spread<'a> {
    rules: &'a SpreadRules,
    blocked: BlockedPixels,
    cells: Vec<Cell>,
}

struct Cell {
    /// How many more corners it may take.
    room: usize,
    /// A corner in it is greater than this, which is [`FULL`] once it has no room.
    floor: Candidate,
}

impl<'a> Spread<'a> {
    pub(super) fn new(pool: &Pool, rules: &'a SpreadRules) -> Result<Self> {
        let (mut cells, blocked) = (Vec::new(), BlockedPixels::new(pool, rules.shape)?);
        let cell = |&room: &usize| Cell {
            room,
            floor: if room == 0 { FULL } else { Candidate(0) },
        };
        try_extend(&mut cells, rules.quotas.iter().map(cell))?;
        Ok(Self {
            rules,
            blocked,
            cells,
        })
    }

    pub(super) fn raise_floors(&mut self, floor: &dyn Fn(usize) -> Candidate) {
        for (number, cell) in self.cells.iter_mut().enumerate() {
            cell.floor = floor(number).max(cell.floor);
        }
    }

    /// Keeps the candidates that are strong enough for their cell, have room there, and keep their
    /// distance.
    pub(super) fn eligible<'c>(
        &self,
        candidates: &'c mut [Candidate],
        floor: Candidate,
    ) -> &'c mut [Candidate] {
        let (is_free, cells) = (self.blocked.is_free(), &self.cells[..]);
        match &self.rules.table {
            None => retain(candidates, |candidate| {
                (candidate > floor) & is_free(candidate.index())
            }),
            Some(table) => retain(candidates, |candidate| {
                let index = candidate.index();
                (candidate > floor.max(cells[table.cell_of(index)].floor)) & is_free(index)
            }),
        }
    }

    /// Accepts each sorted candidate that is still eligible, up to `most` of them. Moves those to the
    /// front, and counts them.
    pub(super) fn accept_in_order(
        &mut self,
        candidates: &mut [Candidate],
        floor: Candidate,
        most: usize,
    ) -> usize {
        let (mut count, mut next) = (0, 0);
        while count < most {
            let is_free = self.blocked.is_free();
            let Some(skipped) = candidates[next..]
                .iter()
                .position(move |candidate| is_free(candidate.index()))
            else {
                break;
            };
            let candidate = candidates[next + skipped];
            next += skipped + 1;
            let number =
                (self.rules.table.as_ref()).map_or(0, |table| table.cell_of(candidate.index()));
            let cell = &mut self.cells[number];
            if candidate > floor.max(cell.floor) {
                cell.room -= 1;
                cell.floor = if cell.room == 0 { FULL } else { cell.floor };
                self.blocked.mark_disc(candidate.index(), &self.rules.disc);
                candidates[count] = candidate;
                count += 1;
            }
        }
        count
    }
}
