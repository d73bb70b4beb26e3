//! The checks that a pipeline makes first.

use crate::support::stub::Stub;
use crate::support::write;

#[test]
fn a_pipeline_warns_of_what_its_own_stages_lack_and_goes_on() {
    let stub = Stub::new();
    let needs = "version = 1\n[host]\nmemory_gb = 99999\nprograms = ['no-such-program']\n";
    write(stub.file("toolchain.toml"), needs);
    stub.buildall("-noclean -notests")
        .succeeds()
        .says("wants 99999")
        .says("not on PATH: no-such-program");
    stub.buildall("-notests --only clean")
        .succeeds()
        .never_says("99999");
}
