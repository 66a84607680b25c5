//! Programs, built on first use and kept for later calls.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex};

use isokern_core::{Error, Result};
use isokern_host::lock;

use crate::argument::Argument;
use crate::defines::Defines;
use crate::driver::{Driver, Kernels};
use crate::pending::Pending;

const COMMON: &str = include_str!("common.cl");

/// Users' wavelets and reductions can make any number of programs. The least recently used go.
const MOST_PROGRAMS: usize = 256;

/// The local memory left for alignment and for the driver's own use.
const SPARE_LOCAL_BYTES: usize = 256;

/// CUDA's limit, which also keeps a group's number in an `i32`.
const MOST_GROUPS: usize = i32::MAX as usize;

/// The work-group that a launcher wants. A plain number is a size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Group {
    size: usize,
    fixed_bytes: usize,
    item_bytes: usize,
}

impl From<usize> for Group {
    fn from(size: usize) -> Self {
        Self {
            size,
            fixed_bytes: 0,
            item_bytes: 0,
        }
    }
}

impl Group {
    /// Says that the program's hungriest kernel declares `fixed + per_item * GROUP_SIZE` bytes of
    /// local memory, so that a group that cannot fit is never compiled.
    pub(crate) fn local_bytes(self, fixed: usize, per_item: usize) -> Self {
        Self {
            fixed_bytes: fixed,
            item_bytes: per_item,
            ..self
        }
    }
}

/// The kernels of one source file, built for one size of work-group.
#[derive(Debug)]
pub(crate) struct Program {
    kernels: Box<dyn Kernels>,
    group_size: usize,
    pending: Arc<Pending>,
}

impl Program {
    /// The work-items in each group, a power of two. Kernels know it as `GROUP_SIZE`.
    pub(crate) fn group_size(&self) -> usize {
        self.group_size
    }

    /// Enqueues the kernel `name` on `groups` work-groups.
    pub(crate) fn launch(
        &self,
        name: &str,
        groups: usize,
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        if groups == 0 {
            return Ok(());
        }
        if groups > MOST_GROUPS {
            return Err(Error::Unsupported(format!(
                "the kernel {name} would need {groups} work-groups, but a launch has at most {MOST_GROUPS}"
            )));
        }
        let values = arguments.iter().map(|argument| argument.value());
        let values = values.collect::<Result<Vec<_>>>()?;
        // SAFETY: the source and its launcher are this crate's, or came with a user's promise.
        let launched = unsafe { self.kernels.launch(name, groups, &values) };
        self.pending.add();
        launched
    }
}

/// What a program was built from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recipe {
    pub(crate) group: Group,
    pub(crate) defines: Defines,
    pub(crate) source: &'static str,
}

/// A program, once it is built. Its lock is held meanwhile, so that threads which need the same
/// program build it once, and those which need another do not wait.
type Slot = Arc<Mutex<Option<Arc<Program>>>>;

/// The programs asked for so far.
#[derive(Debug)]
pub(crate) struct Programs {
    /// The most recently used is last.
    slots: Mutex<Vec<(Recipe, Slot)>>,
    pending: Arc<Pending>,
}

impl Programs {
    pub(crate) fn new(pending: Arc<Pending>) -> Self {
        Self {
            slots: Mutex::default(),
            pending,
        }
    }

    pub(crate) fn get(&self, driver: &dyn Driver, recipe: Recipe) -> Result<Arc<Program>> {
        let slot = self.slot(&recipe);
        let mut program = lock(&slot);
        match &*program {
            Some(program) => Ok(Arc::clone(program)),
            None => Ok(Arc::clone(
                program.insert(Arc::new(self.build(driver, &recipe)?)),
            )),
        }
    }

    fn slot(&self, recipe: &Recipe) -> Slot {
        let mut slots = lock(&self.slots);
        let entry = match slots.iter().rposition(|(known, _)| known == recipe) {
            Some(index) => slots.remove(index),
            None => (recipe.clone(), Slot::default()),
        };
        if slots.len() == MOST_PROGRAMS {
            slots.remove(0);
        }
        let slot = Arc::clone(&entry.1);
        slots.push(entry);
        slot
    }

    /// Starts from the largest group that fits local memory. A kernel's need of registers is known
    /// only once it is built, so the group is then halved until the driver accepts it.
    fn build(&self, driver: &dyn Driver, recipe: &Recipe) -> Result<Program> {
        let (info, limits, group) = (driver.info(), driver.limits(), recipe.group);
        if recipe.defines.needs_f64 && !info.supports_f64 {
            return Err(Error::unsupported(info, "f64"));
        }
        let room = (limits.local_memory).saturating_sub(SPARE_LOCAL_BYTES + group.fixed_bytes);
        let fitting = room.checked_div(group.item_bytes).unwrap_or(usize::MAX);
        let largest = group.size.min(limits.group_size).min(fitting).max(1);
        // `#line` makes a build log count from the start of each part.
        let source = [COMMON, &recipe.defines.text, recipe.source].join("#line 1\n");
        for group_size in (0..=largest.ilog2()).rev().map(|power| 1 << power) {
            if let Some(kernels) = driver.compile(&source, group_size)? {
                return Ok(Program {
                    kernels,
                    group_size,
                    pending: Arc::clone(&self.pending),
                });
            }
        }
        let what = format!(
            "a kernel that needs more than its {} bytes of local memory",
            limits.local_memory
        );
        Err(Error::unsupported(info, what))
    }
}
