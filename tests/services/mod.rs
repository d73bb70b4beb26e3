//! The minicluster: on stand-in daemons behind Impala's launcher names, and on the sample's real ones.

mod debugging;
mod failures;
mod guard;
mod lifecycle;
mod loading;
mod mini;
mod native;
mod plans;
mod probes;
mod real;
mod restarts;
mod settings;
