#include "tests/conformance/harness/recording.hpp"

#include <zstd.h>

#include <charconv>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace b200sim::conformance {
namespace {

constexpr std::string_view kFormatName = "b200sim-conformance";
constexpr int kFormatVersion = 1;
constexpr int kCompressionLevel = 19;
constexpr size_t kLargestText = size_t{1} << 30;

std::string read_text(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  const std::string packed(std::istreambuf_iterator<char>(file), {});
  const auto size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string text(size <= kLargestText ? size : 0, '\0');
  if (ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()) != size) {
    throw std::runtime_error(path + " is damaged, or is not a recording");
  }
  return text;
}

}  // namespace

Outcome to_outcome(const Words& result) {
  Outcome text;
  for (const uint32_t word : result) {
    char digits[8];
    if (!text.empty()) text += ' ';
    text.append(digits, std::to_chars(digits, digits + sizeof digits, word, 16).ptr);
  }
  return text;
}

Words to_words(const Outcome& outcome) {
  Words result;
  const char* const end = outcome.data() + outcome.size();
  for (const char* next = outcome.data(); next < end && *next != '!';) {
    next = std::from_chars(next, end, result.emplace_back(), 16).ptr + 1;
  }
  return result;
}

void save_recording(const Recording& recording, const std::string& path) {
  std::ostringstream lines;
  lines << kFormatName << ' ' << kFormatVersion << "\ndevice\t" << recording.device << "\ncommand\t"
        << recording.command << "\ndate\t" << recording.date << '\n';
  for (const auto& [name, outcome] : recording.outcomes) lines << name << '\t' << outcome << '\n';
  const std::string text = lines.str();
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), kCompressionLevel));
  if (!(std::ofstream(path, std::ios::binary) << packed << std::flush))
    throw std::runtime_error("cannot write " + path);
}

Recording load_recording(const std::string& path) {
  std::istringstream lines(read_text(path));
  std::string format;
  int version = 0;
  lines >> format >> version >> std::ws;
  if (format != kFormatName) throw std::runtime_error(path + " is not a recording");
  if (version > kFormatVersion) {
    throw std::runtime_error(path + " has format version " + std::to_string(version) +
                             ", and this program reads up to " + std::to_string(kFormatVersion));
  }
  Recording recording;
  std::string key;
  std::string value;
  for (std::string* field : {&recording.device, &recording.command, &recording.date}) {
    std::getline(std::getline(lines, key, '\t'), *field);
  }
  while (std::getline(std::getline(lines, key, '\t'), value)) recording.outcomes.emplace_back(key, value);
  return recording;
}

}  // namespace b200sim::conformance
