"""Real packages, whole and broken: what really happens beside what gpuready says. See docs/development.md."""
