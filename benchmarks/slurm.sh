#!/usr/bin/env bash
# Run two studies in four shards on a one-node Slurm on loopback, and compare each with a local run: the bundled
# one, and the example of a design with a masked and a causal model.
# For a disposable Debian or Ubuntu machine, as root, after `make`: it installs Slurm and starts its daemons.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
export PATH="$checkout/.venv/bin:$PATH"
conf=/etc/slurm/slurm.conf # jobs look for it only here

if [ -e "$conf" ]; then
  echo "$conf exists, and this script would replace it. On a real cluster, follow docs/cluster.md." >&2
  exit 1
fi
if ! command -v slurmctld >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends slurm-wlm munge
fi
python -m pip install --quiet --constraint "$checkout/requirements.txt" snakemake-executor-plugin-slurm==2.8.0

tmp_dir=$(mktemp -d)
chmod 755 "$tmp_dir"
daemons=()
clean_up() {
  scancel --user="$(id -un)" 2>/dev/null || true
  kill "${daemons[@]}" 2>/dev/null || true
  rm -f "$conf"
}
trap clean_up EXIT

node=$(hostname -s)
cat >"$conf" <<CONF
ClusterName=clozeit
SlurmctldHost=$node(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$tmp_dir/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
StateSaveLocation=$tmp_dir
SlurmdSpoolDir=$tmp_dir
SlurmctldPidFile=$tmp_dir/slurmctld.pid
SlurmdPidFile=$tmp_dir/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$tmp_dir/jobs.txt
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=$node Default=YES State=UP
CONF
mungekey --create --keyfile="$tmp_dir/munge.key"
munged --foreground --force --key-file="$tmp_dir/munge.key" --socket="$tmp_dir/munge.socket" \
  --pid-file="$tmp_dir/munge.pid" --seed-file="$tmp_dir/munge.seed" 2>"$tmp_dir/munge.log" &
daemons+=($!)
sleep 1
for daemon in slurmctld slurmd; do
  "$daemon" -D >"$tmp_dir/$daemon.log" 2>&1 &
  daemons+=($!)
done
for _ in $(seq 30); do
  [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ] && break
  sleep 1
done
sinfo

# A cache for each run, so that neither can reuse the other's predictions. The lexicons are the user's.
cache=$(python -c 'from clozeit.core.files import get_cache_directory; print(get_cache_directory())')
mkdir -p "$cache"/{italian,spacy}
for site in local cluster; do
  clozeit init "$tmp_dir/$site" >/dev/null
  mkdir "$tmp_dir/$site/cache"
  ln -s "$cache"/{italian,spacy} "$tmp_dir/$site/cache"
done
run_on_both_sites() {
  (cd "$tmp_dir/local" && CLOZEIT_CACHE="$tmp_dir/local/cache" snakemake --cores 4 "$@")
  (cd "$tmp_dir/cluster" && CLOZEIT_CACHE="$tmp_dir/cluster/cache" snakemake --profile workflow/profiles/slurm \
    --seconds-between-status-checks 2 --slurm-init-seconds-before-status-checks 5 "$@" --config shards=4)
}
run_on_both_sites
for site in local cluster; do
  cp "$checkout/workflow/studies/objects.yaml" "$tmp_dir/$site/design.yaml"
  echo "models: [FacebookAI/xlm-roberta-base, HuggingFaceTB/SmolLM2-135M-Instruct]" >>"$tmp_dir/$site/design.yaml"
done
run_on_both_sites --configfile design.yaml

echo "Jobs that Slurm completed: $(grep -c JobState=COMPLETED "$tmp_dir/jobs.txt")"
echo "Of these, shards: $(find "$tmp_dir/cluster/logs" -name 'predict-*.log' | wc -l)"
for results in results results-objects; do
  python "$checkout/benchmarks/compare.py" "$tmp_dir/local/$results" "$tmp_dir/cluster/$results"
done
