#include "sim/runtime/report/terminal.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "sim/diagnostics/render.hpp"
#include "sim/host/environment.hpp"
#include "sim/runtime/settings.hpp"

namespace b200sim::runtime {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";

}  // namespace

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0 && host::environment_variable("TERM") != "dumb"; }

diagnostics::Palette stderr_palette() {
  return {stderr_is_terminal() && host::environment_variable("NO_COLOR").empty()};
}

std::string stderr_identity() {
  struct stat file{};
  return fstat(STDERR_FILENO, &file) == 0 ? fmt::format("{}:{}", file.st_dev, file.st_ino) : "closed";
}

void print_to_stderr(const Stop& stop) {
  const char* tag = stop.status == kExitUnsupported ? "error[unsupported]" : "error";
  print_to_stderr(render_message(tag, stop.message, {}, stop.advice, stderr_palette()));
}

void print_to_stderr(std::string_view text) {
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
  std::fflush(stderr);
}

ProgressBar::~ProgressBar() {
  if (visible_) print_to_stderr(kEraseLine);
}

void ProgressBar::update(double share_done) {
  const Clock::time_point now = Clock::now();
  if (now < next_draw_ || share_done <= 0 || !stderr_is_terminal()) return;
  next_draw_ = now + std::chrono::milliseconds(200);
  visible_ = true;

  constexpr size_t kCells = 24;
  share_done = std::min(share_done, 1.0);
  const double seconds_left = std::chrono::duration<double>(now - start_).count() * (1 - share_done) / share_done;
  print_to_stderr(fmt::format("{}{:.30} [{:<{}}] {:3.0f}%, {:.0f} s left", kEraseLine, title_,
                              std::string(static_cast<size_t>(share_done * kCells), '='), kCells, 100 * share_done,
                              seconds_left));
}

}  // namespace b200sim::runtime
