//! Events as JSON, one to a line.

use std::time::SystemTime;

use super::{Options, out_verbatim};
use crate::base::files::Versioned;
use crate::base::secret::scrubbed_json;
use crate::engine::event::{Event, Listener};

const FORMAT: u32 = 1;

pub struct Json {
    verbose: bool,
}

impl Json {
    pub fn new(options: Options) -> Json {
        Json {
            verbose: options.verbose,
        }
    }
}

impl Listener for Json {
    fn event(&mut self, event: &Event) {
        if matches!(event, Event::Output { .. }) && !self.verbose {
            return;
        }
        if let Ok(mut json) = scrubbed_json(&Versioned::new(FORMAT, event)) {
            json["time"] = humantime::format_rfc3339_millis(SystemTime::now())
                .to_string()
                .into();
            out_verbatim(&json.to_string());
        }
    }
}
