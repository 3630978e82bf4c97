#!/usr/bin/env bash
#SBATCH --job-name=gen-policy
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
#
# Labels a plan as a Slurm job array, then merges the parts. Submit it from a folder on a shared disk:
#
#   sbatch --array=1-16 --cpus-per-task=32 --time=4:00:00 label.sbatch PLAN OUTPUT [gen-policy options]
#
# A task that is pre-empted, or nears its time limit, saves its rows and is requeued.
# The merge has the array's account, QOS and time limit. It starts over when cut short, so set MERGE_TIME if it needs more.
set -euo pipefail

plan=$1
output=${2%/}
shift 2
gen_policy=${GEN_POLICY:-gen-policy}

# The first task submits the merge, which waits for every task to succeed. A requeued task does not submit another.
if [[ $SLURM_ARRAY_TASK_ID == "$SLURM_ARRAY_TASK_MIN" && ! -e $output.parts/.merge-$SLURM_ARRAY_JOB_ID ]]; then
  mkdir -p "$output.parts"
  time_limit=${MERGE_TIME:-$(squeue --noheader --format=%l --jobs="${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID")} ||
    echo "The merge gets the partition's default time limit." >&2
  # A job inherits none of these from the one that submits it.
  sbatch --job-name=gen-policy-merge --requeue --dependency="afterok:$SLURM_ARRAY_JOB_ID" --kill-on-invalid-dep=yes \
    --partition="$SLURM_JOB_PARTITION" ${time_limit:+"--time=$time_limit"} \
    ${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"} ${SLURM_JOB_QOS:+"--qos=$SLURM_JOB_QOS"} \
    ${SLURM_JOB_RESERVATION:+"--reservation=$SLURM_JOB_RESERVATION"} <<MERGE
#!/usr/bin/env bash
$(printf '%q merge %q/* --output %q' "$gen_policy" "$output.parts" "$output")
MERGE
  touch "$output.parts/.merge-$SLURM_ARRAY_JOB_ID"
fi

"$gen_policy" --input-plan "$plan" --part auto --output "$output.parts/$SLURM_ARRAY_TASK_ID" "$@" &
labeller=$!

# Slurm sends its SIGTERM to the labeller too, and itself requeues a pre-empted task; this shell only has to wait.
trap '' TERM
trap 'kill -TERM "$labeller"; wait "$labeller" || exec scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"; exit' USR1
wait "$labeller"
