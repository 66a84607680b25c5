//! Looks out for samples that leave a job's steps no [`Headroom`].

use isokern_core::dwt::Headroom;

use super::sample::{LANES, Lanes, Sample, keep_iterations_apart};

/// The largest samples that a tile has read. It reports them when it is dropped.
pub(super) struct Watch<'a, T: Sample> {
    headroom: &'a Headroom,
    pub(super) largest: Lanes<T>,
}

impl<'a, T: Sample> Watch<'a, T> {
    /// `None` for floats, which the compiler can then leave out.
    #[inline(always)]
    pub(super) fn new(headroom: Option<&'a Headroom>) -> Option<Self> {
        let watch = |headroom| Self {
            headroom,
            largest: [T::default(); LANES],
        };
        headroom.filter(|_| !T::TYPE.is_float()).map(watch)
    }

    #[inline(always)]
    pub(super) fn see(&mut self, samples: &[T]) {
        let (mut largest, (whole, rest)) = (self.largest, samples.as_chunks());
        for lanes in whole {
            raise(&mut largest, lanes);
            keep_iterations_apart();
        }
        self.largest = largest;
        for sample in rest {
            self.largest[0] = sample.larger_magnitude(self.largest[0]);
        }
    }
}

impl<T: Sample> Drop for Watch<'_, T> {
    fn drop(&mut self) {
        let safe = T::default()..=T::from_f64(self.headroom.limit().into());
        if !self
            .largest
            .iter()
            .all(|magnitude| safe.contains(magnitude))
        {
            self.headroom.report(false);
        }
    }
}

#[inline(always)]
pub(super) fn raise<T: Sample>(largest: &mut Lanes<T>, samples: &Lanes<T>) {
    for lane in 0..LANES {
        largest[lane] = samples[lane].larger_magnitude(largest[lane]);
    }
}
