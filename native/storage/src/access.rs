//! Who may use a file or a directory, and how a new one is given the same as an old one.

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
    pub(crate) fn treats_group_as_others(&self) -> bool {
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
