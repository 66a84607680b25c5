//! Decoding, files and sparse matrices.

use std::path::Path;

use isokern::cbf::{self, WriteOptions};
use isokern::csr::{Csr, Keep};
use isokern::ndarray::{Array1, Array2};
use isokern::{AnyArray, Element, Error, Result, cpu};
use isokern_conformance::byte_offset::inputs::{pilatus, poisson};
use isokern_conformance::csr::inputs::random_dense;
use isokern_conformance::generate::random;
use tempfile::TempDir;

use super::{LARGE, List, MEDIUM, PILATUS_6M, SMALL, Shape};
use crate::{Call, Problem};

pub(super) fn decode(list: &mut List<'_>) {
    fn byte_offset(frame: AnyArray) -> Result<Problem> {
        let stream = cpu().encode_byte_offset_any((&frame).into(), &Default::default())?;
        let shape = (frame.shape()[0], frame.shape()[1]);
        Ok(Problem::new(Call::Decode { shape }, stream.into_array()?))
    }
    /// Writes `count` files, which take a few distinct frames in turn.
    fn files(call: Call, count: usize, shape: Shape, seed: u64) -> Result<Problem> {
        let io = |cause| Error::Io {
            path: std::env::temp_dir(),
            cause,
        };
        let frames: Vec<_> = (0..count.min(4) as u64)
            .map(|index| pilatus(shape, seed + index))
            .collect();
        let contents = frames
            .iter()
            .map(|frame| cbf::to_bytes(&cpu(), frame, &WriteOptions::default()));
        let contents = contents.collect::<Result<Vec<_>>>()?;
        let folder = TempDir::new().map_err(io)?;
        let files: Vec<_> = (0..count)
            .map(|index| folder.path().join(format!("{index}.cbf")))
            .collect();
        for (path, bytes) in files.iter().zip(contents.iter().cycle()) {
            std::fs::write(path, bytes).map_err(io)?;
        }
        Ok(Problem {
            files,
            _folder: Some(folder),
            ..(frames[1..].iter().cloned())
                .fold(Problem::new(call, frames[0].clone()), Problem::and)
        })
    }
    const REAL: &str = "cbf/pilatus6m_run2.cbf.gz";
    list.sample("decode Pilatus 6M", REAL, |path| {
        byte_offset(cbf::read(&cpu(), path)?.data)
    });
    list.sample("encode Pilatus 6M", REAL, |path| {
        Ok(Problem::new(Call::Encode, cbf::read(&cpu(), path)?.data))
    });
    for shape in [PILATUS_6M, (195, 487)] {
        list.add("decode", shape, |shape, seed| {
            byte_offset(pilatus(shape, seed).into())
        })
        .headline = shape == PILATUS_6M;
        list.on("encode", shape, Call::Encode, pilatus);
    }
    list.add("decode, 60 % escapes", PILATUS_6M, |shape, seed| {
        byte_offset(poisson(shape, 30000.0, seed).into())
    });
    list.add("read a file, MD5 checked", PILATUS_6M, |shape, seed| {
        files(Call::ReadCbf { md5: true }, 1, shape, seed)
    });
    list.add("read a file, MD5 skipped", PILATUS_6M, |shape, seed| {
        files(Call::ReadCbf { md5: false }, 1, shape, seed)
    });
    list.add("stack 200 files", PILATUS_6M, |shape, seed| {
        files(Call::Series, 200, shape, seed)
    })
    .headline = true;
    list.add("stack 2000 files", (195, 487), |shape, seed| {
        files(Call::Series, 2000, shape, seed)
    });
    list.add("stack 64 files", (4362, 4148), |shape, seed| {
        files(Call::Series, 64, shape, seed)
    });

    fn bitshuffle<T: Element>(frame: Array2<T>) -> Result<Problem> {
        let call = Call::Bitshuffle {
            shape: frame.dim(),
            dtype: T::TYPE,
        };
        Ok(Problem::new(
            call,
            Array1::from(cpu().encode_bitshuffle(&frame)?),
        ))
    }
    fn counts(path: &Path) -> Result<Array2<i32>> {
        let frame = cbf::read(&cpu(), path)?.data;
        Ok(frame
            .view()
            .typed()?
            .into_dimensionality()
            .expect("a frame is 2-D")
            .to_owned())
    }
    list.sample("bitshuffle u16 Pilatus 6M", REAL, |path| {
        bitshuffle(counts(path)?.mapv(|count| count as u16))
    });
    list.sample("bitshuffle u32 Pilatus 6M", REAL, |path| {
        bitshuffle(counts(path)?.mapv(i32::cast_unsigned))
    });
    list.add("bitshuffle u16", PILATUS_6M, |shape, seed| {
        bitshuffle(pilatus(shape, seed).mapv(|count| count as u16))
    })
    .headline = true;
    list.add(
        "bitshuffle u32, nearly dark",
        (4362, 4148),
        |shape, seed| bitshuffle(poisson(shape, 1e-4, seed).mapv(i32::cast_unsigned)),
    );
    list.add("bitshuffle u16, noise", PILATUS_6M, |shape, seed| {
        bitshuffle(random::<u16, _>(shape, seed))
    });
}

pub(super) fn csr(list: &mut List<'_>) {
    fn densify<T: Element>(dense: &Array2<T>, allocating: bool) -> Result<Problem> {
        let matrix: Csr<T> = cpu().sparsify(dense, Keep::NonZero)?;
        let (pointers, columns, values) = matrix.into_vecs()?;
        let call = Call::Densify {
            shape: dense.dim(),
            allocating,
            rows: None,
        };
        Ok(Problem::new(call, Array1::from(pointers))
            .and(Array1::from(columns))
            .and(Array1::from(values)))
    }
    let sparse =
        |percent: u8, shape, seed| random_dense::<f32>(shape, f64::from(percent) / 100.0, seed);
    for (shape, percent) in [
        (MEDIUM, 1),
        (MEDIUM, 20),
        (LARGE, 1),
        (SMALL, 1),
        ((1 << 21, 8), 10),
        ((8, 1 << 21), 1),
    ] {
        let make = move |shape, seed| densify(&sparse(percent, shape, seed), false);
        list.add(&format!("densify f32, {percent} %"), shape, make)
            .headline = shape == LARGE;
    }
    list.add(
        "densify f32, 1 %, allocating",
        MEDIUM,
        move |shape, seed| densify(&sparse(1, shape, seed), true),
    );
    list.add("densify f32, one dense row", MEDIUM, |shape, _| {
        densify(
            &Array2::from_shape_fn(shape, |(y, _)| f32::from(y == shape.0 / 2)),
            false,
        )
    });
    list.add(
        "densify i32, a frame's counts",
        (1679, 1475),
        |shape, seed| densify(&poisson(shape, 0.02, seed), false),
    );
    for percent in [1, 20] {
        list.add(
            &format!("sparsify f32, {percent} %"),
            MEDIUM,
            move |shape, seed| Ok(Problem::new(Call::Sparsify, sparse(percent, shape, seed))),
        );
    }
    list.add(
        "densify f32, 256 rows of",
        (1_000_000, 32),
        move |shape, seed| {
            let mut problem = densify(&sparse(10, shape, seed), true)?;
            let rows = Some((shape.0 / 2, shape.0.min(shape.0 / 2 + 256)));
            problem.call = Call::Densify {
                shape,
                allocating: true,
                rows,
            };
            Ok(problem)
        },
    );
}
