#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

# Stop in the first second if the software or a GPU does not work.
<EACH_NODE> <CHECK>

<USAGE_LOG>

# srun starts the ranks. Each sees all of its node's GPUs, and picks by its local rank.
<SRUN> <COMMAND>
