//! A number of any element type, or none.

use isokern::reduce::Number as Exact;
use isokern::valid::Valid;
use isokern::{Error, Result};

const NONE: i64 = 0;
const SIGNED: i64 = 1;
const UNSIGNED: i64 = 2;
const REAL: i64 = 3;

/// The `isokern_number` of `isokern_types.h`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Number {
    kind: i64,
    integer: i64,
    real: f64,
}

impl Number {
    pub fn of(number: impl Into<Option<Exact>>) -> Self {
        let number = number.into();
        let (kind, integer) = match number {
            None => (NONE, 0),
            Some(Exact::Integer(value)) if i64::try_from(value).is_ok() => (SIGNED, value),
            Some(Exact::Integer(value)) if u64::try_from(value).is_ok() => (UNSIGNED, value),
            Some(_) => (REAL, 0),
        };
        Self {
            kind,
            integer: integer as i64,
            real: number.map_or(f64::NAN, Exact::to_f64),
        }
    }

    pub fn get(self) -> Result<Option<Exact>> {
        match self.kind {
            NONE => Ok(None),
            SIGNED => Ok(Some(self.integer.into())),
            UNSIGNED => Ok(Some(self.integer.cast_unsigned().into())),
            REAL => Ok(Some(self.real.into())),
            kind => Err(Error::Invalid(format!("{kind} is not a kind of number"))),
        }
    }

    pub fn required(self, name: &str) -> Result<Exact> {
        (self.get()?).ok_or_else(|| Error::Invalid(format!("`{name}` is not set to a number")))
    }

    /// A whole number that is not negative.
    pub fn to_count(self) -> Result<Option<usize>> {
        let count = self.get()?.map(Exact::to_element::<u64>).transpose()?;
        Ok(count.map(|count| count.try_into().unwrap_or(usize::MAX)))
    }

    pub fn to_f64(self) -> Result<Option<f64>> {
        Ok(self.get()?.map(Exact::to_f64))
    }
}

/// The values that count, from the three options that say so.
pub fn valid(min: Number, max: Number, no_data: Number) -> Result<Valid> {
    let (min, max, no_data) = (min.get()?, max.get()?, no_data.get()?);
    Ok(Valid { min, max, no_data })
}
