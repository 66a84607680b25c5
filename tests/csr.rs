//! `csr` beyond the sizes that the conformance suite can compare.
#![cfg(target_pointer_width = "64")]

use isokern::csr::{Csr, DensifyOptions, Keep};

/// Needs little memory, since a result's pages exist only where it has entries.
#[test]
fn an_array_of_more_than_2_to_the_32_cells_goes_both_ways() -> isokern::Result<()> {
    let device = isokern::cpu();
    for (height, width) in [(65_537, 65_537), (1, (1 << 32) + 9)] {
        let mut pointers = vec![1; height + 1];
        (pointers[0], pointers[height]) = (0, 2);
        let arrays = (pointers, vec![5, width as i64 - 1], vec![1u8, 2]);
        let matrix = Csr::new((height, width), &arrays.0, &arrays.1, &arrays.2)?;

        let dense = device
            .densify(&matrix, &DensifyOptions::default())?
            .into_array()?;
        assert_eq!((dense[[0, 5]], dense[[height - 1, width - 1]]), (1, 2));
        assert_eq!(device.sparsify(&dense, Keep::NonZero)?.into_vecs()?, arrays);
    }
    Ok(())
}
