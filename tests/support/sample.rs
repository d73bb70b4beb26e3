//! The sample checkout as a fixture.
