#include "tests/conformance/harness/workers.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <system_error>

#include "tests/conformance/harness/device.hpp"
#include "tests/conformance/harness/ptx_text.hpp"

namespace b200sim::conformance {
namespace {

constexpr unsigned kSecondsPerProbe = 30;

void send_line(FILE* pipe, std::string line) {
  std::ranges::replace(line, '\n', ' ');
  std::fprintf(pipe, "%s\n", line.c_str());
  std::fflush(pipe);
}

/// Sends the device's description, then an outcome for each probe until one faults.
void work(std::span<const Probe> probes, FILE* pipe) {
  Device device;
  send_line(pipe, device.description());
  for (const Probe& probe : probes) {
    alarm(kSecondsPerProbe);
    try {
      send_line(pipe, to_outcome(device.run(probe)));
    } catch (const Refusal& refusal) {
      send_line(pipe, std::string("!refused ") + refusal.what());
    } catch (const Fault& fault) {
      send_line(pipe, std::string("!fault ") + fault.what());
      return;
    }
  }
}

/// The lines that a worker sent. If it ended badly, the last says how.
std::vector<std::string> run_worker(std::span<const Probe> probes) {
  int ends[2];
  std::fflush(nullptr);
  const pid_t worker = pipe(ends) == 0 ? fork() : -1;
  if (worker < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  if (worker == 0) {
    FILE* const pipe = fdopen(ends[1], "w");
    try {
      work(probes, pipe);
    } catch (const std::exception& error) {
      send_line(pipe, std::string("!failed ") + error.what());
    }
    _exit(0);
  }
  close(ends[1]);
  std::string received;
  char block[1 << 16];
  for (ssize_t size = 0; (size = read(ends[0], block, sizeof block)) > 0;) received.append(block, size);
  close(ends[0]);
  int status = 0;
  waitpid(worker, &status, 0);

  std::vector<std::string> lines = split(received, '\n');
  lines.pop_back();
  if (WIFSIGNALED(status)) {
    lines.push_back(WTERMSIG(status) == SIGALRM ? "!failed by running out of time"
                                                : "!failed with signal " + std::to_string(WTERMSIG(status)));
  } else if (status != 0) {
    lines.push_back("!failed with exit status " + std::to_string(WEXITSTATUS(status)));
  }
  return lines;
}

}  // namespace

Recording run_in_workers(const Probes& probes) {
  Recording recording;
  auto& outcomes = recording.outcomes;
  while (outcomes.size() < probes.size()) {
    const std::vector<std::string> lines = run_worker(std::span(probes).subspan(outcomes.size()));
    if (lines.size() < 2) throw std::runtime_error("no usable device: " + (lines.empty() ? "" : lines[0].substr(1)));
    recording.device = lines[0];
    for (size_t line = 1; line < lines.size() && outcomes.size() < probes.size(); ++line) {
      outcomes.emplace_back(probes[outcomes.size()].name, lines[line]);
    }
  }
  return recording;
}

}  // namespace b200sim::conformance
