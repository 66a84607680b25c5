//! The steps that take a copy through two views at once.

/// One axis, with its strides in bytes.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    pub(super) len: usize,
    pub(super) to: isize,
    pub(super) from: isize,
}

impl Walk {
    pub(super) const ONCE: Self = Self {
        len: 1,
        to: 0,
        from: 0,
    };
}

/// The same cell in both views.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) to: *mut u8,
    pub(super) from: *const u8,
}

impl Cursor {
    #[inline(always)]
    pub(super) fn advance(self, along: Walk, steps: usize) -> Self {
        Self {
            to: self.to.wrapping_offset(along.to * steps as isize),
            from: self.from.wrapping_offset(along.from * steps as isize),
        }
    }
}

/// Planes of cells. A `row` is written closest together, and a `column` is read closest together,
/// unless a row is.
#[derive(Clone, Copy)]
pub(super) struct Planes<'a> {
    pub(super) start: Cursor,
    pub(super) row: Walk,
    pub(super) column: Walk,
    pub(super) outer: &'a [Walk],
}

impl Planes<'_> {
    /// Calls `visit` on the first cell of each plane.
    pub(super) fn for_each(self, visit: &mut dyn FnMut(Cursor)) {
        let Some((&last, outer)) = self.outer.split_last() else {
            return visit(self.start);
        };
        for step in 0..last.len {
            let start = self.start.advance(last, step);
            Self {
                start,
                outer,
                ..self
            }
            .for_each(visit);
        }
    }
}

/// Covers `0..len` with pieces of `size`. The last overlaps the one before it, so that all are whole.
#[inline(always)]
pub(super) fn starts(len: usize, size: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(size)).map(move |piece| (piece * size).min(len - size))
}
