#pragma once

#include <chrono>
#include <expected>

#include "collect/probe.hpp"
#include "judge/report.hpp"
#include "probes/slurm/model/job_plan.hpp"

namespace gpuready {

GPUREADY_ENUM(Format, text, json, markdown, html)

struct SurveyOptions {
  bool visits_all = false;
  std::size_t most_jobs = 16;
  Strings sbatch_options;
  // Set in the survey's own jobs.
  std::string report;
};

struct Options {
  // The command to run.
  ExitCode (*run)(const Options&) = nullptr;
  // Its positional arguments.
  Strings operands;
  Question question;
  Strings configurations;
  Strings node_files;
  JobOptions job;
  SurveyOptions survey;
  BenchOrder bench;
  bool is_shared = false;
  std::string save;
  bool redacts = false;
  Format format = Format::text;
  std::chrono::milliseconds timeout{};
  // For `map`, a node that is not here.
  int cards = 0;
  int tiles = 2;
  bool deep = false;
  bool strict = false;
  bool use_cache = true;
  bool verbose = false;
  std::chrono::system_clock::time_point started = std::chrono::system_clock::now();

  [[nodiscard]] std::chrono::milliseconds deadline(std::chrono::seconds usual = std::chrono::seconds(60)) const {
    return timeout.count() > 0 ? timeout : usual;
  }
};

// The error is the status to exit with, after help or a complaint has been printed.
std::expected<Options, ExitCode> parse_options(Strings arguments);

// The command that a mistyped word most likely meant.
std::optional<std::string> nearest_command(std::string_view word);

}  // namespace gpuready
