//! Reading a file of the mirror that is being published.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::engine::task::Task;
use crate::fetch::split::{self, Index};
use crate::mirror::manifest::Item;

/// A file of the mirror, which may be stored in parts.
pub struct LocalFile {
    path: PathBuf,
    pieces: Vec<PathBuf>,
    /// What the sync was limited to, and so the server presumably is.
    pub part_size: u64,
}

impl LocalFile {
    pub fn of(path: &Path) -> LocalFile {
        let parts = Index::of(path).map_or(Vec::new(), |index| index.parts);
        let name = |number| split::suffixed(path, &split::part_suffix(number));
        let pieces = match parts.len() {
            0 => vec![path.to_owned()],
            count => (0..count).map(name).collect(),
        };
        let part_size = if parts.len() > 1 {
            parts[0].size
        } else {
            u64::MAX
        };
        LocalFile {
            path: path.to_owned(),
            pieces,
            part_size,
        }
    }

    /// Its bytes from `offset` on.
    pub fn open(&self, mut offset: u64) -> Result<Box<dyn Read + Send>> {
        let mut pieces = self.pieces.clone().into_iter();
        while let Some(piece) = pieces.next() {
            let mut file = fs_err::File::open(&piece)?;
            let size = file.metadata()?.len();
            if offset < size {
                file.seek(SeekFrom::Start(offset))?;
                return Ok(Box::new(Joined { file, rest: pieces }));
            }
            offset -= size;
        }
        Ok(Box::new(io::empty()))
    }

    /// Reads it whole, which also finds a file that is not what the manifest says.
    pub fn index(&self, item: &Item, part_size: u64, task: &Task) -> Result<Index> {
        let index = Index::cut(self.open(0)?, item.size, part_size, &task.cancel, |_, _| {
            Ok(())
        })?;
        if index.whole.sha256 != item.sha256 {
            return Err(Error::failed(format!("{} is damaged", self.path.display()))
                .hint("delete it, and run `buildall mirror sync` again"));
        }
        Ok(Index {
            repacked: item.repacked,
            ..index
        })
    }
}

/// Files read one after another, with one open at a time.
struct Joined {
    file: fs_err::File,
    rest: std::vec::IntoIter<PathBuf>,
}

impl Read for Joined {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.file.read(buffer)?;
            match (count == 0 && !buffer.is_empty())
                .then(|| self.rest.next())
                .flatten()
            {
                Some(next) => self.file = fs_err::File::open(next)?,
                None => return Ok(count),
            }
        }
    }
}
