//! isokern's OpenCL backend, which needs no driver to build or start.
