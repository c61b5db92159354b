#!/bin/bash
<DIRECTIVES>

# Stop at the first failure, and end with its exit status.
set -e

<SETUP>

# Stop in the first second if the software does not work.
<CHECK>

<COMMAND>
