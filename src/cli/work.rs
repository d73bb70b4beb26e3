//! What a command's arguments come to: a plan, or work that has none.

use super::app::App;
use super::output::Output;
use crate::base::error::{Error, Result};
use crate::driver::Plan;
use crate::ui;

/// Nothing has been done yet, so `buildall plan` can show it or refuse it.
pub struct Work<'a>(Perform<'a>);

type Perform<'a> = Box<dyn FnOnce(&App) -> Result<Output> + 'a>;

impl<'a> Work<'a> {
    /// A plan whose run is all that the command shows.
    pub fn plan(plan: Plan<'a>) -> Self {
        Work::plan_then(plan, |ran| ran.map(|()| Output::default()))
    }

    /// A plan, and what the command makes of its value or its error.
    pub fn plan_then<T: 'a>(
        plan: Plan<'a, T>,
        show: impl FnOnce(Result<T>) -> Result<Output> + 'a,
    ) -> Self {
        Work(Box::new(|app| {
            if !app.only_plans {
                return show(app.driver.run(plan, app).into_result());
            }
            let preview = app.driver.preview(plan, app)?;
            preview.warnings.iter().for_each(ui::warn);
            Ok(Output::new(preview.json, [preview.text]))
        }))
    }

    /// Work that only looks, or that hands the terminal to another program.
    pub fn without_plan(work: impl FnOnce() -> Result<Output> + 'a) -> Self {
        Work(Box::new(|app| match app.only_plans {
            true => Err(no_plan()),
            false => work(),
        }))
    }

    pub fn perform(self, app: &App) -> Result<Output> {
        self.0(app)
    }
}

pub fn no_plan() -> Error {
    Error::usage("that command has no plan").hint("run it without `plan`")
}
