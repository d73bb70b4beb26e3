//! The tests that run the binary. They are one program, so `support` is compiled once.

mod demo;
mod engine;
mod fetch;
mod impala;
mod manual;
mod mirror;
mod promises;
mod release;
mod report;
mod services;
mod support;
mod tools;
