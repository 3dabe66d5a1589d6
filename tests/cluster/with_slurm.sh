#!/usr/bin/env bash
# Run a command beside a private single-node SLURM on loopback: with_slurm.sh COMMAND...
# Needs Debian's slurmctld, slurmd, slurm-client and munge. Exits with 77 if SLURM cannot start.
set -euo pipefail
PATH="$PATH:/usr/sbin"
for tool in munged slurmctld slurmd sbatch; do
    command -v "$tool" >/dev/null || { echo "$tool is not installed" >&2; exit 77; }
done

home=$(mktemp -d /tmp/slurm.XXXXXX)
daemons=()
stop() {
    scancel --me 2>/dev/null || true
    kill "${daemons[@]}" 2>/dev/null || true
    wait
    rm -rf "$home"
}
export SLURM_CONF="$home/slurm.conf"
trap stop EXIT

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }
host=$(hostname -s)
chmod 755 "$home"
mkdir "$home"/{state,spool,cgroup,bin}
(umask 077; head -c 1024 /dev/urandom >"$home/munge.key")
printf '%s\n' CgroupPlugin=cgroup/v1 CgroupAutomount=no "CgroupMountpoint=$home/cgroup" >"$home/cgroup.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$home/munge.sock
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=$host Default=YES State=UP
CONF

# The executor clears SLURM_CONF inside a job, where srun would then look for a controller by name.
printf '#!/bin/sh\nSLURM_CONF=%s exec %s "$@"\n' "$SLURM_CONF" "$(command -v srun)" >"$home/bin/srun"
chmod +x "$home/bin/srun"
export PATH="$home/bin:$PATH"

munged --foreground --force --socket "$home/munge.sock" --key-file "$home/munge.key" \
    --pid-file "$home/munge.pid" --seed-file "$home/munge.seed" &>"$home/munge.log" &
daemons+=($!)
sleep 1
for daemon in slurmctld slurmd; do
    "$daemon" -D &>"$home/$daemon.log" &
    daemons+=($!)
done
for _ in $(seq 30); do
    if [[ $(timeout 3 sinfo --noheader --format %T 2>/dev/null) == idle ]]; then
        "$@"
        exit
    fi
    sleep 1
done
tail -n 5 "$home"/*.log >&2
echo "SLURM did not come up" >&2
exit 77
