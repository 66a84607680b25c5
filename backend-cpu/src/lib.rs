//! isokern's CPU backend: SIMD kernels on rayon.
