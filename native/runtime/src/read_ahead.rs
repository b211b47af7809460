//! Reads a slow stream on a thread of its own.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::Builder;

use crate::units::KIB;

const PIECE: usize = 512 * KIB;
const PIECES_AHEAD: usize = 4;

pub struct ReadAhead {
    /// An empty one is the last. Without a receiver the thread ends.
    pieces: Option<Receiver<io::Result<Vec<u8>>>>,
    current: Cursor<Vec<u8>>,
    /// Pieces go back, so that the thread, which sets the pace, need not clear new ones.
    spent: SyncSender<Vec<u8>>,
}

impl ReadAhead {
    pub fn start(mut stream: impl Read + Send + 'static) -> io::Result<Self> {
        let (sender, pieces) = sync_channel(PIECES_AHEAD);
        let (spent, to_refill) = sync_channel::<Vec<u8>>(PIECES_AHEAD);
        Builder::new().name("gridwright-read".into()).spawn(move || {
            loop {
                let mut piece = to_refill.try_recv().unwrap_or_default();
                piece.resize(PIECE, 0);
                let read = stream.read(&mut piece).map(|count| piece.truncate(count));
                let is_last = read.is_err() || piece.is_empty();
                if sender.send(read.map(|()| piece)).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Self { pieces: Some(pieces), current: Cursor::default(), spent })
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(pieces) = &self.pieces
            && self.current.position() == self.current.get_ref().len() as u64
        {
            let piece = pieces
                .recv()
                .map_err(|_| io::Error::other("the thread that read it has died"))??;
            self.pieces.take_if(|_| piece.is_empty());
            let spent = std::mem::replace(&mut self.current, Cursor::new(piece));
            // If the thread has enough pieces, or has ended, this one is dropped.
            self.spent.try_send(spent.into_inner()).ok();
        }
        self.current.read(buffer)
    }
}
