#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

# One process for each GPU. HIP would apply Slurm's other two masks on top of ROCr's.
as_rank() {
  [[ -z $ROCR_VISIBLE_DEVICES ]] || unset CUDA_VISIBLE_DEVICES GPU_DEVICE_ORDINAL
  RANK=$SLURM_PROCID LOCAL_RANK=$SLURM_LOCALID WORLD_SIZE=$SLURM_NTASKS exec "$@"
}
export -f as_rank

<USAGE_LOG>

# The first node is the meeting point, on a port that differs between jobs.
MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_ADDR MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))

# The other nodes would wait for one that has failed, so all are proved first.
((SLURM_JOB_NUM_NODES == 1)) || <SRUN> bash -c 'as_rank "$@"' rank <RUN> true

<PASS_SIGNALS>

# gpuready stops the job in its first second if it cannot work, and otherwise becomes the command.
<SRUN> bash -c 'as_rank "$@"' rank <RUN> <COMMAND> &
<WAIT>
