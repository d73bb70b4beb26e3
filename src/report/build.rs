pub use crate::cmake::{Build, Edge, EdgeKind, FileId, Generator, Includes};
