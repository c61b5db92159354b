#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

<USAGE_LOG>

# The other nodes would wait for one that has failed, so all are proved first.
((SLURM_JOB_NUM_NODES == 1)) || <SRUN> <RUN> true

<PASS_SIGNALS>

# srun starts the ranks. Each sees all of its node's GPUs, and picks by its local rank.
# gpuready stops the job in its first second if it cannot work, and otherwise becomes the command.
<SRUN> <RUN> <COMMAND> &
<WAIT>
