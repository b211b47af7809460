//! An error names the settings that would settle it, and a caller spells them.

use gridwright_core::{
    Error, Join, Malformed, NamedSetting, Place, Progress, Setting, Side, Store,
};

use crate::support::*;

fn as_keyword(named: &NamedSetting) -> String {
    format!("{}={}", named.name().replace('-', "_"), named.value.as_deref().unwrap_or_default())
}

#[test]
fn a_bad_record_has_its_place_its_cause_and_its_setting() {
    let scratch = Scratch::with("x,y\n1,2\n3,4\n5,six\n");
    let error = scratch.index_into("in", "out", "").unwrap_err();
    assert!(matches!(
        &error,
        Error::Record { place: Place::Line(_, 4), cause: Malformed::Number, .. }
    ));
    assert_eq!(Vec::from_iter(error.message().settings().map(|it| it.setting)), [Setting::SkipBad]);
    assert_mentions(&error.to_string(), &["pass --skip-bad to"]);
    assert_mentions(&error.message().spelled(as_keyword), &["pass skip_bad= to"]);
}

#[test]
fn a_join_names_the_settings_of_one_side_and_leaves_the_users_text_alone() {
    let scratch = Scratch::with("x,y\n1,2\n");
    scratch.write("words", "run --geometry now\nand again\n");
    let join = Join::new(&Store::local(), &scratch.path("in"), &scratch.path("words"));
    let error = join.count(&Progress::new()).unwrap_err();
    assert!(error.message().settings().all(|it| it.side == Some(Side::Right)));
    assert_mentions(&error.to_string(), &["\"run --geometry now\"", "--right-x and --right-y"]);
    assert_mentions(&error.message().spelled(as_keyword), &["right_geometry="]);
}
