//! Each operation's options and results. Its jobs, and the helpers for backends, stay in
//! `isokern-core`.

pub mod reduce {
    //! Sums, extrema, statistics, quantiles, searches, histograms and reductions of your own.
    //!
    //! Start at [`Device::stats`](crate::Device::stats). [`isokern_core::reduce`] defines each
    //! result to the bit.

    pub use isokern_core::reduce::{
        AnyGroupStats, AnyStats, Axes, AxisOp, Bins, DeviceForm, Extrema, GroupStats, Histogram,
        Inputs, Labels, MAX_ACCUMULATOR_BYTES, MAX_BINS, MAX_GROUP_LEN, MAX_LABELS, Number,
        Numeric, OpenClForm, Position, Reduction, Statistic, Stats, StatsOptions, mode_of,
    };
}

pub mod byte_offset {
    //! The compression of CBF detector files.
    //!
    //! Start at [`Device::decode_byte_offset`](crate::Device::decode_byte_offset).
    //! [`isokern_core::byte_offset`] defines the format.

    pub use isokern_core::byte_offset::{DecodeOptions, Dialect, EncodeOptions};
}

pub mod csr {
    //! Sparse matrices to dense arrays and back.
    //!
    //! Start at [`Csr`] and [`Device::densify`](crate::Device::densify). [`isokern_core::csr`]
    //! defines each result to the bit.

    pub use isokern_core::csr::{
        AnyCsr, Csr, CsrBuffers, DensifyOptions, Index, Keep, ScalarOrArray, SparsifyOptions,
    };
}

pub mod corners {
    //! OpenCV's `goodFeaturesToTrack`, and peaks.
    //!
    //! Start at [`Device::corners`](crate::Device::corners). [`isokern_core::corners`] defines each
    //! result to the bit.

    pub use isokern_core::corners::{
        Color, Corner, CornerOptions, Found, Gradient, Peak, PeakOptions, RefineOptions,
        ResponseOptions, ScalarOrArray, Score,
    };
}

pub mod dwt {
    //! Wavelet transforms by lifting, and denoising.
    //!
    //! Start at [`Device::dwt`](crate::Device::dwt). [`isokern_core::dwt`] defines each result to
    //! the bit.

    pub use isokern_core::dwt::{
        Band, DenoiseOptions, DwtOptions, FloatSteps, FloatUpdate, IntegerUpdate, MAX_LEVELS,
        MAX_REACH, MAX_STEPS, Parity, Shrink, Step, Subband, Taps, Wavelet,
    };
}
