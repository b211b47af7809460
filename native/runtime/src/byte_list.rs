//! Many runs of bytes in one allocation.

#[derive(Debug, Default)]
pub struct ByteList {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl ByteList {
    pub fn bytes(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..])
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn concatenated(&self) -> &[u8] {
        &self.bytes
    }

    /// The first items, one after another.
    pub fn first(&self, count: usize) -> &[u8] {
        &self.bytes[..count.checked_sub(1).map_or(0, |last| self.ends[last])]
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
    }

    /// Past the end all are empty, so a list that nobody needs can be left unfilled.
    #[inline]
    pub fn get(&self, at: usize) -> &[u8] {
        let start = |at: usize| at.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends.get(at).map_or(&[], |&end| &self.bytes[start(at)..end])
    }

    #[inline]
    pub fn push(&mut self, item: &[u8]) {
        self.push_with(|bytes| bytes.extend_from_slice(item));
    }

    /// Adds what `write` appends.
    #[inline]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let outcome = write(&mut self.bytes);
        self.ends.push(self.bytes.len());
        outcome
    }

    /// Adds empty items until there are so many.
    pub fn pad_to(&mut self, count: usize) {
        self.ends.resize(count, self.bytes.len());
    }
}
