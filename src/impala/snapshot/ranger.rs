//! How far Ranger's database has been set up, which decides what a data load may do about it.

use crate::base::error::{Context, Result};
use crate::engine::task::Task;
use crate::impala::checkout::Checkout;
use crate::impala::metastore::HIVE_USER;
use crate::impala::names::RANGER_POLICY_DB;

/// Ranger cannot start without its database, and setup-ranger.sh fails if it has run before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policies {
    NoDatabase,
    /// As `-format` leaves it, or a load that failed.
    Empty,
    SetUp,
}

impl Policies {
    pub fn of(checkout: &Checkout) -> Result<Self> {
        let task = &Task::unobserved(checkout.env.clone(), checkout.root.clone());
        let database = HIVE_USER.database(checkout.require(RANGER_POLICY_DB)?);
        let exists = database.exists(task);
        if !exists.context("cannot look for Ranger's database")? {
            return Ok(Self::NoDatabase);
        }
        Ok(match database.query(task, "SELECT 1 FROM x_service") {
            Ok(services) if services.is_empty() => Self::Empty,
            // One that cannot be read is left alone too.
            _ => Self::SetUp,
        })
    }
}
