//! Checks every file against the master, and the copies of each record against one another.
//!
//! A record must be in every cell whose box it touches. Each copy credits its hash to its own cell
//! once for every other such cell, and debits it from each of those. If all the copies are there,
//! every cell's balance is zero, which takes memory for the cells and not for records or pairs.

mod stored_bytes;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};

use gridwright_catalog::manifest::{Manifest, UnplacedFile};
use gridwright_catalog::master::DataFile;
use gridwright_catalog::names;
use gridwright_catalog::skipped::count_skipped;
use gridwright_catalog::snapshot::{Author, Snapshot};
use gridwright_catalog::split::Split;
use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_partition::cut_tree::CutTree;
use gridwright_records::batch::EachRecord;
use gridwright_records::record_reader::{RecordChecker, RecordReader};
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::parallel::{self, all_cores};
use gridwright_storage::Entry;
use gridwright_storage::path::join;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;

use self::stored_bytes::{check_checksums, check_leftovers, check_master};

/// So many cells that are out of balance are compared with each of their neighbours.
const MAX_SUSPECTS: usize = 8;

/// Sums of hashes. Cells go by their position.
struct Balances {
    of_cells: Vec<u64>,
    /// For a suspect and another cell, the hashes in the lower minus those in the higher.
    of_pairs: BTreeMap<(u32, u32), u64>,
}

impl Balances {
    fn add_pair(&mut self, pair: (u32, u32), amount: u64) {
        let balance = self.of_pairs.entry(pair).or_default();
        *balance = balance.wrapping_add(amount);
    }

    fn absorb(&mut self, other: Self) {
        self.of_cells.iter_mut().zip(other.of_cells).for_each(|(a, b)| *a = a.wrapping_add(b));
        other.of_pairs.into_iter().for_each(|(pair, amount)| self.add_pair(pair, amount));
    }
}

struct Verifier<'a> {
    index: &'a Snapshot,
    schema: &'a Schema,
    reader: Box<dyn RecordReader>,
    cells: Vec<u32>,
    /// The regions of the cells, if the index replicates.
    tree: Option<CutTree>,
    covers_records: bool,
    suspects: Vec<u32>,
}

impl Verifier<'_> {
    fn check_files(&self) -> Result<(Vec<Error>, Balances)> {
        let files = self.index.files();
        let zero = || Balances { of_cells: vec![0; self.cells.len()], of_pairs: BTreeMap::new() };
        let start = || (Vec::new(), zero());
        let parts = parallel::fold(all_cores(), files.len(), start, |(problems, balances), at| {
            problems.extend(
                self.check_file(&files[at], &self.index.regions[at], balances)
                    .err()
                    .map(|it| (at, it)),
            );
            Ok(())
        })?;
        let (mut problems, mut balances) = start();
        for (more_problems, more_balances) in parts {
            problems.extend(more_problems);
            balances.absorb(more_balances);
        }
        problems.sort_by_key(|(at, _)| *at);
        Ok((problems.into_iter().map(|(_, problem)| problem).collect(), balances))
    }

    /// Gives a file's records to `each`, with the checker of what else the file holds. Returns
    /// how many records the file itself says that it has.
    fn read(
        &self,
        split: &Split,
        mut each: impl FnMut(&[u8], Option<&mut Box<dyn RecordChecker>>) -> Result<()>,
    ) -> Result<Option<u64>> {
        let store = &self.index.store;
        let open = || Ok(split.open_file(store)?.file);
        let mut checker = self.index.format().checker(&split.file, &open, self.schema)?;
        let mut source = split.open(store, ReadOptions::UNPARSED)?;
        while source
            .read(&mut EachRecord(|record: &[u8]| each(record, checker.as_mut())))?
            .is_some()
        {}
        Ok(checker.map(|checker| checker.records()))
    }

    fn describe(&self, number: u64, record: &[u8]) -> String {
        match self.index.format().stores_text() {
            true => format!("record {number}, {:?},", excerpt(record)),
            false => format!("row {number}"),
        }
    }

    fn check_file(&self, file: &DataFile, region: &Region, balances: &mut Balances) -> Result<()> {
        let split = self.index.split(file, None)?;
        let damaged = |problem: String| Error::damaged(&split.file.path, problem);
        let (mut records, mut size, mut touched) = (0, 0, Vec::new());
        let records_by_file = self.read(&split, |record, checker| {
            (records, size) = (records + 1, size + record.len() as u64 + 1);
            let wrong = |how: &str| damaged(format!("{} {how}", self.describe(records, record)));
            let parsed = self
                .reader
                .bounds(record)
                .map_err(|cause| wrong(&format!("is malformed: {cause}")))?;
            let bounds = parsed.ok_or_else(|| wrong("has no geometry"))?;
            self.check_place(region, &bounds).map_err(wrong)?;
            checker
                .map_or(Ok(()), |checker| checker.check(record.len(), &bounds))
                .map_err(wrong)?;
            self.note_copies(file, record, &bounds, &mut touched, balances);
            Ok(())
        })?;
        // SpatialHadoop's versions disagree on what the size of a tree or a compressed file is.
        let size_differs = size != file.size
            && self.index.format().stores_text()
            && matches!(self.index.author, Author::Gridwright(_));
        if records != file.records
            || size_differs
            || records_by_file.is_some_and(|it| it != records)
        {
            return Err(damaged(format!(
                "it has {records} records in {size} bytes, but the master or its header says {} in {}",
                file.records, file.size
            )));
        }
        Ok(())
    }

    fn check_unplaced(&self, file: &UnplacedFile) -> Result<()> {
        let (split, mut records) = (self.index.unplaced_split(file)?, 0);
        let damaged = |problem: String| Error::damaged(&split.file.path, problem);
        self.read(&split, |record, _| {
            records += 1;
            let problem = || format!("{} belongs elsewhere", self.describe(records, record));
            if self.reader.bounds(record) == Ok(None) { Ok(()) } else { Err(damaged(problem())) }
        })?;
        let problem = || format!("it has {records} records, but {} were put there", file.records);
        if records == file.records { Ok(()) } else { Err(damaged(problem())) }
    }

    fn check_place(&self, bounds: &Region, record: &Rect) -> Result<(), &'static str> {
        let Some(tree) = &self.tree else {
            return if bounds.holds(record) { Ok(()) } else { Err("lies outside the file's box") };
        };
        if !bounds.touches(record) {
            return Err("lies outside the file's box");
        }
        let Rect { x1, y1, x2, y2 } = *record;
        let is_uncovered = |(x, y)| {
            let mut found = Vec::new();
            tree.touching(&Rect::point(x, y), &mut found);
            found.is_empty()
        };
        let sticks_out = self.covers_records
            && !bounds.holds(record)
            && [(x1, y1), (x1, y2), (x2, y1), (x2, y2)].into_iter().any(is_uncovered);
        if sticks_out { Err("reaches beyond the boxes of all the files") } else { Ok(()) }
    }

    fn note_copies(
        &self,
        file: &DataFile,
        text: &[u8],
        record: &Rect,
        touched: &mut Vec<u32>,
        balances: &mut Balances,
    ) {
        let record = match self.index.author {
            Author::Gridwright(_) => *record,
            Author::SpatialHadoop { .. } => Region::from_edges(*record).closed(),
        };
        let Some(tree) = self.tree.as_ref().filter(|_| !file.region().holds(&record)) else {
            return;
        };
        let own = self.cells.partition_point(|&cell| cell < file.cell) as u32;
        let mut hasher = DefaultHasher::new();
        hasher.write(text);
        let hash = hasher.finish();
        tree.touching(&record, touched);
        let is_suspect = |cell| self.suspects.contains(&cell);
        for &other in touched.iter().filter(|&&other| other != own) {
            for (cell, amount) in [(own, hash), (other, hash.wrapping_neg())] {
                let balance = &mut balances.of_cells[cell as usize];
                *balance = balance.wrapping_add(amount);
            }
            if is_suspect(own) || is_suspect(other) {
                let amount = if own < other { hash } else { hash.wrapping_neg() };
                balances.add_pair((own.min(other), own.max(other)), amount);
            }
        }
    }

    fn check_neighbours(&self, balances: &Balances) -> Vec<Error> {
        let name = |position: usize| {
            let files = self.index.files();
            &files[files.partition_point(|file| file.cell < self.cells[position])].name
        };
        let problem = |(a, b), what| {
            Error::damaged(&join(self.index.dir(), name(a)), format!("it and {} {what}", name(b)))
        };
        let overlap = self.tree.as_ref().and_then(CutTree::first_overlap);
        let uneven = balances
            .of_pairs
            .iter()
            .filter(|(_, balance)| **balance != 0)
            .map(|(&(a, b), _)| (a as usize, b as usize));
        (overlap.into_iter().map(|pair| problem(pair, "have overlapping boxes")))
            .chain(uneven.map(|pair| problem(pair, "differ in the records that touch them both")))
            .collect()
    }
}

fn verifier_of(index: &Snapshot, has_every_cell: bool) -> Result<Verifier<'_>> {
    let ((cells, regions), schema) = (index.cell_regions(), index.schema()?);
    let is_ours = matches!(index.author, Author::Gridwright(_));
    Ok(Verifier {
        index,
        schema,
        reader: schema.reader(),
        cells,
        tree: index.sindex().replicates().then(|| CutTree::new(regions)),
        covers_records: has_every_cell && is_ours && !index.has_gap_in(None),
        suspects: Vec::new(),
    })
}

/// What is wrong with the records in the cells, or with their replicas.
pub(crate) fn verify_cells(index: &Snapshot, has_every_cell: bool) -> Result<Vec<Error>> {
    let mut verifier = verifier_of(index, has_every_cell)?;
    let (problems, balances) = verifier.check_files()?;
    if !problems.is_empty() {
        return Ok(problems);
    }
    let uneven = (0..).zip(&balances.of_cells).filter(|(_, balance)| **balance != 0);
    verifier.suspects = uneven.map(|(cell, _)| cell).take(MAX_SUSPECTS).collect();
    let (changed, balances) = match verifier.suspects.is_empty() {
        true => (Vec::new(), balances),
        false => verifier.check_files()?,
    };
    Ok(changed.into_iter().chain(verifier.check_neighbours(&balances)).collect())
}

/// Reads the whole index, and gives what is wrong with it: nothing, if it is sound.
pub fn verify(index: &Snapshot) -> Result<Vec<Error>> {
    index.forget_checks();
    let (verifier, mut problems) = (verifier_of(index, true)?, check_directory(index));
    problems.extend(check_leftovers(index)?);
    problems.extend(verify_cells(index, true)?);
    problems
        .extend(index.unplaced_files().iter().filter_map(|it| verifier.check_unplaced(it).err()));
    problems.extend(check_skipped(index).err());
    problems.extend(check_master(index).err());
    if problems.is_empty() {
        problems = check_checksums(index)?;
    }
    // What looks like damage may be another version's file.
    if problems.iter().any(|it| it.is_not_found() || matches!(it, Error::Changed(_)))
        && index.version.is_outdated(&index.store)?
    {
        return Err(Error::Changed(index.dir().into()));
    }
    index.version.check(&index.store).map(|()| problems)
}

fn check_directory(index: &Snapshot) -> Vec<Error> {
    let present = || index.listing.iter().map(|entry| entry.name.as_str());
    let added =
        |it: &Entry| Error::damaged(&join(index.dir(), &it.name), "it is not in the master");
    let mut problems: Vec<_> = index.unlisted().map(added).collect();

    if matches!(index.author, Author::Gridwright(_))
        && index.version() == 0
        && !present().any(|name| name == names::SUCCESS)
    {
        problems.push(Error::damaged(
            &join(index.dir(), names::SUCCESS),
            "it is missing, so the run did not finish",
        ));
    }
    problems
}

fn check_skipped(index: &Snapshot) -> Result<()> {
    let found =
        count_skipped(&index.store, index.dir(), &index.skipped_entries()?, index.saved_schema())?;
    match index.manifest().map(Manifest::hidden_records).filter(|&skipped| skipped != found) {
        None => Ok(()),
        Some(skipped) => Err(Error::damaged(
            &join(index.dir(), names::SKIPPED),
            format!("{skipped} records were set aside, but {found} are there"),
        )),
    }
}
