# shellcheck shell=bash
# The jobs, each held to what the executable makes of the same input on one machine.

checks=(
  hosts_are_apart
  text_by_the_jar parquet_by_the_jar text_by_submit parquet_by_submit
  the_jar_loses_a_mapper the_jar_loses_a_reducer submit_loses_a_mapper submit_loses_a_reducer
)
home=$disks/master/home
job_log=$disks/master/logs/job.log
cells=(--cells 6)
reducers=(--reducers 2)
window=(--rect "-60,-30,60,30")

gridwright() { on master gridwright "$@"; }

prepare_data() {
  install "$GRIDWRIGHT_BUILT/gridwright" "$root/java/target/gridwright.jar" "$home"
  gridwright generate point 420000 | cat <(echo lon,lat) - >"$home/all.csv"
  head -n 400001 "$home/all.csv" >"$home/points.csv"
  cat <(echo lon,lat) <(tail -n 20000 "$home/all.csv") >"$home/more.csv"
  gridwright generate wkt 2000 >"$home/zones.csv"
  gridwright index points.csv table --format parquet --cells 4 2>/dev/null
  mkdir "$home/points.parquet"
  cp "$home"/table/*.parquet "$home/points.parquet"
  on master hadoop fs -D dfs.replication=3 -put points.csv /
  on master hadoop fs -put points.parquet more.csv zones.csv /
  # A DataNode keeps the first replica of what its own host writes.
  cp "$home/points.csv" "$disks/worker3/home"
  on worker3 hadoop fs -D dfs.replication=1 -put points.csv /on-worker3.csv
}

run_job() {
  case $1 in
    submit) on master timeout 300 gridwright "$@" ;;
    *) on master timeout 300 hadoop jar gridwright.jar "$@" ;;
  esac >"$job_log" 2>&1 || die "$* failed: $(tail -n 40 "$job_log")"
}

counter() { sed -n "s/^[[:space:]]*$1=//p" "$job_log" | tail -n 1; }

# same WHAT FILE FILE: they have the same lines, and some.
same() {
  local expected found
  expected=$(sort "$2") found=$(sort "$3")
  [[ $(wc -l <<<"$expected") -gt 5 ]] || die "$1: there is nothing to compare"
  [[ $expected == "$found" ]] || die "$1 differ from those of one machine"
  echo "$1: $(wc -l <<<"$found") lines, as on one machine"
}

# Each cell's id and number of records, and then the records.
contents() {
  gridwright verify "$1" >&2
  case $1 in
    hdfs:*) on master hadoop fs -cat "$1/_master.*" ;;
    *) cat "$home/$1"/_master.* ;;
  esac | awk -F, '{ records[$1] += $6 } END { for (cell in records) print cell, records[cell] }'
  gridwright query "$1" --rect -999,-999,999,999
}

same_index() { same "the cells and records of $1" <(contents "$1") <(contents "hdfs:///$1"); }

# The containers of the latest job that ran on a worker, and whose logs match.
containers() {
  local job
  job=$(grep -o -m 1 'job_[0-9_]*' "$job_log") || return 0
  grep -l -s -r --include 'syslog*' -E "$2" "$disks/$1/logs/containers/${job/job/application}" || true
}

all_maps_were_local() {
  [[ $(counter 'Launched map tasks') -ge 2 && $(counter 'Data-local map tasks') == "$(counter 'Launched map tasks')" ]] ||
    die "some maps ran away from their data: $(grep 'map tasks=' "$job_log")"
  echo "Data-local map tasks=$(counter 'Data-local map tasks') of $(counter 'Launched map tasks')"
}

# The counter trusts the splits' hosts, and this shows that those are the data's.
all_maps_ran_on_worker3() {
  all_maps_were_local
  [[ $(containers worker3 'Processing split' | wc -l) == "$(counter 'Launched map tasks')" ]] ||
    die "some maps did not run on worker3"
}

hosts_are_apart() {
  local worker
  for worker in "${workers[@]}"; do
    touch "$disks/$worker/tmp/$worker"
  done
  for worker in "${workers[@]}"; do
    [[ $(on "$worker" hostname) == "$worker" ]] || die "$worker has another name"
    [[ $(on "$worker" ls /tmp | grep worker) == "$worker" ]] || die "$worker sees another's files"
    on "$worker" test ! -e /home/gridwright -a ! -e "$root" -a ! -e /run || die "$worker sees the client's files"
    [[ -z $(on "$worker" ip route show default) ]] || die "$worker has a route out"
  done
}

# build WAY NAME INPUT LOCAL_COPY
build() {
  run_job "$1" "$3" "/$2" "${cells[@]}" "${reducers[@]}"
  gridwright index "$4" "$2" "${cells[@]}" 2>/dev/null
  same_index "$2"
}

append_query_and_join() {
  local index=$1 more=$2
  run_job append "/$more" "/$index"
  gridwright append "$more" "$index" 2>/dev/null
  same_index "$index"
  run_job query "/$index" "/$index-matches" "${window[@]}"
  same "the matches" <(gridwright query "$index" "${window[@]}" | grep -v '^lon,') \
    <(on master hadoop fs -cat "/$index-matches/part-*")
  run_job join "/$index" /zones.csv "/$index-pairs"
  same "the pairs" <(gridwright join "$index" zones.csv | tail -n +2) <(on master hadoop fs -cat "/$index-pairs/part-*")
}

delete_and_compact() {
  run_job delete "/$1" "${window[@]}"
  run_job compact "/$1"
  gridwright delete "$1" "${window[@]}" 2>/dev/null
  gridwright compact "$1" 2>/dev/null
  same_index "$1"
}

text_by_the_jar() {
  build index jar-text /on-worker3.csv points.csv
  all_maps_ran_on_worker3
  append_query_and_join jar-text more.csv
  delete_and_compact jar-text
}

parquet_by_the_jar() {
  build index jar-parquet /points.parquet points.parquet
  all_maps_were_local
  append_query_and_join jar-parquet points.parquet
}

text_by_submit() {
  build submit submit-text /on-worker3.csv points.csv
  all_maps_ran_on_worker3
}

parquet_by_submit() {
  build submit submit-parquet /points.parquet points.parquet
  all_maps_were_local
}

# Sets `victim` to a worker where a task has logged this, unless it has the application master.
find_victim() {
  for victim in "${workers[@]}"; do
    [[ -z $(containers "$victim" "$1") || -n $(containers "$victim" 'Created MRAppMaster') ]] || return 0
  done
  return 1
}

# lose_a_worker WAY KIND PLANNED LOGGED: it stays cut off until the job and the comparison have ended.
lose_a_worker() {
  local name=$1-lost-$2 victim job
  : >"$job_log"
  # A worker has room for one such task, so those without the application master get some too.
  run_job "$1" -D "mapreduce.$2.memory.mb=6144" /points.csv "/$name" "${cells[@]}" --reducers 3 &
  job=$!
  await 180 "a $2 task to start" find_victim "$4"
  cut_link "$victim"
  echo "$victim is cut off"
  wait "$job"
  [[ $(counter "Launched $2 tasks") -gt $3 ]] || die "no $2 task ran again, so the cut showed nothing"
  echo "Launched $2 tasks=$(counter "Launched $2 tasks") for $3"
  gridwright index points.csv "$name" "${cells[@]}" 2>/dev/null
  same_index "$name"
  mend_link "$victim"
  await_workers
}

lose_a_mapper() { lose_a_worker "$1" map 3 'Processing split'; }
lose_a_reducer() { lose_a_worker "$1" reduce 3 'finalMerge called'; }

the_jar_loses_a_mapper() { lose_a_mapper index; }
the_jar_loses_a_reducer() { lose_a_reducer index; }
submit_loses_a_mapper() { lose_a_mapper submit; }
submit_loses_a_reducer() { lose_a_reducer submit; }
