//! The test stage.

use super::{Facts, Graph, Step};
use crate::error::Result;
use crate::event::Stage;
use crate::request::Request;

pub fn steps(graph: &mut Graph, request: &Request, facts: &Facts) -> Result<()> {
    if let Some(tests) = &request.tests {
        let run = facts
            .checkout
            .script("bin/run-all-tests.sh")
            .args(["-e", &tests.strategy]);
        let why = "neither -skiptests nor -notests was given";
        graph.then(Step::new("test", Stage::Test, why).does(run.arg_if(tests.coverage, "-c")));
    }
    Ok(())
}
