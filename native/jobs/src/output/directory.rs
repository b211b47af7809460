//! The directory that one task writes into: how a destination's blocks become a file there.

use std::io::{self, Read, Write};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use gridwright_catalog::checksum::Checksum;
use gridwright_catalog::commit::fragment::TaskFile;
use gridwright_catalog::names;
use gridwright_geometry::rect::Rect;
use gridwright_records::block::{Block, Destination};
use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::units::MIB;
use gridwright_storage::FileWriter;
use gridwright_storage::checksum::PieceChecksums;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_tables::cell_format::{CellRecords, Encoding, FileBody, Packer};
use gridwright_tables::formats::Format;
use gridwright_tables::results::sink::refusal;
use gridwright_tables::schema::Schema;

use super::activity::Activity;
use super::read_back::read_back;
use super::spill::{Spill, SpilledBlock};
use super::{Compression, CreatedPaths, TaskOutput};

/// A file that is still taking blocks.
pub(crate) struct OpenFile {
    pub written: TaskFile,
    target: BlockTarget,
}

enum BlockTarget {
    File(Box<dyn FileWriter>),
    /// The last block of a chain.
    Spill(SpilledBlock),
}

/// Writes a file's bytes, and gives the number of its records and their box.
pub(crate) type WholeFile<'a> = &'a dyn Fn(&mut (dyn Write + Send)) -> io::Result<(u64, Rect)>;

pub(crate) struct Schemas {
    /// That of the records in the blocks.
    pub shuffled: Schema,
    /// That of the files.
    pub stored: Schema,
}

pub(crate) struct OutputDirectory {
    store: Store,
    dir: String,
    prefix: String,
    encoding: Encoding,
    compression: Compression,
    format: Format,
    has_checksums: bool,
    is_staged: bool,
    reads_back: bool,
    /// What packing one file may take.
    packing_memory: usize,
    /// Set before the first file is packed.
    pub schemas: OnceLock<Schemas>,
    /// How many more files may be written directly.
    openings: AtomicUsize,
    closes_at_once: bool,
    /// Several, because the kernel lets one thread at a time write to a file.
    spills: [Spill; 8],

    pub activity: Activity,
    pub created: CreatedPaths,
}

impl OutputDirectory {
    pub fn create(
        store: &Store,
        dir: &str,
        output: &TaskOutput,
        encoding: Encoding,
        packing_memory: usize,
        memory_for_each_cell: usize,
    ) -> Result<Self> {
        /// Unless there is memory for one in every cell.
        const OPEN_ENCODERS: usize = 4;
        names::check_prefix(&output.prefix)?;
        store.make_dir(dir)?;
        let limit = match (&encoding.body, &output.compression) {
            (FileBody::Packed { .. }, _) => 0,
            (_, Compression::Ours(codec)) if codec.encoder_memory() <= memory_for_each_cell => {
                usize::MAX
            }
            _ => OPEN_ENCODERS,
        };
        let spill_dir = store.storage.spill_dir(dir);
        Ok(Self {
            store: store.clone(),
            dir: dir.into(),
            prefix: output.prefix.clone(),
            encoding,
            compression: output.compression.clone(),
            format: output.format,
            has_checksums: output.has_checksums,
            is_staged: output.is_staged,
            reads_back: output.reads_back,
            packing_memory,
            schemas: OnceLock::new(),
            openings: AtomicUsize::new(limit.min(store.storage.open_limit(dir))),
            closes_at_once: store.storage.closes_at_once(dir),
            spills: std::array::from_fn(|_| Spill::new(spill_dir.clone())),
            activity: Activity::default(),
            created: CreatedPaths::default(),
        })
    }

    fn path_of(&self, name: &str) -> String {
        join(&self.dir, &if self.is_staged { names::staged(name) } else { name.into() })
    }

    /// Gives the task's files their checksums, and writes those of their pieces.
    pub fn save_checksums(&self, files: &mut [TaskFile]) -> Result<()> {
        let (name, mut content) = (names::checksums(&self.prefix), Vec::new());
        for file in files {
            file.checksum =
                file.pieces.take().map(|it| Checksum::stored_in(&name, &mut content, &it));
        }
        if !content.is_empty() {
            self.store.write(&self.path_of(&name), &content)?;
            lock(&self.created).push(self.path_of(&name));
        }
        Ok(())
    }

    fn spill(&self, destination: Destination) -> &Spill {
        &self.spills[u32::from(destination) as usize % self.spills.len()]
    }

    /// Skipped records always stay as they are.
    fn encoding(&self, destination: Destination) -> (&FileBody, &Compression) {
        static BARE: FileBody = FileBody::Appended { header: Vec::new() };
        match destination {
            Destination::Skipped => (&BARE, &Compression::Ours(Codec::None)),
            _ if self.encoding.compresses_itself => {
                (&self.encoding.body, &Compression::Ours(Codec::None))
            }
            _ => (&self.encoding.body, &self.compression),
        }
    }

    /// Starts a destination's file, of which it has had `earlier` ones.
    pub fn open(&self, destination: Destination, earlier: u32) -> Result<OpenFile> {
        let (body, compression) = self.encoding(destination);
        let codec_extension = match compression {
            Compression::Ours(codec) => codec.extension(),
            Compression::Storage(extension) => extension,
        };
        let extensions = [self.encoding.extension, codec_extension].concat();
        let name = names::file(&self.prefix, destination, earlier, &extensions);
        let mut pieces = self.has_checksums.then(PieceChecksums::default);
        let target = if let FileBody::Appended { header } = body
            && self.openings.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
        {
            let path = self.path_of(&name);
            let file = match compression {
                Compression::Ours(codec) => self
                    .store
                    .storage
                    .create(&path, self.store.durability)
                    .and_then(|file| codec.encoder(file)),
                Compression::Storage(_) => {
                    self.store.storage.create_compressed(&path, self.store.durability)
                }
            };
            let mut file = file.map_err(Error::io("create", &path))?;
            lock(&self.created).push(path.clone());
            file.write_all(header).map_err(Error::io("write", &path))?;
            pieces.iter_mut().for_each(|it| it.add(header));
            BlockTarget::File(file)
        } else {
            BlockTarget::Spill(self.spill(destination).start_chain())
        };
        Ok(OpenFile { written: TaskFile { pieces, ..TaskFile::empty(destination, name) }, target })
    }

    pub fn has_room(&self, file: &TaskFile, block: &Block) -> bool {
        let FileBody::Packed { fits, .. } = self.encoding(file.destination).0 else { return true };
        fits(
            file.records + u64::from(block.records),
            file.size + block.bytes.len() as u64,
            self.packing_memory,
        )
    }

    pub fn append(&self, file: &mut OpenFile, block: &Block) -> Result<()> {
        match &mut file.target {
            BlockTarget::File(writer) => {
                file.written.pieces.iter_mut().for_each(|it| it.add(block.bytes));
                let failed = |cause| Error::io("write", &self.path_of(&file.written.name))(cause);
                writer.write_all(block.bytes).map_err(failed)?
            }
            BlockTarget::Spill(last) => self.spill(block.destination).append(last, block.bytes)?,
        }
        file.written.add(block);
        Ok(())
    }

    /// Whether closing the file is work, or a wait, that deserves another thread.
    pub fn is_slow_to_close(&self, file: &OpenFile) -> bool {
        self.reads_back || !self.closes_at_once || matches!(file.target, BlockTarget::Spill(_))
    }

    /// Finishes a file. A packer that it makes is left in `packer`, for the next.
    pub fn close(
        &self,
        OpenFile { mut written, target }: OpenFile,
        packer: &mut Option<Box<dyn Packer>>,
    ) -> Result<TaskFile> {
        let (path, spill) = (self.path_of(&written.name), self.spill(written.destination));
        let (body, compression) = self.encoding(written.destination);
        let is_spilled = matches!(target, BlockTarget::Spill(_));
        let closed = match (target, body) {
            (BlockTarget::File(writer), _) => {
                writer.finish().inspect(|()| _ = self.openings.fetch_add(1, Relaxed))
            }
            (BlockTarget::Spill(last), FileBody::Packed { new_packer, .. }) => {
                let no_schema = || Error::Bug("a file is packed before its schema is known".into());
                let Schemas { shuffled, stored } = self.schemas.get().ok_or_else(no_schema)?;
                let blocks = spill.replay(last).map_err(Error::io("write", &path))?;
                let records = CellRecords {
                    bytes: &mut Watched::new(blocks, &self.activity),
                    size: written.size as usize,
                    bounds: written.contents,
                    schema: shuffled,
                    stored,
                    codec: if let Compression::Ours(codec) = self.compression {
                        codec
                    } else {
                        Codec::None
                    },
                    memory: self.packing_memory,
                    spill_dir: &spill.dir,
                };
                let packer = packer.get_or_insert_with(new_packer);
                packer.pack(&path, records)?;
                self.put(&path, compression, &mut written.pieces, |file| packer.write(file)).map(
                    |size| {
                        if self.encoding.compresses_itself {
                            written.size = size;
                        }
                    },
                )
            }
            (BlockTarget::Spill(last), FileBody::Appended { header }) => self
                .put(&path, compression, &mut written.pieces, |file| {
                    let (mut blocks, mut buffer) =
                        (spill.replay(last)?, vec![0; MIB.min(written.size as usize)]);
                    file.write_all(header)?;
                    while let count @ 1.. = blocks.read(&mut buffer)? {
                        file.write_all(&buffer[..count])?;
                    }
                    Ok(())
                })
                .map(drop),
        };
        closed.map_err(Error::io("write", &path))?;
        if is_spilled {
            spill.end_chain();
        }
        self.checked(written)
    }

    fn checked(&self, written: TaskFile) -> Result<TaskFile> {
        if self.reads_back {
            let (path, schema) =
                (self.path_of(&written.name), self.schemas.get().map(|it| &it.stored));
            read_back(&self.store, &path, &written, self.format, schema, &self.activity)?;
        }
        Ok(written)
    }

    /// Writes a file of a format that compresses itself, which is not made of blocks.
    pub fn write_whole(&self, destination: Destination, content: WholeFile) -> Result<TaskFile> {
        let mut written = TaskFile::empty(
            destination,
            names::file(&self.prefix, destination, 0, self.encoding.extension),
        );
        let (path, mut failure) = (self.path_of(&written.name), None);
        written.pieces = self.has_checksums.then(PieceChecksums::default);
        let size = self.put(&path, &Compression::Ours(Codec::None), &mut written.pieces, |file| {
            // What fails in reading is no failure to write.
            let (records, bounds) = content(file).map_err(|it| {
                it.downcast::<Error>()
                    .map_or_else(|it| it, |own| refusal(failure.insert(own).to_string()))
            })?;
            written.records = records;
            written.contents = Some(bounds).filter(Rect::is_usable).unwrap_or(written.contents);
            Ok(())
        });
        written.size =
            size.map_err(|cause| failure.unwrap_or_else(|| Error::io("write", &path)(cause)))?;
        self.checked(written)
    }

    /// Writes a whole file, and says how many bytes `content` gave. The storage may call that
    /// again, to try once more.
    fn put(
        &self,
        path: &str,
        compression: &Compression,
        pieces: &mut Option<PieceChecksums>,
        mut content: impl FnMut(&mut (dyn Write + Send)) -> io::Result<()>,
    ) -> io::Result<u64> {
        let mut size = 0;
        let mut fill = |file: Box<dyn FileWriter>| {
            lock(&self.created).push(path.into());
            let mut file = Watched::new(file, &self.activity);
            file.pieces = pieces.as_ref().map(|_| PieceChecksums::default());
            content(&mut file)?;
            (size, *pieces) = (file.written, file.pieces);
            file.stream.finish()
        };
        match compression {
            Compression::Ours(codec) => {
                self.store
                    .storage
                    .put(path, self.store.durability, &mut |file| fill(codec.encoder(file)?))
            }
            Compression::Storage(_) => {
                fill(self.store.storage.create_compressed(path, self.store.durability)?)
            }
        }?;
        Ok(size)
    }
}

/// Counts reads and writes, as a sign of life.
struct Watched<'a, S> {
    stream: S,
    activity: &'a Activity,
    written: u64,
    pieces: Option<PieceChecksums>,
}

impl<'a, S> Watched<'a, S> {
    fn new(stream: S, activity: &'a Activity) -> Self {
        Self { stream, activity, written: 0, pieces: None }
    }
}

impl<S: Read> Read for Watched<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.activity.note()?;
        self.stream.read(buffer)
    }
}

impl<S: Write> Write for Watched<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.activity.note()?;
        let count = self.stream.write(bytes)?;
        self.written += count as u64;
        self.pieces.iter_mut().for_each(|it| it.add(&bytes[..count]));
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
