//! What a stack counts and keeps.

use isokern_core::reduce::{Number, StatsOptions};

/// The options of a [`Stack`](super::Stack).
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub struct StackOptions {
    /// The lowest value that counts. By default it is the first frame's
    /// [`min_valid`](crate::Header::min_valid).
    pub min_valid: Option<Number>,
    /// The highest value that counts.
    pub max_valid: Option<Number>,
    /// Whether to check each file's MD5. The default is `true`.
    pub check_md5: bool,
    /// Whether to keep the sum and the maximum. The default is `true`; statistics alone are faster.
    pub projections: bool,
}

impl Default for StackOptions {
    fn default() -> Self {
        Self {
            min_valid: None,
            max_valid: None,
            check_md5: true,
            projections: true,
        }
    }
}

impl StackOptions {
    /// Sets the lowest value that counts.
    pub fn min_valid(self, value: impl Into<Number>) -> Self {
        let min_valid = Some(value.into());
        Self { min_valid, ..self }
    }

    /// Sets the highest value that counts.
    pub fn max_valid(self, value: impl Into<Number>) -> Self {
        let max_valid = Some(value.into());
        Self { max_valid, ..self }
    }

    /// Sets whether to check each file's MD5.
    pub fn check_md5(self, check_md5: bool) -> Self {
        Self { check_md5, ..self }
    }

    /// Sets whether to keep the sum and the maximum.
    pub fn projections(self, projections: bool) -> Self {
        Self {
            projections,
            ..self
        }
    }

    /// The valid range, given the detector's default for its lower end.
    pub(super) fn range(&self, default_min: Option<i64>) -> StatsOptions<'static> {
        let mut range = StatsOptions::default();
        range.min_valid = self.min_valid.or(default_min.map(Number::from));
        range.max_valid = self.max_valid;
        range
    }
}
