//! Letter case and `LIKE`.

/// A letter stays one letter, whatever its neighbours are.
pub(crate) fn lower(text: &str) -> String {
    text.chars().map(|it| it.to_lowercase().next().unwrap_or(it)).collect()
}

pub(crate) fn upper(text: &str) -> String {
    let of = |letter: char| match letter.to_uppercase() {
        _ if letter == 'ß' => 'ẞ',
        mut capitals if capitals.len() == 1 => capitals.next().unwrap_or(letter),
        _ => letter,
    };
    text.chars().map(of).collect()
}

pub(crate) fn is_like(text: &str, pattern: &str, escape: Option<char>) -> Result<bool, String> {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // After a mismatch the latest % takes one more letter. The earlier ones need never take more.
    let mut resumption = None;
    loop {
        let matches = match pattern.next() {
            sign @ Some(_) if sign == escape => {
                text.next()
                    == Some(pattern.next().ok_or("a pattern of LIKE ends in its ESCAPE character")?)
            }
            Some('%') if pattern.as_str().is_empty() => return Ok(true),
            Some('%') => {
                resumption = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            None if text.as_str().is_empty() => return Ok(true),
            letter => text.next() == letter,
        };
        if !matches {
            let Some((later, rest)) = &mut resumption else { return Ok(false) };
            if later.next().is_none() {
                return Ok(false);
            }
            (text, pattern) = (later.clone(), rest.clone());
        }
    }
}
