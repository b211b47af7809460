//! Settings under which Hadoop writes a build's blocks to disk once, and not three times.

use gridwright_runtime::error::Result;
use gridwright_runtime::units::{MIB, parse_size};

use crate::hadoop_settings::HadoopSettings;

const SORT_BUFFER: &str = "mapreduce.task.io.sort.mb";

/// For mappers that each send about so many bytes. Whatever the user or the site has set is left out.
pub(crate) fn shuffle_settings(
    hadoop: &impl HadoopSettings,
    map_output: u64,
    reducers: u32,
) -> Result<Vec<(String, String)>> {
    const LEAST_MIB: u64 = 32;
    const HADOOPS_DEFAULT_MIB: u64 = 100;
    const HADOOPS_LIMIT_MIB: u64 = 2047;
    /// For the blocks' headers, and an estimate that is a little low.
    const HEADROOM: f64 = 1.1;
    let mut settings = vec![
        // A reducer of ours needs little heap, so what it has fetched can stay there.
        ("mapreduce.reduce.input.buffer.percent", "0.5".into()),
        ("io.file.buffer.size", "131072".into()),
    ];
    if hadoop.chosen_setting(SORT_BUFFER)?.is_none() {
        let wanted = ((map_output as f64 * HEADROOM) as u64 / MIB as u64).max(LEAST_MIB);
        let affordable = (map_heap_mib(hadoop)? / 3).clamp(HADOOPS_DEFAULT_MIB, HADOOPS_LIMIT_MIB);
        settings.push((SORT_BUFFER, wanted.min(affordable).to_string()));
        // Where several spills are needed, Hadoop's early start lets them run beside the mapper.
        if wanted <= affordable {
            settings.push(("mapreduce.map.sort.spill.percent", "0.99".into()));
        }
    }
    settings.extend(local_reduce_slots(hadoop, reducers)?);
    let mut unset = Vec::new();
    for (key, value) in settings {
        if hadoop.chosen_setting(key)?.is_none() {
            unset.push((key.into(), value));
        }
    }
    Ok(unset)
}

/// The local runner has as many for reducers as it was given for maps. They share one heap.
fn local_reduce_slots(
    hadoop: &impl HadoopSettings,
    reducers: u32,
) -> Result<Vec<(&'static str, String)>> {
    const SLOTS: &str = "mapreduce.local.reduce.tasks.maximum";
    const HEAP_SHARE: &str = "mapreduce.reduce.shuffle.input.buffer.percent";
    const HADOOPS_SHARE: f64 = 0.7;
    let for_maps =
        hadoop.parsed_setting("mapreduce.local.map.tasks.maximum", |it| it.parse().ok())?;
    let slots = reducers.min(for_maps.unwrap_or(1));
    let is_local =
        hadoop.setting("mapreduce.framework.name")?.is_none_or(|it| it.trim() == "local");
    if slots < 2
        || !is_local
        || hadoop.chosen_setting(SLOTS)?.or(hadoop.chosen_setting(HEAP_SHARE)?).is_some()
    {
        return Ok(Vec::new());
    }
    Ok(vec![
        (SLOTS, slots.to_string()),
        (HEAP_SHARE, (HADOOPS_SHARE / f64::from(slots)).to_string()),
    ])
}

/// The last `-Xmx`, or else the heap's share of the container.
fn map_heap_mib(hadoop: &impl HadoopSettings) -> Result<u64> {
    let options =
        hadoop.setting("mapreduce.map.java.opts")?.or(hadoop.setting("mapred.child.java.opts")?);
    let named = options
        .iter()
        .flat_map(|it| it.split_whitespace())
        .filter_map(|it| it.strip_prefix("-Xmx"));
    if let Some(bytes) = named.filter_map(|size| parse_size(size).ok()).next_back() {
        return Ok((bytes / MIB) as u64);
    }
    let number = |key| hadoop.parsed_setting(key, |text| text.parse::<f64>().ok());
    let container = number("mapreduce.map.memory.mb")?.filter(|&it| it > 0.0).unwrap_or(1024.0);
    Ok((container * number("mapreduce.job.heap.memory-mb.ratio")?.unwrap_or(0.8)) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl HadoopSettings for &[(&str, &str)] {
        fn setting(&self, key: &str) -> Result<Option<String>> {
            Ok(self.iter().find(|it| it.0 == key).map(|it| it.1.into()))
        }
    }

    fn sorting(given: &[(&str, &str)], mebibytes: u64) -> Vec<String> {
        let settings = shuffle_settings(&given, mebibytes << 20, 1).unwrap().into_iter();
        settings.filter(|(key, _)| key.contains(".sort.")).map(|(_, value)| value).collect()
    }

    #[test]
    fn the_sort_buffer_holds_a_split_if_the_heap_allows() {
        assert_eq!(sorting(&[], 128), ["140", "0.99"]);
        assert_eq!(sorting(&[], 1024), ["273"]);
        assert_eq!(sorting(&[("mapreduce.map.memory.mb", "8192")], 1024), ["1126", "0.99"]);
        assert_eq!(sorting(&[("mapred.child.java.opts", "-Xmx4g -Xmx200m")], 128), ["100"]);
    }

    #[test]
    fn local_reducers_share_the_slots_and_the_heap() {
        let values = |given: &[(&str, &str)], reducers| {
            Vec::from_iter(local_reduce_slots(&given, reducers).unwrap().into_iter().map(|it| it.1))
        };
        let maps = ("mapreduce.local.map.tasks.maximum", "8");
        assert_eq!(values(&[maps], 2), ["2", "0.35"]);
        assert!(values(&[maps], 1).is_empty() && values(&[], 2).is_empty());
        assert!(values(&[maps, ("mapreduce.framework.name", "yarn")], 2).is_empty());
        assert!(values(&[maps, ("mapreduce.local.reduce.tasks.maximum", "1")], 2).is_empty());
    }

    #[test]
    fn a_users_own_settings_win() {
        let given = [(SORT_BUFFER, "8"), ("io.file.buffer.size", "4096")];
        let settings = shuffle_settings(&&given[..], 128 << 20, 4).unwrap();
        assert_eq!(settings, [("mapreduce.reduce.input.buffer.percent".into(), "0.5".into())]);
    }
}
