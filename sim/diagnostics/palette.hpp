#pragma once

#include <string>
#include <string_view>

namespace b200sim::diagnostics {

/// Colours text, or leaves it plain.
struct Palette {
  bool enabled = false;

  std::string error(std::string_view text) const { return paint("1;31", text); }
  std::string warning(std::string_view text) const { return paint("1;33", text); }
  std::string margin(std::string_view text) const { return paint("1;34", text); }
  std::string bold(std::string_view text) const { return paint("1", text); }
  std::string paint(const std::string& code, std::string_view text) const {
    return enabled ? "\033[" + code + 'm' + std::string(text) + "\033[0m" : std::string(text);
  }
};

}  // namespace b200sim::diagnostics
