//! `csr` on a GPU.
//!
//! A work-group takes a tile of dense cells, numbered in row-major order. Tiles ignore where rows
//! end, so no width is too large, too small or needs a program of its own.
//!
//! - Densify: `expand.cl` writes each tile once. If rows are unsorted it only fills, and
//!   `accumulate.cl` then adds the entries in storage order.
//! - Sparsify: `mark.cl` gives each cell a bit and each tile a count; `gather.cl` copies the marked
//!   cells.

use isokern_core::Result;
use isokern_core::csr::{DensifyJob, SparsifyJob};

use crate::threshold::Test;
use crate::{Bytes, Defines, Gpu, Scratch};

const EXPAND: &str = concat!(include_str!("indices.cl"), include_str!("expand.cl"));
const ACCUMULATE: &str = concat!(include_str!("indices.cl"), include_str!("accumulate.cl"));
const MARK: &str = concat!(
    include_str!("../threshold/pixel_test.cl"),
    include_str!("mark.cl")
);
const GATHER: &str = concat!(include_str!("indices.cl"), include_str!("gather.cl"));

const GROUP_SIZE: usize = 256;

/// A tile waits for its entries before it writes, so many small groups keep memory busiest.
const TILE_GROUP_SIZE: usize = 128;

/// Small enough that a GPU's local memory holds a tile for each group that it can run at once.
const TILE_BYTES: usize = 8 << 10;

/// The entries that a group accumulates, on average: a few for each work-item.
const BAND_ENTRIES: usize = 1024;

/// The cells that a work-item of sparsify takes, which are the bits of a `u16`.
const ITEM_CELLS: usize = 16;

pub(crate) fn densify(gpu: &Gpu, mut job: DensifyJob<'_>) -> Result<()> {
    let (row_pointers, columns, values) = (job.row_pointers(), job.columns(), job.values());
    let (element, rows, sorted) = (values.element(), job.rows(), job.is_sorted());
    let wide = u32::from(columns.item_size() == 8);
    let fill = job.fill_bytes().repeat(16 / element.size());
    let (cells, (_, width)) = (job.output().len(), job.output().shape());
    let fills = job.fill_array().map(|fill| fill.cells);
    let first_fill = job.fill_array().map_or(0, |fill| fill.first);
    let dense = job.output();

    let defines = Defines::new()
        .element("T", element.unsigned())
        .set("TILE_BYTES", TILE_BYTES);
    let negative_zero = u64::from(element.is_float()) << (8 * element.size() - 1);
    gpu.program(EXPAND, &defines, TILE_GROUP_SIZE)?.launch(
        "expand",
        (cells * element.size()).div_ceil(TILE_BYTES),
        &[
            &row_pointers,
            &columns,
            &wide,
            &values,
            &u32::from(sorted),
            &negative_zero,
            &Bytes(&fill),
            &fills,
            &first_fill,
            &fills.map_or(1, |fills| fills.len()),
            &rows.start,
            &width,
            &cells,
            &dense,
        ],
    )?;
    if sorted {
        return Ok(());
    }

    // Wrapping addition is the same for signed and unsigned integers.
    let summand = if element.is_float() {
        element
    } else {
        element.unsigned()
    };
    let band_rows = (row_pointers.len().saturating_mul(BAND_ENTRIES) / values.len()).max(1);
    gpu.program(
        ACCUMULATE,
        &Defines::new().element("T", summand),
        GROUP_SIZE,
    )?
    .launch(
        "accumulate",
        rows.len().div_ceil(band_rows),
        &[
            &row_pointers,
            &columns,
            &wide,
            &values,
            &rows.start,
            &rows.end,
            &band_rows,
            &width,
            &dense,
        ],
    )
}

pub(crate) fn sparsify(gpu: &Gpu, mut job: SparsifyJob<'_>) -> Result<()> {
    let dense = job.input();
    let (element, cells, (_, width)) = (dense.element(), dense.len(), dense.shape());
    let test = Test::new(element, job.test());
    let for_mark = test.defines.clone().set("ITEM_CELLS", ITEM_CELLS);
    let for_gather = Defines::new()
        .element("T", element.unsigned())
        .set("ITEM_CELLS", ITEM_CELLS);
    // Both passes must cut the same tiles, so they take the largest group that suits both.
    let mut group_size = GROUP_SIZE;
    let (mark, gather) = loop {
        let mark = gpu.program(MARK, &for_mark, group_size)?;
        let gather = gpu.program(GATHER, &for_gather, mark.group_size())?;
        group_size = gather.group_size();
        if group_size == mark.group_size() {
            break (mark, gather);
        }
    };

    let tiles = cells.div_ceil(mark.group_size() * ITEM_CELLS);
    let marks = gpu.scratch::<u16>(tiles * mark.group_size())?;
    let counts = gpu.scratch::<u64>(tiles)?;
    mark.launch(
        "mark",
        tiles,
        &[
            &dense,
            &cells,
            &Bytes(&test.bytes),
            &test.thresholds,
            &test.period(),
            &marks,
            &counts,
        ],
    )?;

    let (starts, total) = scan(gpu, &counts, tiles)?;
    let wide = u32::from(job.index().size() == 8);
    let Some(entries) = job.reserve(total)? else {
        return Ok(());
    };
    gather.launch(
        "gather",
        tiles,
        &[
            &dense,
            &cells,
            &width,
            &marks,
            &starts,
            &entries.row_pointers,
            &entries.columns,
            &wide,
            &entries.values,
        ],
    )
}

/// Each tile's first entry, and the number of entries. The host needs that number anyway, and a
/// tile has thousands of cells, so the host does the whole scan.
fn scan(gpu: &Gpu, counts: &Scratch, tiles: usize) -> Result<(Scratch, usize)> {
    let mut starts = isokern_core::zeroed::<u64>(tiles)?;
    gpu.read(counts, 0, &mut starts)?;
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    Ok((gpu.upload(&starts)?, total as usize))
}
