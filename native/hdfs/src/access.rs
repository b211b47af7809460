//! The mode, owner, group and ACL of a path on HDFS. An ACL's entries are as `getfacl` prints them.

use std::io::{self, ErrorKind};

use gridwright_storage::access::{Access, AccessChange};
use hdfs_native::acl::{AclEntry, AclEntryScope};

use crate::cluster::Cluster;

const DEFAULT: &str = "default:";

fn printed(AclEntry { r#type, scope, permissions, name }: AclEntry) -> String {
    let scope = if scope == AclEntryScope::Default { DEFAULT } else { "" };
    format!("{scope}{type}:{}:{permissions}", name.unwrap_or_default())
}

fn parsed(entry: &str) -> Option<AclEntry> {
    let scope =
        if entry.starts_with(DEFAULT) { AclEntryScope::Default } else { AclEntryScope::Access };
    let (kind, rest) = entry.trim_start_matches(DEFAULT).split_once(':')?;
    let (name, permissions) = rest.rsplit_once(':')?;
    Some(AclEntry::new(kind, scope, permissions, (!name.is_empty()).then(|| name.into())))
}

pub(crate) fn of(hdfs: &Cluster, path: &str) -> io::Result<Access> {
    let status = hdfs.call(hdfs.client.get_file_info(path))?;
    let acl = match hdfs.call(hdfs.client.get_acl_status(path)) {
        Err(error) if error.kind() == ErrorKind::Unsupported => Vec::new(),
        found => found?.entries.into_iter().map(printed).collect(),
    };
    Ok(Access {
        mode: u32::from(status.permission) & 0o1777,
        owner: status.owner,
        group: status.group,
        acl,
    })
}

pub(crate) fn change(
    hdfs: &Cluster,
    path: &str,
    change: AccessChange,
    to: &Access,
) -> io::Result<()> {
    let client = &hdfs.client;
    match change {
        AccessChange::Mode => hdfs.call(client.set_permission(path, to.mode)),
        AccessChange::Owner => hdfs.call(client.set_owner(path, Some(&to.owner), None)),
        AccessChange::Group => hdfs.call(client.set_owner(path, None, Some(&to.group))),
        AccessChange::Acl => {
            // Setting an ACL that has no default entries would keep the old ones.
            hdfs.call(client.remove_acl(path))?;
            hdfs.call(
                client.set_acl(
                    path,
                    to.whole_hdfs_acl().iter().filter_map(|it| parsed(it)).collect(),
                ),
            )
        }
    }
}
