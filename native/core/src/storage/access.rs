//! Who may use a file or a directory, and how a new one is given the same as an old one.

use std::io::{self, ErrorKind};

use super::store::Store;
use crate::error::{Error, Result};

/// The names and the ACL are in the words of the storage that gave them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub mode: u32,
    pub owner: String,
    pub group: String,
    /// What the mode does not say. With an ACL, the mode's bits for the group are only a mask.
    pub acl: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessChange {
    Group,
    Acl,
    Mode,
    Owner,
}

impl Access {
    fn treats_group_as_others(&self) -> bool {
        self.acl.is_empty() && self.mode >> 3 & 0o7 == self.mode & 0o7
    }

    /// HDFS lists an ACL without the entries that the mode holds, and takes one only with them.
    pub fn whole_hdfs_acl(&self) -> Vec<String> {
        const RIGHTS: [&str; 8] = ["---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"];
        let of_mode = [("user::", 6), ("group::", 3), ("other::", 0)].into_iter();
        let lacking = of_mode.filter(|(who, _)| !self.acl.iter().any(|it| it.starts_with(who)));
        let entry =
            |(who, shift): (&str, u32)| [who, RIGHTS[(self.mode >> shift & 0o7) as usize]].concat();
        lacking.map(entry).chain(self.acl.iter().cloned()).collect()
    }
}

impl Store {
    /// `None` if nothing is at the path, or if the storage keeps none.
    pub(crate) fn access(&self, path: &str) -> Result<Option<Access>> {
        match self.storage.access(path).map_err(Error::io("look up", path)) {
            Err(error) if error.is_not_found() => Ok(None),
            found => found,
        }
    }

    /// Only a superuser can give a file away, so anyone else stays its owner.
    pub(crate) fn set_access(&self, path: &str, wanted: &Access) -> Result<()> {
        let Some(found) = self.access(path)?.filter(|found| found != wanted) else { return Ok(()) };
        let changes = [
            (AccessChange::Group, found.group != wanted.group),
            (AccessChange::Acl, found.acl != wanted.acl),
            (AccessChange::Mode, found.mode != wanted.mode || found.acl != wanted.acl),
            (AccessChange::Owner, found.owner != wanted.owner),
        ];
        for (change, _) in changes.into_iter().filter(|(_, differs)| *differs) {
            let Err(cause) = self.storage.change_access(path, change, wanted) else { continue };
            let cause = match (change, cause.kind()) {
                (AccessChange::Owner, ErrorKind::PermissionDenied) => continue,
                (AccessChange::Group, ErrorKind::PermissionDenied)
                    if wanted.treats_group_as_others() =>
                {
                    continue;
                }
                (AccessChange::Group, ErrorKind::PermissionDenied) => io::Error::other(format!(
                    "what it replaces or joins belongs to the group {}; run as a member of that",
                    wanted.group
                )),
                _ => cause,
            };
            return Err(Error::io("set the permissions of", path)(cause));
        }
        self.sync(path)
    }

    /// Its parents are made as usual.
    pub(crate) fn make_private_dir(&self, path: &str) -> Result<()> {
        self.make_lasting_dir(super::path::split_name(path).0)?;
        self.storage.make_private_dir(path).map_err(Error::io("make the directory", path))
    }
}
