#!/usr/bin/env bash
# sbatch [OPTIONS] job.sh COMMAND...: runs a stage as one process a task. Shortly before the time limit the stage saves
# and the job goes back in the queue, as often as it takes. A cancelled job saves and stays cancelled.
#SBATCH --signal=USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -u
readonly STOPPED_AND_RESUMABLE=75

# srun of SLURM 22.05 and 23.02 doesn't inherit this from the job.
[[ -z ${SLURM_CPUS_PER_TASK:-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK

# By default torchrun dies of USR1 and doesn't pass it on. It also hides its workers' exit codes, so they leave a mark.
export PET_SIGNALS_TO_HANDLE=${PET_SIGNALS_TO_HANDLE:-SIGTERM,SIGINT,SIGHUP,SIGQUIT,SIGUSR1,SIGUSR2}
marks=$(mktemp -d) || exit
trap 'rm -rf "$marks"' EXIT
export AURICLE_STOP_MARK=$marks/stopped

# The shell outlives every signal, because the job ends with it and the stage needs time to save. SLURM sends TERM to
# the tasks itself; the other two may have been sent to this shell alone.
trap : TERM
trap 'kill -USR1 "$step"' USR1 USR2
# One rank's exit must not kill the first, which is the one that saves. A dead rank ends the others by their own time-out.
srun --kill-on-bad-exit=0 --wait=0 -- "$@" &
step=$!
# A signal cuts a wait short. The last one, on a process that has ended, gives its status again.
while kill -0 "$step" 2>/dev/null; do wait "$step"; done
wait "$step"
status=$?
[[ ! -e $AURICLE_STOP_MARK ]] || status=$STOPPED_AND_RESUMABLE

# An array's last task has the array's own id, which would requeue every task.
job=${SLURM_ARRAY_JOB_ID:+${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID}
job=${job:-$SLURM_JOB_ID}
# A requeue would also revive a cancelled job, which by now is no longer RUNNING.
if ((status == STOPPED_AND_RESUMABLE)) && [[ $(squeue --noheader --jobs="$job" --format=%T) == RUNNING ]]; then
  echo "auricle: requeueing job $job" >&2
  scontrol requeue "$job"
fi
exit "$status"
