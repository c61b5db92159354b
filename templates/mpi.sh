#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

<USAGE_LOG>

# srun starts the ranks. Each sees all of its node's GPUs, and picks by its local rank.
# gpuready stops the job in its first second if it cannot work, and otherwise becomes the command.
<SRUN> <RUN> <COMMAND>
