//! The files that come with data and hold none: notes, styles, and what programs keep for themselves.

/// Whether it is a README, a licence or another document.
pub fn is_note(path: &str) -> bool {
    const STEMS: [&str; 5] = ["readme", "license", "licence", "copying", "copyright"];
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_titled = stem.split(['.', '_', '-', ' ']).any(|word| STEMS.contains(&word));
    is_titled && ["", "txt", "rst", "rtf"].contains(&extension)
        || ["pdf", "md", "html", "htm"].contains(&extension)
        // Natural Earth has one beside each layer.
        || name.ends_with(".version.txt")
}

/// Whether it is a style, a project, a preview or the metadata of a desktop GIS.
pub fn is_of_desktop_gis(path: &str) -> bool {
    const EXTENSIONS: [&str; 24] = [
        "qml", "qlr", "qgs", "qgz", "qmd", "sld", "lyr", "lyrx", "avl", "style", "stylx", "mxd",
        "xml", "xsl", "png", "jpg", "ain", "aih", "atx", "fbn", "fbx", "ixs", "mxs", "lock",
    ];
    path.rsplit_once('.')
        .is_some_and(|(_, own)| EXTENSIONS.iter().any(|it| it.eq_ignore_ascii_case(own)))
}
