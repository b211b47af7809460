//! The encoding that a Shapefile declares.

use gridwright_text::encoding::TextEncoding;

/// dBASE's language drivers, by the code page that each implies.
const LANGUAGES: [(u16, &[u8]); 23] = [
    (437, &[1, 9, 11, 13, 15, 17, 21, 24, 25, 27]),
    (737, &[106, 134]),
    (850, &[2, 10, 14, 16, 18, 20, 22, 26, 29, 37, 55]),
    (852, &[31, 34, 35, 64, 100, 135]),
    (857, &[107, 136]),
    (860, &[36]),
    (861, &[103]),
    (863, &[28, 108]),
    (865, &[8, 23, 102]),
    (866, &[38, 101]),
    (874, &[80, 124]),
    (932, &[19, 123]),
    (936, &[77, 122]),
    (949, &[78, 121]),
    (950, &[79, 120]),
    (1250, &[200]),
    (1251, &[201]),
    (1252, &[3, 87, 88, 89]),
    (1253, &[203]),
    (1254, &[202]),
    (1257, &[204]),
    (10000, &[4]),
    (10007, &[150]),
];

fn of_language(language: u8) -> Option<TextEncoding> {
    TextEncoding::of_code_page(LANGUAGES.iter().find(|it| it.1.contains(&language))?.0)
}

/// That which the `.cpg` names, or else the language byte of the `.dbf`. A name such as `ANSI` or
/// `System` means whatever its writer's machine used, and so declares nothing.
pub(crate) fn declared(cpg: Option<&str>, language: u8) -> Option<TextEncoding> {
    let named = cpg.and_then(|name| match name.to_ascii_uppercase().strip_prefix("LDID/") {
        Some(number) => of_language(number.parse().ok()?),
        None => name.parse().ok(),
    });
    named.filter(|it| it.utf16().is_none()).or_else(|| of_language(language))
}
