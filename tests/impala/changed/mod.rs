//! The commands that read git's history: `buildall test --changed` and `buildall bisect`.

mod bisect;
mod ranking;
