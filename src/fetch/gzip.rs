//! Inflating as gzip does it: every member, every CRC, and zeros allowed at the end.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, Sender};

use flate2::bufread::GzDecoder;

pub(super) const MAGIC: &[u8] = &[0x1f, 0x8b];
/// Small enough to stay in the processor's cache on its way to the other thread.
const BLOCK: usize = 256 << 10;
const BLOCKS_IN_FLIGHT: usize = 4;

/// flate2's `GzDecoder` stops after one member, and its `MultiGzDecoder` fails on padding.
pub struct Gunzip<R> {
    member: Option<GzDecoder<BufReader<R>>>,
}

impl<R: Read> Gunzip<R> {
    pub fn new(source: R) -> Self {
        let member = Some(GzDecoder::new(BufReader::with_capacity(128 << 10, source)));
        Gunzip { member }
    }
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.member {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            if let Some(mut rest) = self.member.take().map(GzDecoder::into_inner) {
                if rest.fill_buf()?.first() == MAGIC.first() {
                    self.member = Some(GzDecoder::new(rest));
                    continue;
                }
                for byte in rest.bytes() {
                    if byte? != 0 {
                        return Err(io::Error::other("garbage follows the gzip data"));
                    }
                }
            }
        }
        Ok(0)
    }
}

/// Runs `consume` while another thread reads `source` ahead of it.
pub(super) fn read_ahead<T>(
    mut source: impl Read + Send,
    consume: impl FnOnce(&mut Ahead) -> T,
) -> T {
    let (send_full, full) = mpsc::channel();
    let (empty, take_empty) = mpsc::channel::<Vec<u8>>();
    std::thread::scope(|scope| {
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
        let (block, at) = (Vec::new(), 0);
        consume(&mut Ahead {
            full,
            empty,
            block,
            at,
        })
    })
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

pub(super) struct Ahead {
    full: Receiver<io::Result<Vec<u8>>>,
    empty: Sender<Vec<u8>>,
    block: Vec<u8>,
    at: usize,
}

impl Read for Ahead {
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
