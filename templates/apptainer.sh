#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

# Stop in the first second if the software or a GPU does not work.
<CHECK>

<USAGE_LOG>

# A container sees the node's GPU driver only with --nv or --rocm.
<COMMAND>
