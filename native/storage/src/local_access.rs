//! The mode, owner, group and ACL of a local path.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;

use gridwright_runtime::units::KIB;
use rustix::fs::{XattrFlags, getxattr, removexattr, setxattr};
use rustix::io::Errno;

use crate::access::{Access, AccessChange};

/// The attributes in which Linux keeps ACLs. An entry of `Access::acl` is `NAME=HEX`.
const ACLS: [&str; 2] = ["system.posix_acl_access", "system.posix_acl_default"];

pub(crate) fn of(path: &Path) -> io::Result<Access> {
    let (found, mut acl, mut value) = (fs::metadata(path)?, Vec::new(), vec![0; 64 * KIB]);
    for name in ACLS {
        match getxattr(path, name, &mut value[..]) {
            Ok(length) => acl.push(format!("{name}={}", hex::encode(&value[..length]))),
            Err(Errno::NODATA | Errno::NOTSUP) => {}
            Err(cause) => return Err(cause.into()),
        }
    }
    let [owner, group] = [found.uid(), found.gid()].map(|id| id.to_string());
    Ok(Access { mode: found.mode() & 0o7777, owner, group, acl })
}

pub(crate) fn change(path: &Path, change: AccessChange, to: &Access) -> io::Result<()> {
    let given = match change {
        AccessChange::Mode => return fs::set_permissions(path, Permissions::from_mode(to.mode)),
        AccessChange::Acl => return ACLS.into_iter().try_for_each(|name| set_acl(path, name, to)),
        AccessChange::Owner => chown(path, to.owner.parse().ok(), None),
        AccessChange::Group => chown(path, None, to.group.parse().ok()),
    };
    // In a container, an id that has no mapping is refused as invalid.
    given.map_err(|cause| match cause.kind() {
        ErrorKind::InvalidInput => ErrorKind::PermissionDenied.into(),
        _ => cause,
    })
}

fn set_acl(path: &Path, name: &str, to: &Access) -> io::Result<()> {
    let set = match to.acl.iter().find_map(|it| it.strip_prefix(name)?.strip_prefix('=')) {
        Some(value) => setxattr(
            path,
            name,
            &hex::decode(value).map_err(io::Error::other)?,
            XattrFlags::empty(),
        ),
        None => {
            removexattr(path, name).or_else(|it| if it == Errno::NODATA { Ok(()) } else { Err(it) })
        }
    };
    Ok(set?)
}
