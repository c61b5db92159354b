#include "script.hpp"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

namespace fake {

Script::Script(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream words(value == nullptr ? "" : value);
  for (std::string word; words >> word;)
    values_.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
}

std::string Script::text(const std::string& key, const std::string& otherwise) const {
  const auto found = values_.find(key);
  return found == values_.end() ? otherwise : found->second;
}

int Script::number(const std::string& key, int otherwise) const {
  return std::stoi(text(key, std::to_string(otherwise)));
}

std::string Script::item(const std::string& key, int device, const std::string& otherwise) const {
  std::istringstream items(text(key, otherwise));
  std::string chosen;
  for (std::string next; device-- >= 0 && std::getline(items, next, ',');) chosen = next;
  return chosen;
}

int Script::enter(const std::string& call, int device) const {
  if (const auto log = text("log"); !log.empty())
    std::ofstream(log, std::ios::app) << call + " " + std::to_string(device) + "\n";
  int error = 0;
  for (const auto& [key, value] : values_) {
    const auto named = value.substr(0, value.find(':'));
    if (named != call && named != call + "@" + std::to_string(device)) continue;
    const auto argument = [&text = value] { return std::stoi(text.substr(text.find(':') + 1), nullptr, 0); };
    if (key == "fail") error = argument();
    if (key == "delay") std::this_thread::sleep_for(std::chrono::milliseconds(argument()));
    if (key == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
    if (key == "exit") _exit(0);
    if (key == "print") {
      // Far more than a pipe holds.
      for (int line = 0; line < 20000; ++line) dprintf(1 + (line % 2), "driver chatter \x1b[31m\n");
    }
    if (key == "crash") {
      // A sanitizer would otherwise turn the signal into an exit.
      static_cast<void>(std::signal(SIGSEGV, SIG_DFL));
      static_cast<void>(std::raise(SIGSEGV));
    }
  }
  return error;
}

}  // namespace fake
