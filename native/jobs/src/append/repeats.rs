//! Whether an index holds an input already, so that appending it would double its rows.
//!
//! Only a file whose size or path is known is read to find out.

use std::collections::{HashMap, HashSet};
use std::slice;

use gridwright_catalog::known_input::{InputReading, KnownInput};
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::Split;
use gridwright_records::file_split::{STANDARD_INPUT, UserFile};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::standard_input::StandardInput;
use gridwright_runtime::{message, parallel};
use gridwright_storage::digest::{Digest, Digester};
use gridwright_storage::store::Store;

use crate::build::index_inputs::{as_known_input, inputs_held_by};
use crate::build::input_files::InputFiles;
use crate::build::inputs::{Input, Inputs};
use crate::build::settings::BuildSettings;
use crate::build::survey::Survey;

pub(crate) struct Repeats<'a> {
    store: &'a Store,
    settings: &'a BuildSettings,
    progress: &'a Progress,
    known: &'a [KnownInput],
    /// These three have only the inputs with records.
    sizes: HashSet<u64>,
    by_digest: HashMap<Digest, Vec<&'a KnownInput>>,
    by_path: HashMap<&'a String, Vec<&'a KnownInput>>,
    /// The last version that has removed rows.
    removed_in: u64,
    /// Whether the append replaces rows by their keys, so that none can double.
    has_key: bool,
}

fn name_of(input: &KnownInput) -> &str {
    input.path.as_deref().unwrap_or(STANDARD_INPUT)
}

fn would_double(name: &str, why: impl std::fmt::Display) -> Error {
    Error::input(
        name,
        message![why, "; to add it all the same, give the append a new ", Setting::Id],
    )
}

fn known_elsewhere(name: &str, known: &KnownInput) -> Error {
    would_double(name, format!("the index holds the same bytes already, from {}", name_of(known)))
}

fn other_bytes(name: &str, id: &str) -> Error {
    Error::input(
        name,
        message![
            "the append with ",
            Setting::Id.to(id),
            " had other bytes; to add these, choose a new ",
            Setting::Id
        ],
    )
}

impl<'a> Repeats<'a> {
    pub fn new(
        store: &'a Store,
        known: &'a [KnownInput],
        settings: &'a BuildSettings,
        progress: &'a Progress,
    ) -> Self {
        let (sizes, by_digest, by_path) = Default::default();
        let mut repeats = Self {
            store,
            settings,
            progress,
            known,
            sizes,
            by_digest,
            by_path,
            removed_in: 0,
            has_key: false,
        };
        for input in known.iter().filter(|input| input.records > 0) {
            repeats.sizes.insert(input.size);
            repeats.by_digest.entry(input.digest).or_default().push(input);
            if let Some(path) = &input.path {
                repeats.by_path.entry(path).or_default().push(input);
            }
        }
        repeats
    }

    pub fn after_removal(self, removed_in: u64, has_key: bool) -> Self {
        Self { removed_in, has_key, ..self }
    }

    /// Whether rows have been removed since the last of these was added.
    fn has_removed_since(&self, inputs: impl Iterator<Item = &'a KnownInput>) -> bool {
        inputs.map(|it| it.version).max().unwrap_or(0) < self.removed_in
    }

    pub fn has_removed_since_id(&self, id: &str) -> bool {
        self.has_removed_since(self.known.iter().filter(|it| it.id.as_deref() == Some(id)))
    }

    /// Takes out the inputs that the index holds, names them, and says whether rows have been removed since
    /// one was added. It fails at one that is in doubt.
    pub fn remove_known(&self, inputs: &mut Inputs) -> Result<(Vec<String>, bool)> {
        if self.sizes.is_empty() {
            return Ok(Default::default());
        }
        let loads_of = |input: &Input| match input {
            Input::File(file) => self.loads_of_file(inputs, input, file),
            Input::Index(dir) => self.loads_of_index(input, dir),
        };
        let loads = parallel::map(self.settings.threads, inputs.found(), loads_of)?;
        let has_removed =
            loads.iter().any(|it| !it.is_empty() && self.has_removed_since(it.iter().copied()));
        let (mut loads, mut names) = (loads.into_iter(), Vec::new());
        inputs.retain(|input| {
            let is_known = loads.next().is_some_and(|it| !it.is_empty());
            names.extend(is_known.then(|| input.path().to_owned()));
            !is_known
        });
        Ok((names, has_removed))
    }

    /// It has no name by which a retry could be told from a second delivery.
    pub fn check_standard_input(&self, inputs: &Inputs) -> Result<()> {
        match inputs.spool().and_then(|spool| self.by_digest.get(&spool.received.1)) {
            Some(same) => Err(known_elsewhere(STANDARD_INPUT, same[0])),
            None => Ok(()),
        }
    }

    /// The times that it has been added.
    fn loads_of_file(
        &self,
        inputs: &Inputs,
        input: &Input,
        file: &UserFile,
    ) -> Result<Vec<&'a KnownInput>> {
        let files = InputFiles::of(self.store, inputs, file)?;
        if self.sizes.contains(&files.size())
            && let Some(same) = self.by_digest.get(&files.digest(self.store, self.progress)?)
        {
            return self.check_read_alike(input, files.identity.as_ref(), same);
        }
        let earlier =
            files.identity.as_ref().and_then(|it| self.by_path.get(it)).map_or(&[][..], |it| it);
        let may_repeat_rows = self.has_key && !self.has_removed_since(earlier.iter().copied());
        let starts = earlier.iter().filter(|_| !may_repeat_rows).map(|it| (it.size, it.digest));
        if files.starts_with_any(self.store, starts.collect(), self.progress)? {
            let harm = if self.has_key { "would undo later changes" } else { "would double" };
            let why = format!(
                "it has only grown since the index took it, so its old rows {harm}. Append the new rows from a file of their own, or"
            );
            return Err(Error::input(
                &file.path,
                message![why, " give the append a new ", Setting::Id, " to add them all"],
            ));
        }
        Ok(Vec::new())
    }

    fn loads_of_index(&self, input: &Input, dir: &str) -> Result<Vec<&'a KnownInput>> {
        let index = Snapshot::open(self.store, dir)?;
        let own = as_known_input(&index, InputReading::default())?;
        if let Some(same_build) = self.by_digest.get(&own.digest) {
            let is_same = |it: &&KnownInput| {
                (it.size, it.records, it.removed_in) == (own.size, own.records, own.removed_in)
            };
            return match Vec::from_iter(same_build.iter().copied().filter(is_same)) {
                same if same.is_empty() => Err(would_double(
                    dir,
                    "the index holds another version of it, whose rows would double",
                )),
                same => self.check_read_alike(input, own.path.as_ref(), &same),
            };
        }
        match inputs_held_by(&index)?.iter().find(|it| self.by_digest.contains_key(&it.digest)) {
            Some(shared) => {
                Err(would_double(dir, format!("both it and the index hold {}", name_of(shared))))
            }
            None => Ok(Vec::new()),
        }
    }

    fn survey(&self, input: &Input) -> Result<Survey> {
        let mut settings = self.settings.records.clone();
        // The index may have gained columns since it took the input.
        settings
            .expected
            .iter_mut()
            .for_each(|it| it.adds_columns |= it.layout().is_none_or(|it| it.header.is_some()));
        Survey::of(self.store, slice::from_ref(input), &settings, 1)
    }

    /// Those with the `same` bytes that had this path. It fails unless one gave the same rows.
    fn check_read_alike(
        &self,
        input: &Input,
        identity: Option<&String>,
        same: &[&'a KnownInput],
    ) -> Result<Vec<&'a KnownInput>> {
        let here = Vec::from_iter(same.iter().copied().filter(|it| it.path.as_ref() == identity));
        if here.is_empty() {
            return Err(known_elsewhere(input.path(), same[0]));
        }
        let why = "the index holds it already, but read with other options";
        match self.survey(input) {
            Ok(survey) if here.iter().any(|it| it.reading == survey.inputs[0].reading) => Ok(here),
            Ok(_) => Err(would_double(input.path(), why)),
            Err(refusal @ (Error::Input { .. } | Error::Value { .. })) => {
                Err(would_double(input.path(), format!("{why} ({refusal})")))
            }
            Err(error) => Err(error),
        }
    }

    /// For an id that is known. What is gone or empty cannot be compared, nor can anything with an
    /// append of an earlier release.
    pub fn check_same_bytes(&self, id: &str, names: &[String]) -> Result<()> {
        let of_id = self.known.iter().filter(|it| it.id.as_deref() == Some(id));
        let of_id: HashSet<(u64, Digest)> = of_id.map(|it| (it.size, it.digest)).collect();
        if of_id.is_empty() {
            return Ok(());
        }
        let inputs = Inputs::find_existing(self.store, names)?;
        let compare = |input: &Input| {
            let found = match input {
                Input::File(file) => {
                    let files = InputFiles::of(self.store, &inputs, file)?;
                    (files.size(), files.digest(self.store, self.progress)?)
                }
                Input::Index(dir) => {
                    let own =
                        as_known_input(&Snapshot::open(self.store, dir)?, InputReading::default())?;
                    (own.size, own.digest)
                }
            };
            let lacks_records =
                || self.survey(input).is_ok_and(|it| Split::total_size(&it.splits) == 0);
            if of_id.contains(&found) || lacks_records() {
                Ok(())
            } else {
                Err(other_bytes(input.path(), id))
            }
        };
        parallel::map(self.settings.threads, inputs.found(), compare)?;
        let mut piped = Digester::new(0, 0);
        if inputs.has_standard_input() {
            let read = piped.read_until(&mut StandardInput(self.progress), u64::MAX);
            read.map_err(|cause| self.progress.explain(Error::io("read", STANDARD_INPUT)(cause)))?;
        }
        let is_same = piped.offset == 0 || of_id.contains(&(piped.offset, piped.digest()));
        if is_same { Ok(()) } else { Err(other_bytes(STANDARD_INPUT, id)) }
    }
}

/// For an append whose id has landed while it ran.
pub(crate) fn check_same_as_id<'a>(
    id: &str,
    known: impl Iterator<Item = &'a KnownInput>,
    own: &[KnownInput],
) -> Result<()> {
    let of_id: HashSet<Digest> =
        known.filter(|it| it.id.as_deref() == Some(id)).map(|it| it.digest).collect();
    let other =
        own.iter().find(|it| it.records > 0 && !of_id.is_empty() && !of_id.contains(&it.digest));
    other.map_or(Ok(()), |it| Err(other_bytes(name_of(it), id)))
}

/// Whether appends that `landed` while this one ran have added all its inputs. It fails if they may
/// have added some.
pub(crate) fn have_all_landed(own: &[KnownInput], landed: &[KnownInput]) -> Result<bool> {
    let by_digest: HashMap<Digest, &KnownInput> = landed.iter().map(|it| (it.digest, it)).collect();
    let paths: HashSet<&String> = landed.iter().filter_map(|it| it.path.as_ref()).collect();
    let own = || own.iter().filter(|it| it.records > 0);
    let Some(in_doubt) = own().find(|it| {
        by_digest.contains_key(&it.digest) || it.path.as_ref().is_some_and(|it| paths.contains(it))
    }) else {
        return Ok(false);
    };
    let has_landed = |own: &KnownInput| {
        let is_same = |it: &&KnownInput| {
            own.path.is_some()
                && (&it.path, &it.reading, it.records) == (&own.path, &own.reading, own.records)
        };
        by_digest.get(&own.digest).is_some_and(is_same)
    };
    let problem = message![
        "another append has added it meanwhile, so this one adds nothing; run again, or give it a new ",
        Setting::Id
    ];
    if own().all(has_landed) { Ok(true) } else { Err(Error::input(name_of(in_doubt), problem)) }
}
