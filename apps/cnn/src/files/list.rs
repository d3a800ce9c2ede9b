//! Any number of encrypted images, or of their results, in one file: a count, and then each in an
//! envelope of its own. Only one is in memory at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use chimera_apps_common::input::InputError;
use chimera_apps_common::output::{Draft, Output, Staged};
use chimera_he::torus::envelope::{Kind, Stored};
use chimera_he::torus::{self, rlwe::KeyId};
use chimera_he::{Answer, Plan, Upload};
use serde::{Deserialize, Serialize};

use super::{Document, Sealed, fault};
use crate::Result;

/// What a list can hold.
pub trait Item: Stored<Context = Plan> {
    /// The kind of the count that starts the list.
    const LIST: Kind;
}

impl Item for Upload {
    const LIST: Kind = Kind::Uploads;
}

impl Item for Answer {
    const LIST: Kind = Kind::Answers;
}

#[derive(Serialize, Deserialize)]
struct Count<T>(usize, PhantomData<T>);

impl<T: Item> Document for Count<T> {
    const KIND: Kind = T::LIST;
}

/// A list that is being written.
pub struct ListWriter<T>(Draft, PhantomData<T>);

impl<T: Item> ListWriter<T> {
    /// Announces `count` items under `key`.
    pub fn new(output: Output, plan: &Plan, key: KeyId, count: usize) -> Result<Self> {
        let mut writer = Self(output.open()?, PhantomData);
        writer.write(&Sealed::new(plan, key, Count::<T>(count, PhantomData)))?;
        Ok(writer)
    }

    /// Writes the next item.
    pub fn push(&mut self, item: &T) -> Result<()> {
        self.write(item)
    }

    fn write(&mut self, object: &impl Stored) -> Result<()> {
        Ok((self.0).append(|out| object.write_to(out).map_err(io::Error::other))?)
    }

    /// Ends the list.
    pub fn finish(self) -> Result<Staged> {
        Ok(self.0.finish()?)
    }
}

/// The items of a list, in order.
pub struct ListReader<T> {
    path: PathBuf,
    file: BufReader<File>,
    plan: Plan,
    key: KeyId,
    left: usize,
    item: PhantomData<T>,
}

impl<T: Item> ListReader<T> {
    /// Reads the file through once, so that damage to its end is found before hours go into its
    /// start.
    pub fn open(path: &Path, plan: &Plan) -> Result<Self> {
        Ok(Self::verified(path, plan).map_err(|error| fault(path, error))?)
    }

    fn verified(path: &Path, plan: &Plan) -> torus::Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let Sealed { key, content, .. } = Sealed::<Count<T>>::read_from(&mut file, plan)?;
        let (start, count) = (file.stream_position()?, content.0);
        for _ in 0..count {
            key.check(T::read_from(&mut file, plan)?.owner().1)?;
        }
        if !file.fill_buf()?.is_empty() {
            return Err(torus::Error::Corrupt("other data follows its last image"));
        }
        file.seek(io::SeekFrom::Start(start))?;
        Ok(Self {
            path: path.into(),
            file,
            plan: plan.clone(),
            key,
            left: count,
            item: PhantomData,
        })
    }

    /// Refuses a list that was made under other keys.
    pub fn check_key(&self, key: KeyId) -> Result<()> {
        Ok((key.check(self.key)).map_err(|error| InputError::new(&self.path, error))?)
    }
}

impl<T: Item> Iterator for ListReader<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        self.left = self.left.checked_sub(1)?;
        let item = T::read_from(&mut self.file, &self.plan);
        Some(item.map_err(|error| fault(&self.path, error).into()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl<T: Item> ExactSizeIterator for ListReader<T> {}
