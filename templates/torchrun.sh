#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

<USAGE_LOG>

# The first node is the meeting point, on a port that differs between jobs.
MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_ADDR MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))

# The other nodes would wait for one that has failed, so all are proved first.
((SLURM_JOB_NUM_NODES == 1)) || <SRUN> <RUN> true

<PASS_SIGNALS>

# One torchrun on each node, which starts a process for each GPU.
# gpuready stops the job in its first second if it cannot work, and otherwise becomes the command.
<SRUN> <SHIELD><RUN> <TORCHRUN> --nnodes=<NODES> --nproc_per_node=<GPUS> \
  --rdzv_backend=c10d --rdzv_endpoint="$MASTER_ADDR:$MASTER_PORT" --rdzv_id="$SLURM_JOB_ID" \
  <COMMAND> &
<WAIT>
