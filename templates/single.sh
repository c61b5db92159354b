#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

<USAGE_LOG>

# gpuready stops the job in its first second if it cannot work, and otherwise becomes the command.
# With exec the command takes this script's place and gets its signals, so no line below this one would run.
exec <RUN> <COMMAND>
