//! Inflating on a second thread, once there is a core for it.
//!
//! While every core has an archive of its own, a second thread only adds copies and switches.

use std::io::{self, BufReader, Read};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;

/// Small enough to stay in the processor's cache.
const BLOCK: usize = 256 << 10;
const BLOCKS_IN_FLIGHT: usize = 4;
/// By this many bytes, the archives that started together with this one are counted.
const WARM_UP: usize = 8 << 20;

static READERS: AtomicUsize = AtomicUsize::new(0);
static CORES: LazyLock<usize> = LazyLock::new(crate::base::parallel::cores);

/// Runs `consume` on the bytes of `source`.
pub fn read_ahead<T>(source: impl Read + Send, consume: impl FnOnce(&mut dyn Read) -> T) -> T {
    READERS.fetch_add(1, Ordering::Relaxed);
    let result = std::thread::scope(|scope| {
        let inline = Some(BufReader::with_capacity(BLOCK, source));
        consume(&mut Reader {
            scope,
            inline,
            count: 0,
            threaded: None,
        })
    });
    READERS.fetch_sub(1, Ordering::Relaxed);
    result
}

struct Reader<'scope, 'env, R> {
    scope: &'scope Scope<'scope, 'env>,
    /// The source, until a thread takes it.
    inline: Option<BufReader<R>>,
    count: usize,
    threaded: Option<Blocks>,
}

impl<'scope, R: Read + Send + 'scope> Read for Reader<'scope, '_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let has_core = self.count >= WARM_UP && READERS.load(Ordering::Relaxed) < *CORES;
        if let Some(source) = self.inline.take_if(|_| has_core) {
            self.threaded = Some(Blocks::spawn(self.scope, source));
        }
        match (&mut self.inline, &mut self.threaded) {
            (Some(source), _) => source.read(buffer).inspect(|count| self.count += count),
            (_, Some(blocks)) => blocks.read(buffer),
            (None, None) => Ok(0),
        }
    }
}

/// What another thread has read.
struct Blocks {
    full: Receiver<io::Result<Vec<u8>>>,
    empty: Sender<Vec<u8>>,
    block: Vec<u8>,
    at: usize,
}

impl Blocks {
    fn spawn<'scope>(
        scope: &'scope Scope<'scope, '_>,
        mut source: impl Read + Send + 'scope,
    ) -> Blocks {
        let (send_full, full) = mpsc::channel();
        let (empty, take_empty) = mpsc::channel::<Vec<u8>>();
        scope.spawn(move || {
            let fresh = std::iter::repeat_with(|| vec![0; BLOCK]).take(BLOCKS_IN_FLIGHT);
            for mut block in fresh.chain(take_empty) {
                block.resize(BLOCK, 0);
                let filled = fill(&mut source, &mut block);
                let last = !matches!(filled, Ok(BLOCK));
                block.truncate(*filled.as_ref().unwrap_or(&0));
                if send_full.send(filled.map(|_| block)).is_err() || last {
                    break;
                }
            }
        });
        Blocks {
            full,
            empty,
            block: Vec::new(),
            at: 0,
        }
    }
}

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.at == self.block.len() {
            let Ok(next) = self.full.recv() else {
                return Ok(0);
            };
            let used = std::mem::replace(&mut self.block, next?);
            self.at = 0;
            if !used.is_empty() {
                // The other thread is gone once it has read everything.
                let _ = self.empty.send(used);
            }
        }
        let count = (&self.block[self.at..]).read(buffer)?;
        self.at += count;
        Ok(count)
    }
}

fn fill(source: &mut impl Read, block: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < block.len() {
        match source.read(&mut block[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_byte_is_lost_when_a_thread_takes_over() {
        let bytes: Vec<u8> = (0..251).collect::<Vec<u8>>().repeat(WARM_UP / 200);
        let mut read = Vec::new();
        read_ahead(&bytes[..], |reader| {
            while reader.take(100_003).read_to_end(&mut read).unwrap() > 0 {}
        });
        assert!(read == bytes);
    }
}
