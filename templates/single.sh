#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

# Stop in the first second if the software or a GPU does not work.
<CHECK>

<USAGE_LOG>

<COMMAND>
