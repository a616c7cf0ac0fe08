#include "sim/diagnostics/render.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <climits>
#include <sstream>

#include "sim/diagnostics/frames.hpp"
#include "sim/host/files.hpp"

namespace b200sim::diagnostics {
namespace {

using diagnostics::SourceFrame;
constexpr size_t kLongestLine = 160;
constexpr size_t kMostFrames = 6;

std::string shortened(const std::string& text) {
  return text.size() <= kLongestLine ? text : text.substr(0, kLongestLine - 3) + "...";
}

std::vector<SourceFrame> frames_to_show(const Location& location) { return ShownFrames(location).from_leading; }

/// "file:line:column", relative to the working directory if the file is under it.
std::string position_of(const SourceFrame& frame) {
  std::string path = direct_path(frame.file);
  if (char folder[PATH_MAX]; getcwd(folder, sizeof folder) != nullptr) {
    const std::string prefix = std::string(folder) + '/';
    if (path.starts_with(prefix)) path.erase(0, prefix.size());
  }
  return fmt::format("{}:{}{}", path, frame.line, frame.column == 0 ? "" : fmt::format(":{}", frame.column));
}

/// A line of source, and the part of it to underline.
struct Excerpt {
  std::string text;
  size_t start = 0;
  size_t length = 1;
};

/// Inside a macro, nvcc gives columns that point at nothing in particular.
bool starts_name(const std::string& line, size_t index) {
  const auto in_name = [&](size_t at) { return std::isalpha(static_cast<unsigned char>(line[at])) || line[at] == '_'; };
  return index < line.size() && in_name(index) && (index == 0 || !in_name(index - 1));
}

std::optional<Excerpt> read_excerpt(const SourceFrame& frame) {
  std::istringstream source(host::read_file(frame.file).value_or(""));
  std::string line;
  for (uint32_t number = 0; number < frame.line; ++number) {
    if (!std::getline(source, line)) return std::nullopt;
  }
  if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
  line = shortened(line.substr(0, line.find_last_not_of(" \t\r") + 1));
  std::ranges::replace(line, '\t', ' ');  // nvcc counts a tab as one column

  const size_t indent = line.find_first_not_of(' ');
  if (indent == std::string::npos) return std::nullopt;
  const size_t start = starts_name(line, size_t{frame.column} - 1) ? frame.column - 1 : indent;
  const std::string statement = line.substr(start, line.find(frame.file.ends_with(".py") ? "#" : "//", start) - start);
  return Excerpt{line, start, std::max<size_t>(1, statement.find_last_not_of(" ;{") + 1)};
}

/// Lays a report out beside a margin that is wide enough for its line numbers.
class Page {
 public:
  Page(const Palette& palette, size_t margin) : palette_(palette), margin_(margin) {}

  void headline(const std::string& tag, const std::string& message) {
    text_ += tag + palette_.bold(": " + message) + '\n';
  }
  void position(std::string_view arrow, const std::string& text) {
    text_ += fmt::format("{:{}}{} {}\n", "", margin_, palette_.margin(arrow), text);
  }
  void row(const std::string& text = {}, const std::string& number = {}) {
    text_ += palette_.margin(fmt::format("{:>{}} |", number, margin_)) + (text.empty() ? "" : " ") + text + '\n';
  }
  /// "= note: text", with further lines aligned under the first.
  void remark(std::string_view tag, const std::string& text) {
    std::string lead = fmt::format("{:{}} {} {}: ", "", margin_, palette_.margin("="), palette_.bold(tag));
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line); lead.assign(margin_ + tag.size() + 5, ' ')) {
      text_ += (line.empty() ? "" : lead) + line + '\n';
    }
  }
  const std::string& text() const { return text_; }

 private:
  Palette palette_;
  size_t margin_;
  std::string text_;
};

std::string describe_threads(const Location& location) {
  const auto [x, y, z] = location.block;
  std::string warp = fmt::format("CTA ({}, {}, {}), warp {}", x, y, z, location.warp);
  if (location.lanes == 0) return warp;
  return fmt::format("{}, lane{} {}", warp, std::has_single_bit(location.lanes) ? "" : "s",
                     describe_bits(location.lanes));
}

/// The calls between the user's line and the instruction. A long chain keeps its start and its end.
void add_inlined_calls(Page& page, const std::vector<SourceFrame>& frames) {
  for (size_t index = 1; index < frames.size(); ++index) {
    if (index == kMostFrames - 2 && frames.size() > kMostFrames) {
      page.position("...", fmt::format("{} more inlined calls", frames.size() - 1 - index));
      index = frames.size() - 1;
    }
    const SourceFrame& frame = frames[index];
    page.position(":::", position_of(frame) + (frame.function.empty() ? "" : ", in " + shortened(frame.function)));
    if (const auto excerpt = read_excerpt(frame)) page.row(excerpt->text, std::to_string(frame.line));
  }
}

/// `mark` underlines, and `paint` colours the underline and the label.
void add_location(Page& page, const Location& location, char mark, auto paint) {
  const std::vector<SourceFrame> frames = frames_to_show(location);
  const std::string ptx = shortened(location.ptx);
  page.position("-->", frames.empty() ? fmt::format("PTX line {}", location.ptx_line) : position_of(frames.front()));
  page.row();
  if (const auto excerpt = frames.empty() ? Excerpt{ptx, 0, ptx.size()} : read_excerpt(frames.front())) {
    page.row(excerpt->text, std::to_string(frames.empty() ? location.ptx_line : frames.front().line));
    const std::string label = location.label.empty() ? "" : ' ' + location.label;
    page.row(std::string(excerpt->start, ' ') + paint(std::string(excerpt->length, mark) + label));
  } else if (!location.label.empty()) {
    page.row(paint(location.label));
  }
  add_inlined_calls(page, frames);
  for (const SourceFrame& caller : ShownFrames(location).callers)
    page.position("<<<", "called from " + position_of(caller));
}

void add_threads(Page& page, const Location& location) {
  page.row();
  page.remark("by", describe_threads(location));
  if (frames_to_show(location).empty()) return;
  page.remark("ptx", fmt::format("line {}: {}", location.ptx_line, shortened(location.ptx)));
}

size_t margin_width(const std::vector<Location>& locations) {
  uint32_t largest = 0;
  for (const Location& location : locations) {
    const std::vector<SourceFrame> frames = frames_to_show(location);
    if (frames.empty()) largest = std::max(largest, location.ptx_line);
    for (const SourceFrame& frame : frames) largest = std::max(largest, frame.line);
  }
  return std::to_string(largest).size();
}

}  // namespace

std::string render(const Finding& finding, const Palette& palette) {
  const auto by_severity = [&](const std::string& text) {
    return finding.is_error() ? palette.error(text) : palette.warning(text);
  };
  Page page(palette, margin_width(finding.locations));
  page.headline(by_severity(fmt::format("{}[{}]", finding.severity(), full_name(finding.code))), finding.message);
  for (const Location& location : finding.locations) {
    if (&location == &finding.locations.front()) {
      add_location(page, location, '^', by_severity);
    } else {
      add_location(page, location, '-', [&](const std::string& text) { return palette.margin(text); });
    }
    if (location.has_threads) add_threads(page, location);
    page.row();
  }
  if (!finding.kernel.empty()) page.remark("kernel", shortened(finding.kernel));
  for (const std::string& note : finding.notes) page.remark("note", note);
  for (const std::string& advice : finding.advice) page.remark("help", advice);
  return page.text() + '\n';
}

std::string render_message(const std::string& tag, const std::string& message, const std::vector<Location>& locations,
                           const std::string& advice, const Palette& palette) {
  Page page(palette, margin_width(locations));
  page.headline(palette.error(tag), message);
  for (const Location& location : locations) {
    add_location(page, location, '-', [&](const std::string& text) { return palette.margin(text); });
  }
  page.remark("help", advice);
  return page.text();
}

}  // namespace b200sim::diagnostics
