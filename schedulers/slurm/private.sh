#!/usr/bin/env bash
# private.sh COMMAND...: runs COMMAND with a one-node SLURM of its own, for tests. That SLURM listens only on the
# loopback address, but trusts every local user: don't start it on a machine that others share.
set -euo pipefail
source "$(dirname "$0")/../../scripts/cache.sh"

PATH=$PATH:/usr/sbin
for program in slurmctld slurmd sbatch; do require $program "SLURM (Debian: slurmctld slurmd slurm-client)"; done
# Inside a job of a real cluster, its variables would steer the private one's commands.
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SRUN_@}"

folder=$(mktemp -d)
export SLURM_CONF=$folder/slurm.conf
read -r controller_port node_port < <("$PYTHON" -c '
import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(each.getsockname()[1] for each in sockets))')

# The node claims more than the machine may have, so that jobs of a realistic size are accepted.
cat >"$SLURM_CONF" <<CONF
ClusterName=auricle
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=65536
PartitionName=tests Nodes=localhost Default=YES
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0

SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller_port
SlurmdPort=$node_port
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/none
CredType=cred/none
SlurmUser=$(id -un)
SlurmdUser=$(id -un)

ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
StateSaveLocation=$folder
SlurmdSpoolDir=$folder
SlurmctldPidFile=$folder/controller.pid
SlurmdPidFile=$folder/node.pid
CONF
# The second version's plug-in needs systemd, which containers lack.
echo CgroupPlugin=cgroup/v1 >"$folder/cgroup.conf"

# await COMMAND...: gives it 40 s to succeed.
await() {
  local deadline=$((SECONDS + 40))
  until "$@" 2>/dev/null; do
    ((SECONDS < deadline)) || return 1
    sleep 0.3
  done
}
node_is_idle() { [[ $(sinfo --noheader --format=%t) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }

stop() {
  # Jobs would outlive the daemons.
  if scancel --partition=tests 2>/dev/null; then await queue_is_empty || true; fi
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$folder"
}

slurmctld -D &>"$folder/controller.log" &
daemons=($!)
slurmd -D -N localhost &>"$folder/node.log" &
daemons+=($!)
trap stop EXIT

await node_is_idle || {
  tail "$folder"/*.log >&2
  fail "the private SLURM did not start; its logs are above."
}
"$@"
