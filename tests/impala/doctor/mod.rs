//! `buildall doctor` on made-up machines. `--fix` is run only by ci/throwaway-root.

mod findings;
mod machine;
mod platform;
mod postgres;
mod preflight;
