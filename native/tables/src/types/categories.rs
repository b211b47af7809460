//! The categories of a dictionary: all of them, in their order, whether or not a row has them. They
//! are kept in the field's metadata, and written as each column chunk's dictionary.

use std::collections::{HashMap, HashSet};

use arrow_schema::{DataType, Field};

const KEY: &str = "gridwright:categories";

/// Beyond so many, unordered ones are values like any others, and only those in use are kept.
pub(crate) const MOST_UNORDERED: usize = 256;

pub(crate) fn of(field: &Field) -> Option<Vec<String>> {
    matches!(field.data_type(), DataType::Dictionary(..)).then_some(())?;
    serde_json::from_str(field.metadata().get(KEY)?).ok()
}

/// `None` unless their order means something.
pub(crate) fn in_order(field: &Field) -> Option<Vec<String>> {
    of(field).filter(|_| field.dict_is_ordered() == Some(true))
}

/// An order that is not known is not claimed.
pub(crate) fn with(field: Field, categories: Option<Vec<String>>, is_ordered: bool) -> Field {
    let categories = categories.filter(|it| is_ordered || it.len() <= MOST_UNORDERED);
    let mut field = without_list(field).with_dict_is_ordered(is_ordered && categories.is_some());
    if let Some(categories) = categories {
        field.metadata_mut().insert(KEY, serde_json::Value::from(categories).to_string());
    }
    field
}

/// For a file, which has the list in its pages.
pub(crate) fn without_list(mut field: Field) -> Field {
    field.metadata_mut().remove(KEY);
    field
}

/// Each once, in the order in which they come.
pub(crate) fn union(lists: &[Vec<String>]) -> Vec<String> {
    let mut seen = HashSet::new();
    lists.iter().flatten().filter(|it| seen.insert(*it)).cloned().collect()
}

/// The one order that agrees with every list. `None` if they contradict one another, or leave it open.
pub(crate) fn common_order(lists: &[Vec<String>]) -> Option<Vec<String>> {
    let steps: HashSet<(&String, &String)> =
        lists.iter().flat_map(|it| it.iter().zip(it.iter().skip(1))).collect();
    let mut earlier: HashMap<&String, usize> = lists.iter().flatten().map(|it| (it, 0)).collect();
    let mut later: HashMap<&String, Vec<&String>> = HashMap::new();
    for (before, after) in steps {
        *earlier.get_mut(after)? += 1;
        later.entry(before).or_default().push(after);
    }
    let (mut order, mut next) =
        (Vec::new(), Vec::from_iter(earlier.iter().filter(|it| *it.1 == 0).map(|it| *it.0)));
    while let [only] = next[..] {
        order.push(only.clone());
        next.clear();
        for after in later.remove(only).unwrap_or_default() {
            let count = earlier.get_mut(after)?;
            *count -= 1;
            next.extend((*count == 0).then_some(after));
        }
    }
    (order.len() == earlier.len()).then_some(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_is_common_only_if_the_lists_leave_no_doubt() {
        let order = |lists: &[&str]| {
            let lists =
                Vec::from_iter(lists.iter().map(|it| Vec::from_iter(it.chars().map(String::from))));
            common_order(&lists).map(|it| it.concat())
        };
        assert_eq!(order(&["ac", "abc", ""]).as_deref(), Some("abc"));
        assert_eq!(order(&["cd", "ab", "bc"]).as_deref(), Some("abcd"));
        assert_eq!(order(&["ab", "ac"]), None);
        assert_eq!(order(&["ab", "ba"]), None);
    }
}
