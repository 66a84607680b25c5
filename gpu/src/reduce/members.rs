//! The defines and the arguments that `members.cl` and `permutation.cl` take.

use isokern_core::Result;
use isokern_core::reduce::{Counted, Lanes};

use crate::{Argument, Defines, Gpu, Program, Scratch};

/// A kernel's source, after the files that it builds on.
macro_rules! with_members {
    ($($file:literal),*) => {
        concat!(
            include_str!("element.cl"),
            include_str!("permutation.cl"),
            include_str!("members.cl"),
            $(include_str!($file)),*
        )
    };
}
pub(super) use with_members;

/// Lanes in registers are filled up to a multiple of this, so that few programs serve all lengths.
const HELD_STEP: usize = 4;

/// The permutation of some lanes on the device, if they have one.
pub(super) fn upload_permutation(gpu: &Gpu, lanes: Lanes<'_>) -> Result<Option<Scratch>> {
    let axes = lanes.permutation;
    let words = [axes.len()]
        .into_iter()
        .chain(axes.iter().flatten().copied());
    let upload = || gpu.upload(&words.map(|word| word as u64).collect::<Vec<_>>());
    (!axes.is_empty()).then(upload).transpose()
}

/// The operands that every kernel over members starts with.
pub(super) struct Members<'a> {
    pub(super) counted: Counted<'a>,
    /// The ordinals that count.
    pub(super) valid: [u64; 2],
    axes: Option<Scratch>,
    is_labelled: bool,
    /// The registers that hold a lane, or 0 if it is read again for each pass.
    held: usize,
}

impl<'a> Members<'a> {
    /// Of some lanes, or else of labels.
    pub(super) fn new(gpu: &Gpu, counted: Counted<'a>, lanes: Option<Lanes<'_>>) -> Result<Self> {
        Ok(Self {
            counted,
            valid: counted.ordinals(),
            axes: lanes.map_or(Ok(None), |lanes| upload_permutation(gpu, lanes))?,
            is_labelled: lanes.is_none(),
            held: 0,
        })
    }

    /// Keeps each lane of `len` members, at most 64, in registers. Returns the number of registers.
    pub(super) fn hold(&mut self, len: usize) -> usize {
        self.held = len.next_multiple_of(HELD_STEP);
        self.held
    }

    /// The number of elements after which the mask repeats.
    fn period(&self) -> usize {
        self.counted.include.unwrap_or(self.counted.input).len()
    }

    pub(super) fn defines(&self) -> Defines {
        Defines::new()
            .element("T", self.counted.input.element())
            .set("PERMUTED", u8::from(self.axes.is_some()))
            .set(
                "REPEATED",
                u8::from(self.period() < self.counted.input.len()),
            )
            .set("HELD", self.held)
            .set("HELD_STEP", HELD_STEP)
            .set("LABELLED", u8::from(self.is_labelled))
    }

    /// Launches a kernel whose parameters are `COUNTED` and then `rest`.
    pub(super) fn launch(
        &self,
        program: &Program,
        kernel: &str,
        groups: usize,
        rest: &[&dyn Argument],
    ) -> Result<()> {
        let (Counted { input, include, .. }, [low, high]) = (self.counted, self.valid);
        let counted: [&dyn Argument; _] =
            [&input, &include, &self.period(), &self.axes, &low, &high];
        program.launch(kernel, groups, &[&counted, rest].concat())
    }
}
