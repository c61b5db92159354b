#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

# Slurm numbers whole cards, as COMPOSITE does.
export ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE

<USAGE_LOG>

# The first node is the meeting point, on a port that differs between jobs.
MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
export MASTER_ADDR MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))

# One process for each tile. srun replaces a mask that is set out here, so each sets its own.
as_rank() {
  IFS=, read -ra cards <<<"${ZE_AFFINITY_MASK:-$(seq -s, 0 $((<GPUS> - 1)))}"
  export ZE_AFFINITY_MASK=${cards[SLURM_LOCALID / <TILES>]}.$((SLURM_LOCALID % <TILES>))
  RANK=$SLURM_PROCID LOCAL_RANK=0 WORLD_SIZE=$SLURM_NTASKS exec "$@"
}
export -f as_rank

# The other nodes would wait for one that has failed, so all are proved first.
((SLURM_JOB_NUM_NODES == 1)) || <SRUN> bash -c 'as_rank "$@"' rank <RUN> true

<PASS_SIGNALS>

# gpuready stops the job in its first second if it cannot work, and otherwise becomes the command.
<SRUN> bash -c 'as_rank "$@"' rank <RUN> <COMMAND> &
<WAIT>
