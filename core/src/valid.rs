//! Which of a file's pixels are measurements.
