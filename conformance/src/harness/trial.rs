//! One run of a call on one device.

use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytemuck::{cast_slice, pod_collect_to_vec};
use isokern_core::{AsInput, AsOutput, Buffer, Device, Item, Result, Source, Target};
use isokern_host::FloatMode;
use ndarray::{ArrayView, ArrayViewMut, Dimension, IntoDimension, Ix1};

use super::Layout;

use super::float_mode::CallerMode;
use super::layout::{Guarded, POISON};
use super::record::{Bits, Content, Record};
use crate::Mismatch;

/// Hands a call its operands, and collects its results.
pub(crate) struct Trial {
    pub device: Device,
    /// The layouts that operands take in turn.
    layouts: Vec<Layout>,
    mode: CallerMode,
    operands: Cell<usize>,
    records: RefCell<Vec<Record>>,
    /// The first thing that is wrong whatever the reference says.
    fault: RefCell<Option<Box<Mismatch>>>,
}

/// An input or an output in one of the trial's layouts. It reports to the trial when dropped.
pub(crate) struct Operand<'t, T: Item, D: Dimension> {
    trial: &'t Trial,
    role: Role,
    initial: Bits,
    place: Place<T, D>,
}

#[derive(Clone, Copy)]
enum Role {
    Input,
    Output,
}

enum Place<T: Item, D: Dimension> {
    Host(Guarded, D),
    Resident(Buffer<T, D>),
}

impl Trial {
    /// Gives the call's records or its error, unless it did something that no call may do.
    pub(super) fn run(
        device: &Device,
        layouts: &[Layout],
        mode: FloatMode,
        call: &dyn Fn(&Self) -> Result<()>,
    ) -> Result<Result<Vec<Record>>, Box<Mismatch>> {
        let trial = Self {
            device: device.clone(),
            layouts: layouts.to_vec(),
            mode: CallerMode::new(mode),
            operands: Cell::default(),
            records: RefCell::default(),
            fault: RefCell::default(),
        };
        let result = catch_panic("call", || call(&trial));
        trial.leave_mode();
        let result = result?;
        match trial.fault.into_inner() {
            Some(fault) => Err(fault),
            None => Ok(result.map(|()| trial.records.into_inner())),
        }
    }

    /// A copy of a row-major array, which the call must leave unchanged.
    pub(crate) fn input<A: AsInput + ?Sized>(
        &self,
        array: &A,
    ) -> Result<Operand<'_, A::Item, A::Dim>> {
        let source = array.source();
        let dim = source.raw_dim();
        self.place(Role::Input, bits(source)?, dim)
    }

    /// A poisoned array for a `*_into` call. What the call leaves in it is recorded.
    pub(crate) fn output<T: Item, S: IntoDimension>(
        &self,
        shape: S,
    ) -> Result<Operand<'_, T, S::Dim>> {
        let dim = shape.into_dimension();
        let poison = vec![POISON; dim.size() * size_of::<T>()];
        self.place(Role::Output, Bits::of::<T>(dim.slice(), poison), dim)
    }

    /// Records an array, on the host or resident.
    pub(crate) fn array<A: AsInput + ?Sized>(&self, name: &'static str, array: &A) -> Result<()> {
        self.record(name, Content::Array(bits(array.source())?));
        Ok(())
    }

    /// Records a number or a small struct by its `Debug` text. Arrays do not show all of theirs.
    pub(crate) fn value(&self, name: &'static str, value: &dyn Debug) -> Result<()> {
        self.leave_mode();
        self.record(name, Content::Value(format!("{value:?}")));
        Ok(())
    }

    /// Records a list of [`value`](Self::value)s.
    pub(crate) fn list(&self, name: &'static str, values: &[impl Debug]) -> Result<()> {
        self.leave_mode();
        let texts = values.iter().map(|value| format!("{value:?}")).collect();
        self.record(name, Content::List(texts));
        Ok(())
    }

    fn record(&self, name: &'static str, content: Content) {
        self.leave_mode();
        self.records.borrow_mut().push(Record { name, content });
    }

    fn leave_mode(&self) {
        let fault = self.mode.leave();
        self.fault.replace_with(|first| first.take().or(fault));
    }

    fn place<T: Item, D: Dimension>(
        &self,
        role: Role,
        initial: Bits,
        dim: D,
    ) -> Result<Operand<'_, T, D>> {
        self.leave_mode();
        let place = match self.guard(&initial) {
            Some(guarded) => Place::Host(guarded, dim),
            None => Place::Resident(self.upload(&initial)?.into_shape(dim)?),
        };
        Ok(Operand {
            trial: self,
            role,
            initial,
            place,
        })
    }

    /// Puts an array in the next layout, unless that is the resident one.
    fn guard(&self, array: &Bits) -> Option<Guarded> {
        let turn = self.operands.replace(self.operands.get() + 1);
        let layout = self.layouts[turn % self.layouts.len()];
        (layout != Layout::Resident).then(|| Guarded::new(array, layout))
    }

    fn upload<T: Item>(&self, array: &Bits) -> Result<Buffer<T, Ix1>> {
        self.device
            .upload(&pod_collect_to_vec::<u8, T>(&array.bytes))
    }

    /// Judges what an operand holds after the call, and whether the poison around it is intact.
    fn retire(&self, role: Role, initial: &Bits, bytes: Result<Vec<u8>>, stray: Option<isize>) {
        let name = match role {
            Role::Input => "input",
            Role::Output => "output",
        };
        let after = bytes.map(|bytes| Bits {
            shape: initial.shape.clone(),
            bytes,
            ..*initial
        });
        let fault = match (stray, after, role) {
            (Some(offset), ..) => Some(Mismatch::new(
                &format!("memory around the {name}"),
                "no write",
                format!("a write at byte {offset} from its lowest address"),
            )),
            (_, Err(error), _) => Some(Mismatch::new(name, "a readable buffer", error)),
            (_, Ok(after), Role::Input) => initial.difference("input after the call", &after),
            (_, Ok(after), Role::Output) => return self.record(name, Content::Array(after)),
        };
        self.fault.replace_with(|first| first.take().or(fault));
    }
}

const ROW_MAJOR: &str = "a case makes row-major arrays, and leaves other layouts to the trial";

fn bits<T: Item, D: Dimension>(source: Source<'_, T, D>) -> Result<Bits> {
    Ok(match source {
        Source::Host(view) => Bits::of::<T>(view.shape(), bytes(view.as_slice().expect(ROW_MAJOR))),
        Source::Resident(buffer) => Bits::of::<T>(buffer.shape(), bytes(&buffer.to_vec()?)),
    })
}

fn bytes<T: Item>(items: &[T]) -> Vec<u8> {
    cast_slice(items).to_vec()
}

const FITS: &str = "a layout's strides stay inside its span";

impl<T: Item, D: Dimension> AsInput for Operand<'_, T, D> {
    type Item = T;
    type Dim = D;

    fn source(&self) -> Source<'_, T, D> {
        self.trial.mode.enter();
        match &self.place {
            Place::Host(guarded, dim) => {
                let (shape, items) = guarded.parts(dim.clone());
                Source::Host(ArrayView::from_shape(shape, items).expect(FITS))
            }
            Place::Resident(buffer) => buffer.source(),
        }
    }
}

impl<T: Item, D: Dimension> AsOutput for Operand<'_, T, D> {
    fn target(&mut self) -> Target<'_, T, D> {
        self.trial.mode.enter();
        match &mut self.place {
            Place::Host(guarded, dim) => {
                let (shape, items) = guarded.parts_mut(dim.clone());
                Target::Host(ArrayViewMut::from_shape(shape, items).expect(FITS))
            }
            Place::Resident(buffer) => buffer.target(),
        }
    }
}

impl<T: Item, D: Dimension> Drop for Operand<'_, T, D> {
    fn drop(&mut self) {
        // Reading from a backend that has just panicked could panic again, and abort the run.
        if std::thread::panicking() {
            return;
        }
        self.trial.leave_mode();
        let (after, stray) = match &mut self.place {
            Place::Host(guarded, _) => (Ok(guarded.take_items()), guarded.first_stray_byte()),
            Place::Resident(buffer) => (buffer.to_vec().map(|items| bytes(&items)), None),
        };
        self.trial.retire(self.role, &self.initial, after, stray);
    }
}

/// Turns a panic into a mismatch, so that the other cases still run.
pub(super) fn catch_panic<T>(subject: &str, work: impl FnOnce() -> T) -> Result<T, Box<Mismatch>> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = (panic.downcast_ref::<String>().map(String::as_str))
            .or(panic.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        Mismatch::new(subject, "no panic", format!("a panic: {message}"))
    })
}
