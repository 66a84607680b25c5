//! Step 6 for one frame: which of its sorted candidates keep their distance and fit their cell.

use isokern_host::Pool;

use super::cells::Cells;
use super::options::CornerOptions;
use super::peak::{Candidate, try_extend};
use super::spacing::{Disc, Taken};
use crate::Result;

/// What the frames of a call share.
pub(super) struct SpreadRules {
    shape: (usize, usize),
    disc: Disc,
    pub cells: Cells,
    /// How many corners each cell may take, once the existing points are counted.
    quotas: Vec<usize>,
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
    pub taken: Taken,
    cells: Vec<Cell>,
}

struct Cell {
    /// How many more corners it may take.
    room: usize,
    /// A corner in it is greater than this.
    floor: Candidate,
}

impl<'a> Spread<'a> {
    pub(super) fn new(pool: &Pool, rules: &'a SpreadRules) -> Result<Self> {
        let mut spread = Self {
            rules,
            taken: Taken::new(pool, rules.shape)?,
            cells: Vec::new(),
        };
        let floor = Candidate(0);
        try_extend(
            &mut spread.cells,
            rules.quotas.iter().map(|&room| Cell { room, floor }),
        )?;
        for (cell, _) in rules
            .quotas
            .iter()
            .enumerate()
            .filter(|(_, quota)| **quota == 0)
        {
            spread.close(cell);
        }
        Ok(spread)
    }

    pub(super) fn set_floors(&mut self, floor: &dyn Fn(usize) -> Candidate) {
        for (number, cell) in self.cells.iter_mut().enumerate() {
            cell.floor = floor(number);
        }
    }

    /// Accepts each sorted candidate that is still free, up to `most` of them. Moves those to the
    /// front, and counts them.
    pub(super) fn accept_in_order(&mut self, candidates: &mut [Candidate], most: usize) -> usize {
        let mut count = 0;
        for next in 0..candidates.len() {
            if count == most {
                break;
            }
            let candidate = candidates[next];
            if self.taken.is_free(candidate.index()) && self.admit(candidate) {
                self.taken.mark_disc(candidate.index(), &self.rules.disc);
                candidates[count] = candidate;
                count += 1;
            }
        }
        count
    }

    /// Whether a candidate's cell takes it. A cell is closed once it is full, or once a candidate is
    /// too weak for it, since all that follow are weaker.
    fn admit(&mut self, candidate: Candidate) -> bool {
        let number = match self.cells.len() {
            1 => 0,
            _ => self.rules.cells.of_index(candidate.index()),
        };
        let cell = &mut self.cells[number];
        let is_strong = candidate > cell.floor;
        cell.room = if is_strong { cell.room - 1 } else { 0 };
        if cell.room == 0 {
            self.close(number);
        }
        is_strong
    }

    fn close(&mut self, cell: usize) {
        let (cells, columns) = (self.rules.cells, self.rules.cells.shape().1);
        (self.taken).mark_rectangle(
            cells.rows_of(cell / columns),
            cells.columns_of(cell % columns),
        );
    }
}
