//! The sample checkout, embedded, and the demo that runs the pipeline on it.
