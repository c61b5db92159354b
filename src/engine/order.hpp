// What a command wants looked at.
#pragma once

#include "collect/supervisor.hpp"
#include "shell/containers.hpp"

namespace gpuready {

struct Wanted {
  bool devices = false;
  bool trials = false;
  bool software = false;
  bool topology = false;
  bool cluster = false;
  bool site = false;
  // Each framework is run for real.
  bool frameworks = false;
  GPUREADY_FIELDS(devices, trials, software, topology, cluster, site, frameworks)
};

struct Order {
  Question question;
  Request request;
  Wanted wanted;
  // The devices and the software are then seen from inside it.
  std::optional<ContainerCall> container;
  std::optional<Launcher> launcher;
  // What an earlier script's case has of the cluster is not asked again.
  const Case* earlier = nullptr;
  // Zero leaves each probe its usual deadline.
  std::chrono::milliseconds timeout{};
  std::chrono::system_clock::time_point started;
  // It is told what a slow probe is doing, and is given an empty text when that is over.
  std::function<void(const std::string&)> show_progress;

  [[nodiscard]] std::chrono::milliseconds deadline(std::chrono::seconds usual = std::chrono::seconds(60)) const {
    return timeout.count() > 0 ? timeout : usual;
  }
};

inline constexpr std::chrono::seconds framework_deadline(180);

}  // namespace gpuready
