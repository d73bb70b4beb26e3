//! `buildall report`, on real builds and on files made for the purpose.

mod bundle;
mod compiler;
mod crash;
mod page;
mod run;
mod scale;
