//! Standard input, whose reader can be interrupted while the producer is silent.

use std::io::{self, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::progress::Progress;

pub struct StandardInput<'a>(pub &'a Progress);

impl Read for StandardInput<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const BETWEEN_CHECKS: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
        let stdin = io::stdin();
        loop {
            self.0.check().map_err(io::Error::other)?;
            let read = match poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&BETWEEN_CHECKS))
            {
                Ok(0) => continue,
                ready => ready.and_then(|_| rustix::io::read(&stdin, &mut *buffer)),
            };
            if !matches!(read, Err(Errno::INTR | Errno::AGAIN)) {
                return Ok(read?);
            }
        }
    }
}
