//! The reductions.

use isokern::ndarray::Array2;
use isokern::{Element, f16};
use isokern_conformance::byte_offset::inputs::pilatus;
use isokern_conformance::generate::{cast, random};

use super::{LARGE, List, MEDIUM, PILATUS_6M, SMALL, Shape, frames};
use crate::{Call, Layout, Problem};

pub(super) fn reduce(list: &mut List<'_>) {
    /// Positive and of one magnitude, so that every peer's sum is close and finite.
    fn values<T: Element>(shape: Shape, seed: u64) -> Array2<T> {
        random::<u16, _>(shape, seed).mapv(|bits| cast(f64::from(bits) / 256.0))
    }
    fn needle(shape: Shape, seed: u64) -> Array2<f32> {
        let mut haystack = values(shape, seed);
        haystack[(shape.0 - 1, shape.1 - 1)] = -1.0;
        haystack
    }
    for shape in [LARGE, SMALL] {
        list.on("sum f32", shape, Call::Sum, values::<f32>).headline = shape == LARGE;
        list.on("sum u8", shape, Call::Sum, values::<u8>);
        list.on("min_max f32", shape, Call::MinMax, values::<f32>);
        list.on("min_max i32", shape, Call::MinMax, random::<i32, _>);
        list.on("min_max f16", shape, Call::MinMax, values::<f16>);
        list.on("find f32", shape, Call::Find, needle);
    }
    list.on("sum f32", (4, 4), Call::Sum, values::<f32>);
    list.on("min_max f32", PILATUS_6M, Call::MinMax, values::<f32>);
    list.on("sum f16", LARGE, Call::Sum, values::<f16>);
    list.on("stats i32 ≥ 0", PILATUS_6M, Call::Stats, pilatus);
    list.on(
        "histogram u8, random",
        LARGE,
        Call::Histogram,
        random::<u8, _>,
    );
    list.on(
        "histogram u8, constant",
        LARGE,
        Call::Histogram,
        |shape, _| Array2::from_elem(shape, 7u8),
    );
    list.on(
        "histogram u16, random",
        MEDIUM,
        Call::Histogram,
        random::<u16, _>,
    );
    list.add("user-defined sum of a ^ b, i32", MEDIUM, |shape, seed| {
        Ok(Problem::new(Call::XorSum, random::<i32, _>(shape, seed))
            .and(random::<i32, _>(shape, !seed)))
    });
    for shape in [LARGE, MEDIUM] {
        for axis in [0, 1] {
            let name = format!("sum f32 along axis {axis}");
            list.on(&name, shape, Call::SumAxis { axis }, values::<f32>);
        }
        list.add("sum f32, transposed", shape, |shape, seed| {
            Ok(Problem::new(Call::Sum, values::<f32>(shape, seed)).viewed(Layout::Transposed))
        });
    }
    list.on(
        "sum f32 along axis 1",
        (1 << 23, 2),
        Call::SumAxis { axis: 1 },
        values::<f32>,
    );
    list.on(
        "sum u16 along axis 0",
        MEDIUM,
        Call::SumAxis { axis: 0 },
        values::<u16>,
    );
    for (name, call, layout) in [
        ("min_max f32, transposed", Call::MinMax, Layout::Transposed),
        (
            "sum f32, every other column",
            Call::Sum,
            Layout::EveryOtherColumn,
        ),
    ] {
        list.add(name, MEDIUM, move |shape, seed| {
            Ok(Problem::new(call, values::<f32>(shape, seed)).viewed(layout))
        });
    }
    list.add(
        "sum f32, Fortran order, 64 planes",
        (512, 512),
        |shape, seed| {
            Ok(
                Problem::new(Call::Sum, frames(64, shape, seed, values::<f32>))
                    .viewed(Layout::Transposed),
            )
        },
    );
    list.on("sum f32", (1024, 1024), Call::Sum, values::<f32>);
    list.on(
        "sum u8 along axis 0",
        (1 << 23, 3),
        Call::SumAxis { axis: 0 },
        values::<u8>,
    );
    list.on(
        "max f32 along axis 1",
        (4, 1_000_000),
        Call::MaxAxis { axis: 1 },
        values::<f32>,
    );
    list.on("mode u16", (10, 10), Call::Mode, random::<u16, _>);

    let quantiles = |q, min_valid| Call::Quantiles { q, min_valid };
    list.on(
        "3 quantiles i32 ≥ 0",
        PILATUS_6M,
        quantiles(&[0.01, 0.5, 0.999], Some(0)),
        pilatus,
    )
    .headline = true;
    list.on("median f32", MEDIUM, quantiles(&[0.5], None), values::<f32>);
    type Make = fn(Shape, u64) -> Array2<f32>;
    let distributions: [(_, Make); 3] = [
        ("sorted", |shape, _| {
            let step = 256.0 / (shape.0 * shape.1) as f32;
            Array2::from_shape_fn(shape, |(y, x)| (y * shape.1 + x) as f32 * step)
        }),
        ("constant", |shape, _| Array2::from_elem(shape, 7.5)),
        ("heavy tails", |shape, seed| {
            random::<u32, _>(shape, seed).mapv(|bits| u32::MAX as f32 / (bits as f32 + 1.0))
        }),
    ];
    let bins = Call::Bins {
        bins: 1000,
        range: [0.0, 256.0],
    };
    list.on("1000 bins f32", MEDIUM, bins, values::<f32>);
    for (name, make) in distributions {
        list.on(
            &format!("median f32, {name}"),
            MEDIUM,
            quantiles(&[0.5], None),
            make,
        );
        list.on(&format!("1000 bins f32, {name}"), MEDIUM, bins, make);
    }
    for (name, call) in [
        ("std", Call::StdAxis { axis: 0 }),
        ("median", Call::MedianAxis { axis: 0 }),
    ] {
        list.add(
            &format!("{name} i32 along 19 frames"),
            PILATUS_6M,
            move |shape, seed| Ok(Problem::new(call, frames(19, shape, seed, pilatus))),
        );
        for shape in [(3, 1 << 21), (3600, 2048)] {
            list.on(
                &format!("{name} f32 along axis 0"),
                shape,
                call,
                values::<f32>,
            );
        }
    }
    list.add("stats i32 by 1000 rings", PILATUS_6M, |shape, seed| {
        let radius = |y: usize, x: usize| {
            (y.abs_diff(shape.0 / 2) as f64).hypot(x.abs_diff(shape.1 / 2) as f64)
        };
        let rings =
            Array2::from_shape_fn(shape, |(y, x)| (999.9 * radius(y, x) / radius(0, 0)) as i32);
        Ok(Problem::new(Call::Labels, pilatus(shape, seed)).and(rings))
    });
    for (name, count) in [("2", 2), ("a million", 1_000_000)] {
        list.add(
            &format!("stats i32 by {name} labels"),
            PILATUS_6M,
            move |shape, seed| {
                // Patches of three neighbours, scattered over the labels.
                let patches = random::<u32, _>((shape.0, shape.1.div_ceil(3)), !seed);
                let labels =
                    Array2::from_shape_fn(shape, |(y, x)| (patches[(y, x / 3)] % count) as i32);
                Ok(Problem::new(Call::Labels, pilatus(shape, seed)).and(labels))
            },
        );
    }
}
