# shellcheck shell=bash
# What the scripts share. Source it; it changes no directory.

set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../.." && pwd)
cargo_target=${CARGO_TARGET_DIR:-$root/target}
runtime=$root/integration-tests/target
export cargo_target

say() { printf '\n== %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "$(basename "$0")" "$*" >&2
  exit 1
}

need() { command -v "$1" >/dev/null || die "$1 is missing; install $2"; }

# What the native code needs. PROJ's build would fail only after minutes, and less clearly.
need_native_toolchain() {
  need cargo "Rust 1.90 or later (https://rustup.rs)"
  need cc "a C compiler, which Rust links with"
  need c++ "a C++ compiler, for PROJ"
  need make "it, for PROJ"
  need cmake "CMake 3.16 or later, for PROJ"
  need sqlite3 "the sqlite3 program, which makes PROJ's database"
  [[ $(uname) != Linux || -f $(c++ -print-file-name=libstdc++.a) ]] ||
    die "libstdc++.a is missing; install the static C++ library, such as libstdc++-static"
}

need_toolchain() {
  need_native_toolchain
  need javac "a JDK, 17 or later"
  need mvn "Maven 3.8 or later"
}

maven() { (cd "$root" && mvn --batch-mode --quiet -Dstyle.color=never -Dcargo.target="$cargo_target" "$@" >&2); }

# Fetches Hadoop's jars and builds the examples, unless both are up to date.
need_hadoop() {
  local built=$runtime/gridwright-examples.jar
  if [[ ! -s $runtime/classpath || ! -f $built || ! -d ${GRIDWRIGHT_BUILT:-$cargo_target/release} ||
    -n $(find "$root/integration-tests/pom.xml" "$root/integration-tests/src/main" -newer "$built") ]]; then
    need_toolchain
    say "Fetching Hadoop from Maven"
    maven -Pintegration -Dmaven.test.skip package
    touch "$built"
  fi
}

# Runs a class on Hadoop's classpath, in place of this shell.
exec_java() {
  local -a options
  read -ra options <<<"$(tr '\n' ' ' <"$root/integration-tests/jvm.options") ${HADOOP_CLIENT_OPTS:-}"
  exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" "${options[@]}" -cp "$(hadoop_classpath)" "$@"
}

hadoop_classpath() {
  local conf=${HADOOP_CONF_DIR:+$(readlink -f "$HADOOP_CONF_DIR"):}
  echo "$conf$root/integration-tests/conf:$(<"$runtime/classpath")${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}"
}
