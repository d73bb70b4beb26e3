//! The settings that differ from one sample to the next: its ports, services and mirror.

use std::path::Path;

use toml_edit::{Array, DocumentMut, Item, TableLike, table, value};
use url::Url;

use super::ports;
use crate::base::error::{Context, Error, Result};
use crate::base::files;

/// Which of the minicluster's services a sample has.
#[derive(Clone, Copy, PartialEq)]
pub enum Services {
    None,
    /// PostgreSQL, HDFS, ZooKeeper and the Hive Metastore.
    Usual,
    /// Those and [`EXTRAS`].
    All,
}

const EXTRAS: [&str; 3] = ["kudu", "hbase", "hiveserver2"];

// Lines of impala-config-local.sh.
const NO_COMPONENTS: &str = ": \"${DOWNLOAD_CDH_COMPONENTS:=false}\"\n";
const WITH_EXTRAS: &str = "export SAMPLE_EXTRAS=true\n";

/// Gives a new sample its ports and services. An earlier one keeps its ports, and can only grow.
pub fn choose(root: &Path, services: Services) -> Result<()> {
    let path = root.join("bin/impala-config-local.sh");
    let mut script = match files::read_text(&path)? {
        Some(earlier) => earlier,
        None if services == Services::None => ports_line(root)? + NO_COMPONENTS,
        None => ports_line(root)?,
    };
    if services != Services::None {
        script = script.replace(NO_COMPONENTS, "");
    }
    if services == Services::All && !script.contains(WITH_EXTRAS) {
        script += WITH_EXTRAS;
        edit(root, |settings| {
            let services = section(section(settings, "cluster")?, "services")?;
            for name in EXTRAS {
                section(services, name)?.insert("enabled", value(true));
            }
            Ok(())
        })?;
    }
    files::write_atomic(&path, script)
}

fn ports_line(root: &Path) -> Result<String> {
    Ok(format!("export SAMPLE_PORT_BASE={}\n", ports::of(root)?))
}

pub fn use_mirror(root: &Path, url: &Url) -> Result<()> {
    edit(root, |settings| {
        // The user's own setting, if there is one, is a label of Impala's.
        settings.insert("platform", value("sample-linux"));
        let mirrors = Array::from_iter([url.as_str()]);
        section(settings, "mirrors")?.insert("toolchain", value(mirrors));
        Ok(())
    })
}

fn edit(root: &Path, change: impl FnOnce(&mut dyn TableLike) -> Result<()>) -> Result<()> {
    let path = root.join("buildall.toml");
    let text = files::read_text(&path)?.unwrap_or_default();
    let mut settings: DocumentMut = text.parse().context(path.display())?;
    change(settings.as_table_mut()).context(path.display())?;
    files::write_atomic(&path, settings.to_string())
}

fn section<'a>(parent: &'a mut dyn TableLike, name: &str) -> Result<&'a mut dyn TableLike> {
    let item: &mut Item = parent.entry(name).or_insert_with(table);
    item.as_table_like_mut()
        .ok_or_else(|| Error::usage(format!("`{name}` is not a table")))
}
