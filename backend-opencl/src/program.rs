//! Programs, built on first use and kept for later calls.

use std::fmt::{Display, Write};
use std::sync::{Arc, Mutex};

use isokern_core::{ElementType, Error, Result};
use isokern_host::lock;

use crate::OpenCl;
use crate::argument::Argument;
use crate::driver::{Kernel, Queue};

const PRELUDE: &str = include_str!("prelude.cl");

/// Users' wavelets and reductions can make any number of programs. The least recently used go.
const MOST_PROGRAMS: usize = 256;

/// The text that specialises a source file. It comes after the prelude and before the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Defines {
    text: String,
    needs_f64: bool,
}

impl Defines {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Defines the macro `name`.
    pub(crate) fn set(mut self, name: impl Display, value: impl Display) -> Self {
        writeln!(self.text, "#define {name} {value}").expect("a string accepts any text");
        self
    }

    /// Defines `name` as an element type, with `name_BYTES`, `name_IS_FLOAT` and `name_IS_SIGNED`.
    pub(crate) fn element(mut self, name: &str, element: ElementType) -> Self {
        self.needs_f64 |= element == ElementType::F64;
        self.set(name, element)
            .set(format_args!("{name}_BYTES"), element.size())
            .set(
                format_args!("{name}_IS_FLOAT"),
                u8::from(element.is_float()),
            )
            .set(
                format_args!("{name}_IS_SIGNED"),
                u8::from(element.is_signed()),
            )
    }

    /// Adds source that is known only at run time.
    pub(crate) fn text(mut self, source: &str) -> Self {
        self.text.extend([source, "\n"]);
        self
    }
}

/// The kernels of one source file, built for one size of work-group.
#[derive(Debug)]
pub(crate) struct Program {
    queue: Arc<Queue>,
    kernels: Vec<Kernel>,
    group_size: usize,
}

impl Program {
    /// The work-items in each group, a power of two. Kernels know it as `GROUP_SIZE`.
    pub(crate) fn group_size(&self) -> usize {
        self.group_size
    }

    /// Enqueues the kernel `name` over a grid of work-groups, of one to three dimensions.
    pub(crate) fn launch<const N: usize>(
        &self,
        name: &str,
        groups: [usize; N],
        arguments: &[&dyn Argument],
    ) -> Result<()> {
        const { assert!(1 <= N && N <= 3) };
        let kernel = self.kernels.iter().find(|kernel| kernel.name == name);
        let kernel =
            kernel.ok_or_else(|| Error::Driver(format!("the program has no kernel {name}")))?;
        if groups.contains(&0) {
            return Ok(());
        }
        let grid = std::array::from_fn(|axis| groups.get(axis).copied().unwrap_or(1));
        let values = arguments.iter().map(|argument| argument.value());
        self.queue.launch(kernel, grid, self.group_size, values)
    }
}

/// What a program was built from.
#[derive(Debug)]
struct Recipe {
    source: &'static str,
    defines: Defines,
    wanted_group_size: usize,
}

/// The programs built so far.
#[derive(Debug, Default)]
pub(crate) struct Programs {
    /// The most recently used is last.
    built: Mutex<Vec<(Recipe, Arc<Program>)>>,
    /// Held during a build, so that threads which need the same program build it once.
    building: Mutex<()>,
}

impl Programs {
    fn find(&self, matches: impl Fn(&Recipe) -> bool) -> Option<Arc<Program>> {
        let mut built = lock(&self.built);
        let index = built.iter().rposition(|(recipe, _)| matches(recipe))?;
        built[index..].rotate_left(1);
        built.last().map(|(_, program)| Arc::clone(program))
    }

    fn add(&self, recipe: Recipe, program: Arc<Program>) {
        let mut built = lock(&self.built);
        if built.len() == MOST_PROGRAMS {
            built.remove(0);
        }
        built.push((recipe, program));
    }
}

impl OpenCl {
    /// The program made of the prelude, `defines` and `source`.
    ///
    /// Its work-groups have the largest power of two of work-items, up to `wanted_group_size`,
    /// with which all its kernels can run.
    pub(crate) fn program(
        &self,
        source: &'static str,
        defines: &Defines,
        wanted_group_size: usize,
    ) -> Result<Arc<Program>> {
        let matches = |recipe: &Recipe| {
            recipe.wanted_group_size == wanted_group_size
                && recipe.defines == *defines
                && recipe.source == source
        };
        if let Some(program) = self.programs.find(matches) {
            return Ok(program);
        }
        let _alone = lock(&self.programs.building);
        if let Some(program) = self.programs.find(matches) {
            return Ok(program);
        }
        let recipe = Recipe {
            source,
            defines: defines.clone(),
            wanted_group_size,
        };
        let program = Arc::new(self.build(&recipe)?);
        self.programs.add(recipe, Arc::clone(&program));
        Ok(program)
    }

    /// A kernel's limits are known only once it is built, so this halves the group until they hold.
    fn build(&self, recipe: &Recipe) -> Result<Program> {
        let adapter = &self.adapter;
        if recipe.defines.needs_f64 && !adapter.info.supports_f64 {
            return Err(Error::unsupported(&adapter.info, "f64"));
        }
        // Without `-w`, some compilers print to the application's standard error.
        let options = if adapter.has_exact_sqrt {
            c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
        } else {
            c"-cl-std=CL1.2 -w"
        };
        let largest = recipe.wanted_group_size.min(adapter.max_group_size).max(1);
        for group_size in (0..=largest.ilog2()).rev().map(|power| 1 << power) {
            let device = Defines::new()
                .set("GROUP_SIZE", group_size)
                .set("SQRT_IS_EXACT", u8::from(adapter.has_exact_sqrt));
            // `#line` makes a build log count from the start of each part.
            let sources = [
                &device.text,
                PRELUDE,
                "#line 1\n",
                &recipe.defines.text,
                "#line 1\n",
                recipe.source,
            ];
            let kernels = self.queue.compile(&sources, options)?;
            let fits = |kernel: &Kernel| {
                kernel.max_group_size >= group_size && kernel.local_memory <= adapter.local_memory
            };
            if kernels.iter().all(fits) {
                return Ok(Program {
                    queue: Arc::clone(&self.queue),
                    kernels,
                    group_size,
                });
            }
        }
        let what = format!(
            "a kernel that needs more than its {} bytes of local memory",
            adapter.local_memory
        );
        Err(Error::unsupported(&adapter.info, what))
    }
}
